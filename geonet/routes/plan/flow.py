"""The geodesic of an entropic plan between two inputs' sub-cells."""

import math

import numpy as np

from geonet.arrays.kinds import Array, to_host
from geonet.grid import Grid
from geonet.grids.points import LEAST_MOVING, Mover, straight_mover
from geonet.grids.sharpening import resample
from geonet.grids.support import least_square_distance
from geonet.routes.flow import Shape, Times, frames_at_once, with_exact_ends
from geonet.routes.plan.cutting import SubCells
from geonet.routes.plan.divergence import Divergence
from geonet.routes.plan.drawing import MASS, drawn_shape, in_given_cells, laid_down, widths_at
from geonet.routes.plan.levels import Plan
from geonet.routes.plan.sub_cells import MOST_BOX

POINTS_AT_ONCE = 2**14
MOST_MOVING_SUB_CELLS = 2**20
"""Points move with their sub-cell if the whole grid has at most this many, else with their cell."""
DETAILED_CUTS, DETAILED_BLUR, MOST_DETAILED_POINTS = 4, 1.3, 2**16
"""A finer output has a plan of its own with these cuts and this blur, up to this size."""
ERROR_PER_CHANGE = 0.6
"""Halving the sub-cells cuts the error two- to threefold, so this share of the change is left."""
ERROR_PER_MISFIT = 0.25
"""Both ends have exactly their masses, so only this share of the misfit shows in a frame."""


class PlanFlow:
    """One pair, ``(1, 2, *grid.shape)``. ``order`` is -1 if ``cells`` has the target first.

    The plan's misfit meets ``goal`` if it can.
    """

    def __init__(
        self, masses: np.ndarray, grid: Grid, cells: SubCells, order: int, goal: float
    ) -> None:
        self.masses, self.grid, self._cells, self._order, self._goal = (
            masses,
            grid,
            cells,
            order,
            goal,
        )
        self.plan, self._parent = cells.solve(goal)
        self._detailed: Plan | None = None
        self._residual: float | None = None
        self._divergence: Divergence | None = None

    def _plan_for(self, shape: Shape) -> Plan:
        """Return the plan to draw. A learned reconstruction has detail for a finer output."""
        cells = self._cells
        if cells.sharpen is None or math.prod(shape) < self.grid.cells << self.grid.ndim:
            return self.plan
        if self._detailed is None:
            cuts = [tuple(max(n, DETAILED_CUTS) for n in own) for own in cells.cuts]
            growth = max(math.prod(a) / math.prod(b) for a, b in zip(cuts, cells.cuts, strict=True))
            boxes = max(
                x.masses.size * math.prod(n) for x, n in zip(cells.supports, cuts, strict=True)
            )
            self._detailed = self.plan
            if 1 < growth <= MOST_DETAILED_POINTS / cells.points and boxes <= MOST_BOX:
                plan, _ = SubCells.of(cells.supports, cuts, DETAILED_BLUR, self.grid).solve(
                    self._goal
                )
                self._detailed = (
                    plan if plan.misfit <= max(self._goal, self.plan.misfit) else self.plan
                )
        return self._detailed

    def _frame(self, plan: Plan, t: float, shape: Shape) -> np.ndarray:
        t = t if self._order > 0 else 1 - t
        drawn = drawn_shape(self.grid, widths_at(plan, t), shape)
        frame = resample(laid_down(plan, t, self.grid, drawn), shape, self._cells.sharpen)
        return frame.clip(0) / frame.sum()

    def frames(self, times: Times, shape: Shape) -> Array:
        plan = self._plan_for(shape) if any(0 < t < 1 for t in times) else self.plan

        def draw(inner: Times) -> np.ndarray:
            return np.array([[self._frame(plan, t, shape) for t in inner]])

        at_once = frames_at_once(POINTS_AT_ONCE, len(plan.rows.masses))
        return with_exact_ends(self.masses, times, shape, draw, at_once, self._cells.sharpen)

    def residual(self) -> Array:
        """Estimate the error from how much the frames changed in the last halving of sub-cells."""
        if self._residual is None:
            changes = []
            for t in (0.25, 0.5, 0.75):
                fine, coarse = (in_given_cells(x, t, self.grid) for x in (self.plan, self._parent))
                changes.append(np.abs(fine - coarse).sum())
            self._residual = ERROR_PER_CHANGE * max(changes) + ERROR_PER_MISFIT * self.plan.misfit
        return np.array([self._residual])

    def _diverged(self) -> Divergence:
        if self._divergence is None:
            ends = self.masses[0, :: self._order]
            self._divergence = Divergence.of(ends, self.grid, self._cells, self.plan, self._goal)
        return self._divergence

    def distance(self) -> Array:
        floor = least_square_distance(self.masses[0], self.grid)
        return np.sqrt([max(self._diverged().square_distance(), floor)])

    def potentials(self) -> Array:
        return self._diverged().in_cells(self.grid)[None, :: self._order]

    def _motion(self, t: float, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean velocity in ``shape`` cells, 0 in empty ones, and the density."""
        grid, t = self.grid, t if self._order > 0 else 1 - t
        masses, *momenta = (laid_down(self.plan, t, grid, shape, k) for k in range(MASS, grid.ndim))
        rates = self._order / np.maximum(masses, 1e-300)
        velocity = [momentum * rates / h for momentum, h in zip(momenta, grid.spacing, strict=True)]
        return np.array([velocity]), masses[None, None] * masses.size

    def velocity(self, t: float) -> Array:
        return self._motion(t, self.grid.shape)[0]

    def mover(self, t: float, count: int) -> Mover:
        grid, cuts = self.grid, self._cells.cuts[:: self._order][0]
        cuts = cuts if grid.cells * math.prod(cuts) <= MOST_MOVING_SUB_CELLS else (1,) * grid.ndim
        shape = tuple(map(int.__mul__, grid.shape, cuts, strict=True))
        velocity, density = (field.astype(np.float32) for field in self._motion(0.0, shape))
        if self._cells.sharpen and shape != grid.shape:
            # A point in the empty part of a cell goes with the rest of that cell.
            means = self._motion(0.0, grid.shape)[0]
            for axis, cut in enumerate(cuts):
                means = means.repeat(cut, 2 + axis)
            np.copyto(velocity, means, where=density <= LEAST_MOVING)
        move = straight_mover(velocity, density, t, np.zeros((1, grid.ndim)), cuts)
        return lambda points: move(to_host(points))
