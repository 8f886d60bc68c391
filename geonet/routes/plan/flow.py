"""The geodesic of an entropic plan: each entry carries a sub-cell along a straight line."""

import math
from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from geonet.arrays.kinds import to_host
from geonet.grid import Grid
from geonet.grids.conjugate import occupancy
from geonet.grids.deposit import deposit
from geonet.grids.points import Mover, straight_mover
from geonet.grids.reconstruction import resample
from geonet.memory import require_memory
from geonet.routes.flow import with_exact_ends
from geonet.routes.plan.cloud import Cloud, centres, transform
from geonet.routes.plan.newton import self_potential, solve_plan

POINTS_FOR_HALVES, POINTS, CELLS, MOST_CUTS = 2**16, 6000, 2**19, 6
"""Cells are halved, then cut further, while the occupied and all sub-cells stay this few."""
BLUR_IN_SUB_CELLS, BLUR_IN_CELLS = 0.7, 0.6
"""The root of epsilon. More blurs edges; less lets the lattice show in smooth regions."""
BYTES_PER_POINT_AND_AXIS = 400
ROWS_AT_ONCE = 2**14


def _sub_cells(masses: np.ndarray, grid: Grid) -> Grid:
    """Return a finer grid within the budgets, cutting the widest cells first."""
    occupied, cuts = max(np.count_nonzero(occupancy(side)) for side in masses), [1] * grid.ndim
    while True:
        widths = [h / cut for h, cut in zip(grid.spacing, cuts, strict=True)]
        more = [cut + (w > 0.99 * max(widths)) for cut, w in zip(cuts, widths, strict=True)]
        growth = math.prod(more)
        points = POINTS_FOR_HALVES if max(more) <= 2 else POINTS
        if min(more) > MOST_CUTS or occupied * growth > points or grid.cells * growth > CELLS:
            return grid.with_shape(tuple(n * cut for n, cut in zip(grid.shape, cuts, strict=True)))
        cuts = more


