"""When an answer is good enough. Every tolerance is named here; unless said, it is an L1 fraction.

The grid's own error grows with the inputs' roughness, so the limits follow that. Nearly equal
inputs also need a misfit that is small beside their difference. See `Traits`.
"""

import math
from dataclasses import replace

import numpy as np

from geonet.routes.midpoint.checks import Limits
from geonet.routes.midpoint.flow import ERROR_PER_GAP
from geonet.routes.midpoint.problem import Problem
from geonet.routes.midpoint.traits import Traits

EQUAL = 1e-14
"""Inputs this close differ only by the rounding of their normalisation."""
NO_GRADIENT = 2e-6
"""Between inputs this close the potentials are mostly rounding, and the gradient is taken as 0."""

# The choice of route

ROUGH, EXPOSED, UNLIKE = 0.8, 0.2, 0.2
"""A pair over this roughness, exposure and difference goes straight to the plan route."""
NOISY = 1.4
"""From this roughness on, its exposure does not matter."""
SHARP, SHARP_PER_ROUGHNESS = 0.005, 0.12
"""The learned reconstruction pays if the exposure is over the first, and over the second times the
roughness: the roughness then comes from edges against empty cells, not from texture."""
SHARP_SIDE = 8
"""On a grid with fewer cells along an axis, the network would see mostly walls."""

# The midpoint route

GOAL_PER_ROUGHNESS, LEAST_GOAL, MOST_GOAL = 0.065, 1e-5, 0.015
"""Steps stop at the first times the roughness, held between the others. The rest is the grid's."""
GOAL_PER_DIFFERENCE = 0.05
"""On either route the goal is at most this share of the difference."""
ROUNDING_MISFIT = 1e-6
"""Single precision allows no smaller goal."""
SMOOTH_MISFIT, MISFIT_PER_ROUGHNESS, MOST_MISFIT = 0.002, 0.08, 0.04
"""Steps that stall may leave the first, plus the second times the roughness, up to the third."""
MISFIT_PER_DIFFERENCE = 0.1
"""They may miss the goal by at most this share of the difference."""
HOPELESS_MISFIT = 0.1
"""After this misfit on a coarse grid, finer grids are not tried."""
SMOOTH_GAP, GAP_PER_ROUGHNESS, MOST_GAP = 0.02, 0.25, 0.11
"""The gap may be the first, plus the second times the roughness, up to the third."""
SHARP_GAP, MOST_SHARP_CELLS = 0.045, 2**15
"""A learned reconstruction has detail for a finer grid. So a gap over the first calls for one, if
that has at most the second many cells."""
WIDE_GAP, GAP_NEAR_ENDS = 0.08, 0.18
"""An answer with a wider gap than the first is checked near both ends too, against the second."""
DOUBT, DOUBT_PER_DISTANCE = 0.1, 0.01
"""How far the distance and the mean velocity may be out: so many cells, plus this share of W2."""
MOST_DOUBT_PER_DISTANCE = 0.1
"""A short distance may not be out by more than this share of itself."""
MOST_DEFAULT_CELLS = 2**18
"""A pair whose gap is too wide is solved on finer grids, up to this size if no ``tol`` is set."""
SMOOTH_EXPOSURE = 0.05
"""Finer grids are tried after a failed check only for a pair with less exposure than this."""
RETRY_GOAL = 0.2
"""A pair that only just fails goes on to this share of its goal."""

# The plan route

PLAN_GOAL = 0.02
"""The plan's misfit. A smaller one makes the frames no better."""
PLAN_POINTS, PLAN_POINTS_FOR_HALVES = 2000, 2**16
"""An input's cells are halved while it has at most the second many sub-cells, and then cut further
while it has at most the first."""
SHARP_PLAN_POINTS = 800
"""The first of those under a learned reconstruction, which also places mass within a sub-cell."""
SPECKLED, SPECKLED_CUTS, MOST_SPECKLED_POINTS = 2.8, 4, 2**14
"""Over the first roughness mass lies in specks narrower than a cell. Under a learned reconstruction
their cells are cut the second many times, as far as the third many sub-cells allow."""
SMOOTH_PLAN_ERROR, PLAN_ERROR_PER_ROUGHNESS = 0.012, 0.04
"""For a pair that is not rough, cells are cut until the residual is the first, plus the second
times the roughness."""
PLAN_GROWTH, MOST_DEFAULT_POINTS = 4, 2**16
"""Each further plan has so many times the sub-cells, up to this count if no ``tol`` is set."""

# Distance matrices

THIN = 2.2
"""From this roughness on, much of an input is one cell wide, and whole cells overstate W2."""

# Barycenters

ROUGH_MEAN = 2.0
"""Rough inputs over this roughness go straight to plans, which cost a barycenter several rounds."""
MEAN_MISFIT_PER_GOAL, LEAST_MEAN_MISFIT = 1.6, 0.002
"""Steps that stall leave ghosts of an input, so they must come this near to their goal. A misfit
under the second always will do."""
MOST_MEAN_CELLS = 2**23
"""Finer grids are tried up to this many cells in all the inputs."""
MEAN_GOAL, LEAST_MEAN_GOAL = 0.004, 0.001
"""Rounds of plans end when one changes the barycenter by the first. Alike inputs, or a small
``tol``, lower that as far as the second."""

# A caller's ``tol``

