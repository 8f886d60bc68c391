"""Coarser grids over the same box, and the way back from them."""

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array
from geonet.grid import Grid
from geonet.grids.interpolation import cubic_matrix

NEARLY_AS_NARROW = 1.5
"""Axes whose cells are within this factor of the narrowest are halved together."""


def halved(grid: Grid) -> Grid:
    """Return the grid with half the cells along the axes whose cells are narrowest."""
    sizes = list(zip(grid.shape, grid.spacing, strict=True))
    narrow = NEARLY_AS_NARROW * min(h for n, h in sizes if n > 2)
    return grid.with_shape(tuple((n + 1) // 2 if n > 2 and h < narrow else n for n, h in sizes))


def coarsened(grid: Grid, cells: int) -> Grid:
    """Return ``grid`` halved until it has at most ``cells`` cells."""
    while grid.cells > cells:
        grid = halved(grid)
    return grid


def prolong(potential: Array, shape: tuple[int, ...]) -> Array:
    """Return a float64 potential on a finer grid, by cubic interpolation."""
    for axis in range(-1, -len(shape) - 1, -1):
        if potential.shape[axis] != shape[axis]:
            potential = _to_centres(potential.shape[axis], shape[axis]).along(potential, axis)
    return potential


@cached
def _to_centres(size: int, cells: int) -> Banded:
    return cubic_matrix(size, (np.arange(cells) + 0.5) * size / cells - 0.5, np.float64)
