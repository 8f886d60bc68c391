"""Replacing a file so that a failure or a kill leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of ``path`` only if the block succeeds."""
    final = path.resolve()
    draft = final.with_name(f".geonet-{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            yield file
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
