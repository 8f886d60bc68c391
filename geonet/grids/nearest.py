"""The nearest of some chosen cells, by the sum of the distances along the axes."""

import math

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grid import Grid


def nearest(chosen: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of each cell's nearest ``chosen`` one, and its distance. All are flat."""
    cells = np.arange(grid.cells, dtype=np.uint32)
    distances = np.where(chosen, np.float32(0), np.float32(np.inf))
    for axis, (size, width) in enumerate(zip(grid.shape, grid.spacing, strict=True)):
        lines = (math.prod(grid.shape[:axis]), size, -1)
        _sweep(cells.reshape(lines), distances.reshape(lines), np.float32(width))
    return cells, distances


@compiled
def _sweep(cells: np.ndarray, distances: np.ndarray, width: float) -> None:
    """Pass each cell's find on along the middle axis, there and back."""
    size = cells.shape[1]
    for line in range(len(cells)):
        for step in range(2 * size - 2):
            last = np.uint64(size - 1 - abs(size - 1 - step))
            here = np.uint64(size - 1 - abs(size - 2 - step))
            for k in range(cells.shape[2]):
                if distances[line, last, k] + width < distances[line, here, k]:
                    distances[line, here, k] = distances[line, last, k] + width
                    cells[line, here, k] = cells[line, last, k]
