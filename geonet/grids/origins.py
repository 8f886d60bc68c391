"""Where each cell's mass came from, as a stencil on the end that it left. It runs on the CPU.

The particle at x, with velocity v, was at x - t v a time t ago. The cells around that origin are
weighted as in linear interpolation, less those that are empty or lie across a tear.
"""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np

from geonet.arrays.formulas import (
    Field,
    Numbers,
    Vector,
    dot,
    double,
    floor,
    maximum,
    minimum,
    sqrt,
    total,
    where,
)
from geonet.arrays.kernels import kernel
from geonet.grid import Grid
from geonet.grids.differences import along
from geonet.grids.nearest import nearest
from geonet.grids.stencils import Stencil
from geonet.grids.support import occupancy

FAINT = 0.1
"""A cell with less than this share of the fullest one's mass around an origin counts for less."""
SLACK, SLACK_PER_STRETCH = 1.0, 2.0
"""A cell lies across a tear if it moves apart from a particle by more than so many cells, plus so
many times the stretch of its own side."""
STRAY = 0.05
"""An origin whose cells keep less than this weight is a stray. Strays lie on the rim of a shape,
and where two parts meet and their velocities are averaged."""
NEAR = 2.5
"""A stray takes the origin of the nearest sound cell, if that is within so many cell widths."""
TINY, HUGE = 1e-30, 1e30


@dataclass(frozen=True)
class Departure:
    """One end of a flow."""

    grid: Grid
    occupied: np.ndarray
    """Which cells have mass, flat."""
    table: np.ndarray
    """Each cell's mass, stretch and velocity, ``(1, 2 + ndim, *shape)``, at least 2 cells wide."""

    @classmethod
    def of(cls, grid: Grid, masses: np.ndarray, velocity: np.ndarray) -> Departure:
        """``velocity`` is ``(ndim, *shape)`` in float32, in cells."""
        occupied = occupancy(masses)
        masses = (masses * occupied).astype(np.float32)
        table = _tabulate((1, *(max(n, 2) for n in grid.shape)), masses[None, None], velocity[None])
        return cls(grid, occupied.ravel(), table)

    @cached_property
    def _nearest_occupied(self) -> np.ndarray:
        return nearest(self.occupied, self.grid)[0]

    @cached_property
    def _nearest_empty(self) -> np.ndarray | None:
        return None if self.occupied.all() else nearest(~self.occupied, self.grid)[0]

    @cached_property
    def _offsets(self) -> np.ndarray:
        shape = self.grid.shape
        steps = [(0, math.prod(shape[k + 1 :]) * (n > 1)) for k, n in enumerate(shape)]
        return np.array([sum(corner) for corner in product(*steps)], np.uint32)

    def stencil(self, elapsed: float, velocity: np.ndarray, occupied: np.ndarray) -> Stencil:
        """Return the stencil of a frame that is ``elapsed`` later, or earlier if that is negative.

        A cell that is not ``occupied`` reads the nearest empty cell of this end or, if there is
        none, the same cells as the nearest occupied one.
        """
        grid, lag = self.grid, np.array([[elapsed]], np.float32)
        firsts, weights, kept = _trace_back((1, *grid.shape), velocity[None], self.table, lag)
        firsts, kept = firsts.ravel().astype(np.uint32), kept.ravel()
        stencil = Stencil(firsts, self._offsets, weights.reshape(-1, grid.cells))
        if (lost := occupied & ~(kept >= TINY)).any():
            stencil.point_at(lost, self._nearest_occupied.take(firsts))
        if len(strays := np.flatnonzero(occupied & (kept < STRAY))):
            sound, distances = nearest(occupied & (kept >= STRAY), grid)
            strays = strays[distances[strays] < NEAR * max(grid.spacing)]
            stencil.repeat(strays, sound[strays])
        if occupied.all():
            return stencil
        if self._nearest_empty is None:
            empty = np.flatnonzero(~occupied)
            stencil.repeat(empty, nearest(occupied, grid)[0][empty])
        else:
            stencil.point_at(~occupied, self._nearest_empty)
        return stencil


@kernel
def _tabulate(cell: Vector, masses: Field, velocity: Field) -> Vector:
    """The stretch takes the smaller change of velocity on each axis: a tear is on one side only."""
    axes, squares = range(len(cell)), []
    for k in axes:
        sides = []
        for side, inside in ((-1, cell[k] > 0), (1, cell[k] < masses.sizes[k] - 1)):
            offset = along(len(cell), k, side)
            change = [velocity(j, offset) - velocity(j) for j in axes]
            sides.append(where(inside & (masses(0, offset) > 0), dot(change, change), HUGE))
        squares.append(where(minimum(*sides) < HUGE, minimum(*sides), 0.0))
    return [masses(), sqrt(total(squares)), *map(velocity, axes)]


@kernel
def _trace_back(cell: Vector, velocity: Field, table: Field, lag: Numbers) -> tuple[Vector, ...]:
    """Return the stencil's first cell and weights, and how much weight was kept out of 1."""
    axes, elapsed = range(len(cell)), lag[0]
    first, nodes, far = 0, [], []
    for k, size in enumerate(velocity.sizes):
        # Whole cells are kept apart, so a long axis costs no precision. A NaN goes to the wall.
        shift = minimum(maximum(-cell[k], -elapsed * velocity(k)), size - 1 - cell[k])
        nodes.append(minimum(cell[k] + floor(shift), table.sizes[k] - 2))
        far.append(shift - floor(nodes[k] - cell[k]))
        first = first * size + double(nodes[k])
    patch = table.patch(nodes)
    rows = [(*offset, 0) for offset in product((0, 1), repeat=len(cell) - 1)]
    masses, stretches, *velocities = (
        [value for row in rows for value in patch.pair(channel, row)]
        for channel in range(2 + len(cell))
    )
    per_mass, weights = 1 / maximum(FAINT * reduce(maximum, masses), TINY), []
    for corner, shares in enumerate(product(*[(1 - share, share) for share in far])):
        apart = [elapsed * (velocities[k][corner] - velocity(k)) for k in axes]
        allowed = SLACK + SLACK_PER_STRETCH * abs(elapsed) * stretches[corner]
        trust = minimum(allowed * allowed / maximum(dot(apart, apart), SLACK), 1.0)
        weights.append(math.prod([*shares, minimum(masses[corner] * per_mass, 1.0), *[trust] * 3]))
    scale = 1 / maximum(total(weights), TINY)
    return [first], [weight * scale for weight in weights], [total(weights)]
