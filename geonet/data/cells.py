"""Cell centres and normalisation, for the generators of densities."""

from functools import lru_cache

import numpy as np


@lru_cache(maxsize=64)
def centres(shape: tuple[int, ...]) -> np.ndarray:
    """Return the cell centres ``(ndim, cells)`` in cells, measured from the middle of the box."""
    axes = [np.arange(n, dtype=np.float32) - (n - 1) / 2 for n in shape]
    return np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(shape), -1)


def normalise(values: np.ndarray, ndim: int) -> np.ndarray:
    """Return ``values`` scaled to mass 1 over the last ``ndim`` axes."""
    return values / values.sum(axis=tuple(range(-ndim, 0)), keepdims=True)
