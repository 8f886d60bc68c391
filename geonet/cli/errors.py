"""Turn what a user can cause into one line on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from typer import TyperException


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with no traceback on bad options, bad input, a failed solve or a failed write."""
    try:
        yield
    except TyperException as error:
        _exit(error.format_message(), error.exit_code)
    except OSError as error:
        _exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _exit("out of memory. Use smaller inputs.")
    except (ValueError, RuntimeError, ArithmeticError, ImportError) as error:
        _exit(str(error))


def _exit(message: str, status: int = 1) -> NoReturn:
    print(f"Error: {' '.join(message.split())}", file=sys.stderr)
    sys.exit(status)
