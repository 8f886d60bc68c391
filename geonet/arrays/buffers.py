"""New NumPy arrays, in memory that earlier ones have left.

A system allocator hands blocks of this size back to the kernel, and touching their pages afresh
takes longer than the arithmetic on them. Its settings belong to the caller, so a bounded number
of blocks is kept here.
"""

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np

SMALLEST, LARGEST = 2**17, 2**23
"""The sizes in bytes that are worth keeping. Larger blocks get huge pages from NumPy."""
CAPACITY = 2**25
ALIGNMENT = 64

# Oldest first. Each operation on the queue is atomic, and a block belongs to whoever removes it.
_spare: deque[_Block] = deque()


class _Block:
    def __init__(self, size: int) -> None:
        memory = np.empty(size + ALIGNMENT, np.uint8)
        self.size, self.memory = size, memory[-memory.ctypes.data % ALIGNMENT :].data


def allocate(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Return what ``np.empty`` would."""
    count = math.prod(shape)
    size = count * dtype.itemsize
    if not SMALLEST <= size <= LARGEST:
        return np.empty(shape, dtype)
    # Sizes are rounded up by at most a quarter, so that similar arrays share blocks.
    step = 1 << (size.bit_length() - 3)
    block = _take(-(-size // step) * step)
    # Every view of the result keeps this array alive, as its base.
    flat = np.frombuffer(block.memory, dtype, count)
    weakref.finalize(flat, _keep, block).atexit = False
    return flat.reshape(shape)


def spare_bytes() -> int:
    return sum([block.size for block in _spare.copy()])


def _take(size: int) -> _Block:
    for block in reversed(_spare.copy()):
        if block.size == size:
            with suppress(ValueError, IndexError, RuntimeError):  # Another thread got there first.
                _spare.remove(block)
                return block
    return _Block(size)


def _keep(block: _Block) -> None:
    _spare.append(block)
    with suppress(IndexError):
        while spare_bytes() > CAPACITY:
            _spare.popleft()