GOAL_PER_TOL = 1.0
"""On either route, the goal for the misfit that leaves room within a ``tol``."""
LOOSEST_GOAL, LOOSEST_GOAL_PER_DIFFERENCE = 0.1, 0.15
"""As far as a large ``tol`` loosens the goal."""
WHOLE_CELL_ERROR_PER_ROUGHNESS = 0.1
"""About what a plan errs by if no cell is cut. It falls with the sub-cells' width."""
MOST_REFINED_CELLS, MOST_POINTS = 2**20, 2**18
"""A ``tol`` is pursued on finer grids and with more sub-cells, up to these sizes."""
REFINEMENT_GAIN = 0.8
"""A finer solve is kept if it cuts the residual to this share."""
LEAST_PLAN_ERROR = 0.005
"""No plan is tried for a pair whose residual is under this already."""


def is_rough(traits: Traits) -> bool:
    roughness, difference, exposure = traits
    return difference > UNLIKE and roughness > (ROUGH if exposure > EXPOSED else NOISY)


def sharpness(traits: Traits) -> float:
    """Return the exposure as a multiple of that from which the learned reconstruction pays."""
    return traits.exposure / max(SHARP, SHARP_PER_ROUGHNESS * traits.roughness)


def is_sharp(traits: Traits, shape: tuple[int, ...]) -> bool:
    return sharpness(traits) > 1 and min(shape) >= SHARP_SIDE


def _goal(usual: float, difference: float, tol: float | None) -> float:
    goal = min(usual, GOAL_PER_DIFFERENCE * difference)
    if tol is not None:
        loosest = max(goal, min(LOOSEST_GOAL, LOOSEST_GOAL_PER_DIFFERENCE * difference))
        goal = min(GOAL_PER_TOL * tol, loosest)
    return goal


def midpoint_limits(
    problem: Problem, pair: int, tol: float | None = None, lenient: bool = False
) -> Limits:
    """Return what a potential must meet to be accepted at once.

    If ``lenient``, it is what one must meet to be an answer at all, whose residual can be trusted.
    A large ``tol`` then no longer loosens the goal.
    """
    roughness, difference, _ = problem.traits[pair]
    usual = min(max(GOAL_PER_ROUGHNESS * roughness, LEAST_GOAL), MOST_GOAL)
    goal = min(_goal(usual, difference, tol), _goal(usual, difference, None if lenient else tol))
    goal = max(goal, ROUNDING_MISFIT)
    misfit = min(
        math.inf if lenient else SMOOTH_MISFIT + MISFIT_PER_ROUGHNESS * roughness, MOST_MISFIT
    )
    misfit = min(misfit, _goal(usual, difference, None) + MISFIT_PER_DIFFERENCE * difference)
    gap = math.inf if lenient else (tol or midpoint_error(problem, pair)) / ERROR_PER_GAP
    return Limits(
        goal=goal,
        misfit=max(misfit, goal),
        hopeless=HOPELESS_MISFIT,
        gap=min(gap, MOST_GAP),
        wide_gap=WIDE_GAP,
        gap_near_ends=GAP_NEAR_ENDS,
        doubt=DOUBT,
        doubt_per_distance=DOUBT_PER_DISTANCE,
        most_doubt_per_distance=MOST_DOUBT_PER_DISTANCE,
    )


def midpoint_error(problem: Problem, pair: int, refined: bool = False) -> float:
    """Return the residual that the midpoint route should reach by default, or once ``refined``."""
    gap, grid = SMOOTH_GAP + GAP_PER_ROUGHNESS * problem.traits[pair].roughness, problem.ends.grid
    if problem.ends.sharpen and not refined and grid.cells << grid.ndim <= MOST_SHARP_CELLS:
        gap = min(gap, SHARP_GAP)
    return ERROR_PER_GAP * gap


def plan_points(problem: Problem, masses: np.ndarray) -> int:
    """Return the budget of sub-cells for one problem's ``masses``, ``(inputs, *shape)``."""
    if problem.ends.sharpen is None or problem.traits[0].difference <= UNLIKE:
        return PLAN_POINTS
    levels = [end[end > 0] for end in masses]
    if all(own.min() == own.max() for own in levels):  # Flat blocks have no detail to find.
        return PLAN_POINTS
    if problem.traits[0].roughness <= SPECKLED:
        return SHARP_PLAN_POINTS
    specks = max(map(len, levels)) * SPECKLED_CUTS ** (masses.ndim - 1)
    return max(PLAN_POINTS, min(specks, MOST_SPECKLED_POINTS))


def plan_goal(difference: float, tol: float | None) -> float:
    return max(_goal(PLAN_GOAL, difference, tol), ROUNDING_MISFIT)


def mean_limits(problem: Problem, tol: float | None) -> Limits:
    limits = midpoint_limits(problem, 0, tol, True)
    misfit = max(MEAN_MISFIT_PER_GOAL * limits.goal, min(LEAST_MEAN_MISFIT, tol or 1))
    return replace(limits, misfit=misfit)


def mean_error(problem: Problem, refined: bool) -> float:
    """Return the residual up to which a barycenter is not solved again on a finer grid."""
    return min(midpoint_error(problem, 0, refined), smooth_plan_error(problem.traits[0]))


def mean_goal(difference: float, tol: float | None) -> float:
    return max(min(MEAN_GOAL, GOAL_PER_DIFFERENCE * difference, (tol or 1) / 4), LEAST_MEAN_GOAL)


def smooth_plan_error(traits: Traits) -> float:
    return SMOOTH_PLAN_ERROR + PLAN_ERROR_PER_ROUGHNESS * traits.roughness