class EntropicFlow:
    """One pair, ``masses`` of shape ``(1, 2, *grid.shape)``."""

    def __init__(self, masses: np.ndarray, grid: Grid, tol: float | None) -> None:
        self.masses, self.grid = (masses := to_host(masses)), grid
        self.fine = _sub_cells(masses[0], grid)
        sides = resample(masses[0], self.fine.shape)
        source, target = (Cloud.occupied(side, centres(self.fine)) for side in sides)
        points = max(source.masses.size, target.masses.size)
        require_memory(
            f"A rough pair of shape {grid.shape}", BYTES_PER_POINT_AND_AXIS * grid.ndim * points
        )
        width = min(max(self.fine.spacing), 1.5 * min(self.fine.spacing))
        blur = width * (BLUR_IN_CELLS if self.fine == grid else BLUR_IN_SUB_CELLS)
        self.plan, self.steps = solve_plan(source, target, blur, tol)

    def _entries(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield starts and ends in sub-cells, with masses that fit the source and the target."""
        plan = self.plan
        nodes, sent = plan.sent.nodes, plan.rows.masses.ravel()
        heads, tails, shares = plan.sent.links
        used = shares > 1e-5
        links = csr_array((shares[used], (heads[used], tails[used])), (nodes, nodes))
        shortfall = plan.columns.masses.ravel() / np.maximum(plan.received, 1e-300)
        occupied = np.flatnonzero(sent)
        for rows in np.split(occupied, range(ROWS_AT_ONCE, len(occupied), ROWS_AT_ONCE)):
            first = links[rows + (nodes - len(sent))]
            part = reduce(lambda chain, _: chain @ links, range(1, self.grid.ndim), first).tocoo()
            large = part.data > 1e-6
            row, column = rows[part.row[large]], part.col[large]
            mass = part.data[large] * sent[row]
            here, there = self._places(plan.rows, row), self._places(plan.columns, column)
            masses = np.stack([mass, mass * shortfall[column]])
            yield (here, there, masses) if plan.rows_are_source else (there, here, masses[::-1])

    def _places(self, cloud: Cloud, points: np.ndarray) -> np.ndarray:
        cells = np.unravel_index(points, cloud.masses.shape)
        axes = zip(cloud.lines, self.fine.spacing, cells, strict=True)
        return np.stack([np.floor(line / h)[cell] for line, h, cell in axes], 1)

    def _deposit(self, times: tuple[float, ...], moving: bool) -> np.ndarray:
        """Return the mass and, if ``moving``, the momentum: ``(times, channels, *fine.shape)``."""
        fields = np.zeros((len(times), 1 + moving * self.grid.ndim, self.fine.cells))
        for start, end, masses in self._entries():
            shift = end - start
            for field, t in zip(fields, times, strict=True):
                loads = ((1 - t) * masses[0] + t * masses[1])[:, None]
                if moving:
                    loads = np.hstack([loads, loads * shift])
                deposit(field, np.array(self.fine.shape), (start + t * shift).T, loads.T)
        return fields.reshape(*fields.shape[:2], *self.fine.shape)

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> np.ndarray:
        def draw(inner: tuple[float, ...]) -> np.ndarray:
            frames = resample(self._deposit(inner, False), shape)
            return (frames / frames.sum(tuple(range(1, frames.ndim)), keepdims=True)).swapaxes(0, 1)

        return with_exact_ends(
            self.masses, times, shape, draw, max(1, 16 * CELLS // self.fine.cells)
        )

    def residual(self) -> np.ndarray:
        """Return the misfit of the plan's marginals, which bounds the gap at every time."""
        return np.array([self.plan.misfit])

    @cached_property
    def _self_potentials(self) -> tuple[np.ndarray, np.ndarray]:
        plan = self.plan
        return self_potential(plan.rows, plan.epsilon), self_potential(plan.columns, plan.epsilon)

    def distance(self) -> np.ndarray:
        """Return the root of the Sinkhorn divergence, in which the blur cancels."""
        of_rows, of_columns = self._self_potentials
        bias = (of_rows * self.plan.rows.masses).sum() + (
            of_columns * self.plan.columns.masses
        ).sum()
        return np.sqrt([max(self.plan.value - bias, 0)])

    def potentials(self) -> np.ndarray:
        plan, everywhere = self.plan, Cloud(np.ones(self.grid.shape), centres(self.grid))

        def extend(cloud: Cloud, potential: np.ndarray) -> np.ndarray:
            return transform(cloud, potential, everywhere, plan.epsilon).potential

        of_rows, of_columns = self._self_potentials
        sides = [
            extend(plan.columns, plan.column_potential) - extend(plan.rows, of_rows),
            extend(plan.rows, plan.sent.potential) - extend(plan.columns, of_columns),
        ]
        ordered = sides if plan.rows_are_source else sides[::-1]
        return np.stack(ordered)[None] / 2

    def _velocity(self, t: float) -> tuple[np.ndarray, np.ndarray]:
        fields = self._deposit((t,), True)
        cuts = [fine // n for fine, n in zip(self.fine.shape, self.grid.shape, strict=True)]
        blocks = [size for pair in zip(self.grid.shape, cuts, strict=True) for size in pair]
        fields = fields.reshape(1, -1, *blocks).sum(tuple(range(3, 2 + len(blocks), 2)))
        velocity = fields[:, 1:] / np.maximum(fields[:, :1], 1e-300)
        return velocity / np.reshape(cuts, (-1, *[1] * len(cuts))), fields[:, :1] * self.grid.cells

    def velocity(self, t: float) -> np.ndarray:
        return self._velocity(t)[0]

    def mover(self, t: float, count: int) -> Mover:
        fields = (field.astype(np.float32) for field in self._velocity(0.0))
        move = straight_mover(*fields, t, np.zeros((1, self.grid.ndim)))
        return lambda points: move(to_host(points))
