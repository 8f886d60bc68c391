"""Training at a terminal: progress, signals and a closing summary."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

import torch
from rich.console import Console
from rich.progress import Progress, TextColumn, track

from geonet.data.catalogue import open_source
from geonet.training.claim import claim
from geonet.training.launch import check, prepare, variant_of
from geonet.training.loop import Run, fit
from geonet.training.options import Options
from geonet.training.record import Record, Row, log_path


def train_at_console(options: Options) -> int:
    """Train as asked, and return the exit status: 0, or 128 plus the signal that stopped it."""
    check(options)
    with claim(options.output):
        return _train(options)


def _train(options: Options) -> int:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if options.threads:
        torch.set_num_threads(options.threads)
    reading = partial(track, description="Reading", transient=True, disable=not console.is_terminal)
    source = open_source(
        options.data, options.cifar, reading, variant_of(options) == "reconstruction"
    )
    if source.note:
        console.print(source.note)
    run = prepare(options, source)
    record = run.record
    if record.progress == 1 or record.seconds >= record.budget.seconds:
        console.print(
            f"{run.path} has had {_spent(record)}, which meets the budget. "
            "Give a larger --minutes or --steps to train it further."
        )
        return 0
    weights = sum(parameter.numel() for parameter in run.model.parameters())
    console.print(f"Training {record.model} ({weights:,} weights) on {options.data}.")
    with _caught_signals() as caught, _flushed_subnormals():
        _fit_with_progress(run, console, caught)
    console.print(f"Saved {run.path} after {_spent(record)}. Losses: {log_path(run.path)}")
    if record.skipped:
        console.print(f"{record.skipped} steps were skipped because their gradient was not finite.")
    if record.progress < 1:
        console.print("The schedule is not finished. Continue it with --resume.")
    return 128 + caught[0] if caught else 0


def _fit_with_progress(run: Run, console: Console, caught: list[int]) -> None:
    shown = len(run.record.validation)
    columns = (*Progress.get_default_columns(), TextColumn("{task.fields[loss]}"))
    hidden = not console.is_terminal
    with Progress(*columns, console=console, refresh_per_second=2, disable=hidden) as progress:
        task = progress.add_task("Training", total=1, loss="")

        def watch(record: Record) -> None:
            nonlocal shown
            for row in record.validation[shown:]:
                console.print(f"step {row['step']:>7}  unseen pairs: {_figures(row)}")
            shown = len(record.validation)
            loss = f"loss {record.history[-1]['loss']:.4g}" if record.history else ""
            progress.update(task, completed=record.progress, loss=loss)

        fit(run, lambda: bool(caught), watch)


def _figures(row: Row) -> str:
    return "  ".join(f"{name} {value:.3g}" for name, value in row.items() if name != "step")


def _spent(record: Record) -> str:
    return f"{record.steps} steps in {timedelta(seconds=round(record.seconds))}"


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM in place of dying, so that the step ends and is saved."""
    caught: list[int] = []

    def note(number: int, frame: object) -> None:
        caught.append(number)
        # A second Ctrl-C does not wait.
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _flushed_subnormals() -> Iterator[None]:
    """Treat subnormal numbers as zero: tails of densities and of Adam's moments are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
