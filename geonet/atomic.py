"""Replacing a file so that a failure or a kill leaves the old one whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

_CAUSES = {
    errno.ENOSPC: "the disk is full. Free some space, or write to another disk",
    errno.EDQUOT: "the disk quota is used up. Free some space, or write to another disk",
}


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of ``path`` only if the block succeeds."""
    final = path.resolve()
    # A rename asks nothing of the old file, and the superuser may write to any file.
    if final.exists() and not (final.stat().st_mode & stat.S_IWUSR and os.access(final, os.W_OK)):
        cause = "it is read-only. Make it writable, or choose another name"
        raise PermissionError(errno.EACCES, cause, str(path))
    # Not from `tempfile`, whose files only their owner may read.
    draft = final.with_name(f".geonet-{uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)
    except OSError as error:
        cause = _CAUSES.get(error.errno or 0) or error.strerror or str(error)
        raise OSError(error.errno, cause, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
