"""From one pair to its plan, with as many sub-cells as it may have."""

import math

import numpy as np

from geonet.grid import Grid
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import occupancy, supports
from geonet.routes.flow import Attempt, Check
from geonet.routes.plan.cutting import SubCells, cuts_within
from geonet.routes.plan.flow import PlanFlow
from geonet.routes.plan.sub_cells import leans_known

MOVING_BLUR, WHOLE_CELL_BLUR, RESTING_BLUR = 1.3, 0.9, 0.65
"""The root of epsilon, in sub-cells. Under the first, straight paths sharpen moving mass about as
much as laying it on the grid blurs it. Uncut cells take the second, and mass at rest the third."""
LEANING_BLUR = 1.1
"""Replaces the first if mass is placed within its sub-cell, which leaves less blur to undo."""
LOPSIDED = 3
"""An input with this many times fewer sub-cells than the other is cut further."""
ALIKE = 0.2
"""Inputs within this L1 distance are cut alike."""
MISSED_GOAL = 2.0
"""A plan has failed if its misfit is over this many times the goal."""


def solve(
    masses: np.ndarray,
    grid: Grid,
    sharpen: Sharpen | None,
    pairs: list[int],
    points: int,
    halves: int,
    goal: float,
) -> Attempt:
    """Return the attempt for ``masses``, ``(1, 2, *shape)``, with a misfit of ``goal`` if possible.

    ``points`` and ``halves`` are the budgets of `cuts_within`.
    """
    difference = float(np.abs(masses[0, 1] - masses[0, 0]).sum())
    # The rows do not depend on the inputs' order, so swapping them reverses time exactly.
    source, target = masses.reshape(2, -1)
    first = (source != target).argmax()
    order = -1 if source[first] < target[first] else 1
    boxes = supports(masses[0], sharpen)[::order]
    cuts = [cuts_within(box, grid.spacing, points, halves) for box in boxes]
    # An input of few cells that spreads over many needs about as many sub-cells as they have.
    counts = [
        np.count_nonzero(occupancy(box.masses)) * math.prod(c)
        for box, c in zip(boxes, cuts, strict=True)
    ]
    if LOPSIDED * min(counts) < max(counts):
        few, budget = counts.index(min(counts)), max(points, min(int(max(counts)), halves) // 2)
        cuts[few] = cuts_within(boxes[few], grid.spacing, budget, halves)
    if difference <= ALIKE:
        cuts = [min(cuts, key=math.prod)] * 2
    # Leaning points lie closer than their sub-cells, and would blur mass that is at rest.
    leaning = difference > ALIKE and leans_known(boxes[0], cuts[0])
    widest = LEANING_BLUR if leaning else MOVING_BLUR
    widest = widest if min(map(max, cuts)) > 1 else WHOLE_CELL_BLUR
    blur = RESTING_BLUR + (widest - RESTING_BLUR) * min(difference, 1)
    cells = SubCells.of(boxes, cuts, blur, grid, leaning)
    flow = PlanFlow(masses, grid, cells, order, goal)
    plan = flow.plan
    figures = {"misfit": [plan.misfit], "points": [float(cells.points)]}
    failed = None if plan.misfit <= MISSED_GOAL * goal else Check.MISFIT
    return Attempt(flow, pairs, "entropic", [plan.steps], figures, failed)
