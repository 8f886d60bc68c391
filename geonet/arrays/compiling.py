"""Numba, with the options that every compiled function shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba import njit
from numba.core import event


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, and keep the result on disk if any cache folder is writable.

    The function runs without the GIL, and divides by zero as NumPy does.
    """
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba's way to say that it has nowhere to write.
        return njit(**options)(function)


@contextmanager
def announcing_compilation(announce: Callable[[], object]) -> Iterator[None]:
    """Call ``announce`` once, if and when the block first has to compile anything."""

    class Listener(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
