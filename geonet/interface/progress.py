"""A progress bar for a call that turns out to be long."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 2.0
"""Seconds before the bar appears."""


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield what any thread calls with finished work. It draws only if stderr is a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda count: None
        return
    lock, start, done = threading.Lock(), time.monotonic(), 0
    bar: Progress | None = None

    def advance(count: int) -> None:
        nonlocal bar, done
        with lock:
            done += count
            if bar is None and time.monotonic() - start >= PATIENCE:
                bar = stack.enter_context(_bar())
                bar.add_task(description, total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        yield advance


def _bar() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
