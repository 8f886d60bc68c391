"""Turn what a user can cause into one line on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with status 1 and no traceback on bad input, a failed solve or a failed write."""
    try:
        yield
    except OSError as error:
        _exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _exit("out of memory. Use smaller inputs.")
    except (ValueError, RuntimeError, ArithmeticError, ImportError) as error:
        _exit(str(error))


def _exit(message: str) -> None:
    sys.exit(f"Error: {' '.join(message.split())}")
