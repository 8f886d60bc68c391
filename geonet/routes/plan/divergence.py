"""W2 and its gradient from the Sinkhorn divergence, in which the plan's blur cancels."""

import math
from dataclasses import dataclass

import numpy as np

from geonet.grid import Grid
from geonet.grids.reconstruction import resample
from geonet.grids.support import Support
from geonet.routes.flow import Shape
from geonet.routes.plan.clouds import Cloud, cloud_at
from geonet.routes.plan.cutting import SubCells, cuts_within
from geonet.routes.plan.levels import Plan
from geonet.routes.plan.potentials import held_potentials

OWN_PLAN_POINTS = 2**14
"""Up to this many sub-cells, the distance has a plan of its own."""
BLUR, GOAL_SHARE, LEAST_GOAL = 1.0, 0.02, 1e-7
"""That plan's root of epsilon in sub-cells, and its goal as a share of the frames'."""


@dataclass(frozen=True)
class Divergence:
    cells: SubCells
    potentials: list[np.ndarray]
    """The rows' and the columns', less those of each input's plan to itself."""

    @classmethod
    def of(
        cls, ends: np.ndarray, grid: Grid, cells: SubCells, plan: Plan, goal: float
    ) -> Divergence:
        """``plan`` is the one for the frames of ``ends``, between ``cells`` and within ``goal``."""
        if cells.points <= OWN_PLAN_POINTS:
            boxes, cuts = [Support(end, (0,) * grid.ndim) for end in ends], common_cuts(ends, grid)
            cells, goal = SubCells.of(boxes, [cuts, cuts], BLUR, grid), own_goal(goal)
            plan, _ = cells.solve(goal)
        owns = [cells.solve(goal, end, end)[0] for end in (0, 1)]
        ways = zip(held_potentials(plan), owns, strict=True)
        return cls(cells, [x - (own.row_potential + own.column_potential) / 2 for x, own in ways])

    def square_distance(self) -> float:
        ends = zip(self.potentials, self.cells.pyramids, strict=True)
        return sum(float((x * cloud_at(own, 0).masses).sum()) for x, own in ends)

    def in_cells(self, grid: Grid) -> np.ndarray:
        """Return the derivative of W2^2 / 2 in each input's occupied cells, ``(2, *shape)``."""
        cells = self.cells
        ends = zip(self.potentials, cells.pyramids, cells.supports, cells.cuts, strict=True)
        return np.array(
            [
                _in_cells(x / 2, cloud_at(clouds, 0), box, cuts, grid)
                for x, clouds, box, cuts in ends
            ]
        )


def common_cuts(ends: np.ndarray, grid: Grid) -> Shape:
    """Return the same halves of the whole grid for any small inputs, so a loss does not jump."""
    boxes = [Support(end, (0,) * grid.ndim) for end in ends]
    return min((cuts_within(x, grid.spacing, 0, 2 * OWN_PLAN_POINTS) for x in boxes), key=math.prod)


def own_goal(goal: float) -> float:
    return max(GOAL_SHARE * goal, LEAST_GOAL)


def _in_cells(
    potential: np.ndarray, cloud: Cloud, support: Support, cuts: Shape, grid: Grid
) -> np.ndarray:
    """Return the derivative of a sub-cells' ``potential``'s mean in each cell's mass.

    It is the cell's own mean, and the effect of the cell on the reconstruction around it.
    """
    from geonet.arrays.autograd import transposed  # Only a caller with tensors wants a gradient.

    shape = support.masses.shape
    places = cloud.points[:, : grid.ndim] / grid.spacing - support.origin + 0.5
    cells = np.ravel_multi_index(tuple(places.T.astype(int)), shape)
    sums, masses = (
        np.bincount(cells, x, support.masses.size) for x in (cloud.masses * potential, cloud.masses)
    )
    means, detail = sums / np.maximum(masses, 1e-300), np.zeros(np.multiply(shape, cuts))
    detail[*(places * cuts).T.astype(int)] = potential - means[cells]
    effect = transposed(lambda values: resample(values, detail.shape), support.masses, detail)
    result = np.zeros(grid.shape)
    result[*map(slice, support.origin, np.add(support.origin, shape), strict=True)] = (
        means.reshape(shape) + effect
    )
    return result
