"""When an answer is good enough. Every tolerance is named here; unless said, it is an L1 fraction.

The grid's own error grows with the inputs' *roughness*, the L1 norm of their second differences, so
the limits follow that. Nearly equal inputs also need a misfit that is small beside their
*difference*, the L1 distance between them.
"""

from geonet.routes.midpoint.checks import Limits

EQUAL = 1e-14
"""Inputs this close differ only by the rounding of their normalisation."""

GOAL_PER_ROUGHNESS = 0.05
"""At this misfit the grid, and no longer the solver, limits the accuracy."""
MOST_GOAL = 0.015
GOAL_PER_DIFFERENCE = 0.05
"""The goal is at most this share of the difference."""
ROUNDING_MISFIT = 1e-5
"""Single precision allows no smaller goal."""

SMOOTH_MISFIT, MISFIT_PER_ROUGHNESS, MOST_MISFIT = 0.002, 0.08, 0.04
"""Steps that stall may leave the first, plus the second times the roughness, up to the third."""
MISFIT_PER_DIFFERENCE = 0.1
"""They may miss the goal by at most this share of the difference."""
HOPELESS_MISFIT = 0.1
"""After this misfit on a coarse grid, finer grids are not tried."""

SMOOTH_GAP, GAP_PER_ROUGHNESS, MOST_GAP = 0.02, 0.25, 0.15
"""A frame's two versions may differ by the first, plus the second times the roughness, up to the third."""
WIDE_GAP = 0.08
"""An answer with a wider gap is also checked near both ends."""
GAP_NEAR_ENDS = 0.25
"""The widest gap that is accepted there."""

DOUBT, DOUBT_PER_DISTANCE = 0.1, 0.01
"""How far the distance and the mean velocity may be out: so many cells, plus this share of W2."""
RETRY_GOAL = 0.2
"""A pair that only just fails goes on to this share of its goal."""

GOAL_PER_TOL = 0.7
"""The misfit makes up part of the residual, so the goal stays below a caller's ``tol``."""
LOOSEST_GOAL_PER_DIFFERENCE, LOOSEST_GAP = 0.02, 0.05
"""As far as a large ``tol`` loosens the default limits."""
MOST_REFINED_CELLS = 2**20
"""A ``tol`` that the input's grid cannot meet is tried on finer grids, up to this size."""
REFINEMENT_GAIN = 0.8
"""A finer grid is kept if it narrows the gap to this share."""

PLAN_RESIDUAL = 0.01
"""The largest residual to accept from the plan route by default."""


def midpoint_limits(roughness: float, difference: float, tol: float | None = None) -> Limits:
    goal = min(GOAL_PER_ROUGHNESS * roughness, MOST_GOAL)
    goal = max(min(goal, GOAL_PER_DIFFERENCE * difference), ROUNDING_MISFIT)
    misfit = min(SMOOTH_MISFIT + MISFIT_PER_ROUGHNESS * roughness, MOST_MISFIT)
    misfit = min(misfit, goal + MISFIT_PER_DIFFERENCE * difference)
    gap = min(SMOOTH_GAP + GAP_PER_ROUGHNESS * roughness, MOST_GAP)
    if tol is not None:
        goal = min(GOAL_PER_TOL * tol, max(goal, LOOSEST_GOAL_PER_DIFFERENCE * difference))
        misfit, gap = max(misfit, goal), min(tol, max(gap, LOOSEST_GAP))
    return Limits(
        goal, misfit, HOPELESS_MISFIT, gap, WIDE_GAP, GAP_NEAR_ENDS, DOUBT, DOUBT_PER_DISTANCE
    )
