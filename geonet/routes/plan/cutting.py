"""Cutting a pair's cells into sub-cells."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.threads import spread
from geonet.grid import Grid
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import Support, occupancy
from geonet.memory import require_memory
from geonet.routes.flow import Shape
from geonet.routes.plan.clouds import Pyramid, pyramid_of
from geonet.routes.plan.levels import Plan, solve_plan
from geonet.routes.plan.sub_cells import MOST_BOX, occupied_sub_cells

POINTS_PER_SQUARED_CUT = 30
"""Even a lone cell is cut no more often than the root of the budget over this."""
FEWEST_ALONG_AXIS = 12
"""An axis with fewer sub-cells than this is cut as if its cells were that much wider."""
NEARLY_AS_WIDE = 0.75
"""Axes whose sub-cells have this share of the widest's width are cut together."""
WIDEST_BLUR = 1.5
"""On long sub-cells the blur follows at most this many times their narrowest side."""
LONG_SIDE, TIGHTENING = 128, 4.0
"""Along more uncut cells than this, a small misfit can hide a drift of half a cell, which only the
coarse plans can correct. So the goal then falls by the second factor with each coarser level."""
POINTS_PER_THREAD = 2**14
BYTES_PER_POINT = 1200


@dataclass(frozen=True)
class SubCells:
    """Both inputs, each with its support, its cuts along each axis, and its pyramid of clouds."""

    supports: list[Support]
    cuts: list[Shape]
    pyramids: list[Pyramid]
    epsilon: float

    @classmethod
    def of(
        cls,
        supports: list[Support],
        cuts: list[Shape],
        blur: float,
        grid: Grid,
        leaning: bool = False,
    ) -> SubCells:
        """``blur`` is the root of epsilon, in sub-cells."""
        ends = list(zip(supports, cuts, strict=True))
        points = max(int(np.count_nonzero(box.masses)) * math.prod(own) for box, own in ends)
        require_memory(f"A rough pair of shape {grid.shape}", BYTES_PER_POINT * points)
        apply: Any = spread if points > POINTS_PER_THREAD else map
        pyramids = list(apply(lambda end: pyramid(end[0], end[1], grid, leaning), ends))
        return cls(supports, cuts, pyramids, epsilon_for(blur, grid, *cuts))

    @property
    def sharpen(self) -> Sharpen | None:
        return self.supports[0].sharpen

    @property
    def points(self) -> int:
        """The occupied sub-cells of the input that has more."""
        return max(int(own.firsts[1]) for own in self.pyramids)

    def solve(self, goal: float, rows: int = 0, columns: int = 1) -> tuple[Plan, Plan]:
        """Return the plan from one input to another or to itself, and its parent."""
        uncut, side = max(map(max, self.cuts)) == 1, max(self.supports[0].masses.shape)
        tightening = TIGHTENING if uncut and side > LONG_SIDE else 1.0
        return solve_plan(
            self.pyramids[rows], self.pyramids[columns], self.epsilon, goal, tightening
        )


def pyramid(box: Support, cuts: Shape, grid: Grid, leaning: bool = False) -> Pyramid:
    return pyramid_of(occupied_sub_cells(box, cuts, leaning), box, cuts, grid.spacing)


def epsilon_for(blur: float, grid: Grid, first: Shape, second: Shape) -> float:
    """Return epsilon between inputs with these cuts, if its root is ``blur`` sub-cells."""
    widths = [[h / n for h, n in zip(grid.spacing, cuts, strict=True)] for cuts in (first, second)]
    return blur**2 * math.prod(min(max(sides), WIDEST_BLUR * min(sides)) for sides in widths)


def cuts_within(box: Support, spacing: tuple[float, ...], points: int, halves: int) -> Shape:
    """Return how often to cut each axis, the widest first, so that sub-cells come near to cubes.

    Cells are halved if that leaves at most ``halves`` occupied sub-cells, and cut further while it
    leaves at most ``points``. A narrow axis that is still uncut is then halved too, if that fits.
    """
    occupied, shape = int(np.count_nonzero(occupancy(box.masses))), box.masses.shape
    cuts, most_cuts = [1] * len(shape), math.sqrt(points / POINTS_PER_SQUARED_CUT)

    def fits(cuts: list[int], budget: int) -> bool:
        growth = math.prod(cuts)
        return occupied * growth <= budget and box.masses.size * growth <= MOST_BOX

    for halving, budget in ((True, max(points, halves)), (False, points)):
        while True:
            widths = [h / cut for h, cut in zip(spacing, cuts, strict=True)]
            if not halving:
                sizes = zip(widths, shape, cuts, strict=True)
                widths = [w * max(1, FEWEST_ALONG_AXIS / (n * cut)) for w, n, cut in sizes]
            wide = NEARLY_AS_WIDE * max(widths)
            more = [cut + (width > wide) for cut, width in zip(cuts, widths, strict=True)]
            too_fine = math.prod(more) > 2 ** len(shape) if halving else min(more) > most_cuts
            if too_fine or not fits(more, budget):
                break
            cuts = more
    # Where mass spreads along an axis that is not cut, frames show stripes.
    halved = [max(cut, 2) for cut in cuts]
    return tuple(halved if fits(halved, max(points, halves)) else cuts)
