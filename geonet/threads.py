"""Threads chosen by the size of the job."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

SMALL_JOB = 2**13
"""Up to this many cells or points, waking a second thread costs more than it saves."""


@contextmanager
def threads_for(size: int) -> Iterator[None]:
    """Run a small job on one thread, and leave the caller's setting as it was."""
    before = torch.get_num_threads()
    if size > SMALL_JOB or before == 1:
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
