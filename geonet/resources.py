"""Threads and heap, set by the size of a job for as long as it runs."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

SMALL_JOB = 2**13
"""Up to this many cells or points, waking a second thread costs more than it saves."""
LARGE_JOB = 2**19
"""From this many on, temporaries pass the 32 MB that glibc is willing to reuse."""
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4


def resources_for(size: int) -> AbstractContextManager[None]:
    if size <= SMALL_JOB:
        return _one_thread()
    if size >= LARGE_JOB and platform.libc_ver()[0] == "glibc":
        return _reused_heap()
    return nullcontext()


@contextmanager
def _one_thread() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _reused_heap() -> Iterator[None]:
    """Keep freed blocks for the next temporary; fresh pages cost a quarter of the time."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # These are the values at which glibc's own adjustment ends.
        libc.mallopt(M_MMAP_MAX, 65536)
        libc.mallopt(M_MMAP_THRESHOLD, 2**25)
        libc.mallopt(M_TRIM_THRESHOLD, 2**26)
        libc.malloc_trim(0)
