"""Coarser grids over the same box, and the way back from them."""

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array
from geonet.grid import Grid
from geonet.grids.interpolation import four_nearest, mirrored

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
    """Return a float64 potential on a finer grid, by cubic B-splines, which keep Hessian bounds."""
    for axis in range(-1, -len(shape) - 1, -1):
        if potential.shape[axis] != shape[axis]:
            potential = _b_splines(potential.shape[axis], shape[axis]).along(potential, axis)
    return potential


@cached
def _b_splines(size: int, cells: int) -> Banded:
    near, gaps = four_nearest((np.arange(cells) + 0.5) * size / cells - 0.5)
    weights = ((2 - gaps) ** 3 - 4 * np.maximum(1 - gaps, 0) ** 3) / 6
    return mirrored(size, near, weights, np.float64)
