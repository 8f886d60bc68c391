"""Moving a problem and its potential between grids over the same box."""

from torch import Tensor

from geonet.grid import Grid
from geonet.transport.calculus import potential_dtype, prolongation
from geonet.transport.spline import resample
from geonet.transport.warp import Ends


def halved(grid: Grid) -> Grid:
    """Return the grid with half the cells along the axes whose cells are narrowest."""
    narrowest = min(h for n, h in zip(grid.shape, grid.spacing, strict=True) if n > 2)
    sizes = zip(grid.shape, grid.spacing, strict=True)
    return grid.with_shape(
        tuple((n + 1) // 2 if n > 2 and h < 1.5 * narrowest else n for n, h in sizes)
    )


def regridded(ends: Ends, grid: Grid) -> Ends:
    return ends if grid == ends.grid else Ends(resample(ends.masses, grid.shape), grid)


def coarsened(ends: Ends, cells: int) -> Ends:
    """Return ``ends`` halved until it has at most ``cells`` cells."""
    grid = ends.grid
    while grid.cells > cells:
        grid = halved(grid)
    return regridded(ends, grid)


def prolong(potential: Tensor, grid: Grid) -> Tensor:
    """Return ``potential``, ``(batch, 1, *coarse)``, on ``grid``."""
    coarse, potential = tuple(potential.shape[2:]), potential.to(potential_dtype(grid))
    if coarse == grid.shape:
        return potential
    return prolongation(coarse, grid, potential.device)(potential)
