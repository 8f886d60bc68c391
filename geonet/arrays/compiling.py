"""Numba, with the options that every compiled function shares."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

HELPER_LAYERS = ("arrays", "grids", "routes")
"""The layers from which a compiled function may take helpers and constants."""


@cache
def source_digest(*layers: str) -> str:
    """Return a hash of every file in these layers of the library."""
    package = Path(__file__).parents[1]
    files = [file for layer in layers for file in sorted((package / layer).rglob("*.py"))]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def compiled(function: Callable[..., Any], key: str | None = None, **options: Any) -> Any:
    """Compile on first use, and keep the result on disk if any cache folder is writable.

    The result is kept under a ``key``, by default the source of `HELPER_LAYERS`. The function runs
    without the GIL, and divides by zero as NumPy does.
    """
    # Numba names a cache file after the function, and watches no file but the function's own.
    digest = hashlib.sha256((key or source_digest(*HELPER_LAYERS)).encode()).hexdigest()
    function.__qualname__ += f"_{digest[:20]}"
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
