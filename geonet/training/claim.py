"""One training run at a time for each checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def claim(checkpoint: Path) -> Iterator[None]:
    """Hold a lock beside ``checkpoint``. The system releases it even if the run is killed."""
    final = checkpoint.resolve()
    path = final.with_name(f".{final.name}.lock")
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(
            f"Another run is training {checkpoint}. Wait for it, or give -o another name."
        ) from None
    try:
        yield
    finally:
        # Windows cannot delete an open file; there the release deletes it.
        with suppress(OSError):
            path.unlink()
        lock.release()
