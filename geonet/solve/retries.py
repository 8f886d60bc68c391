"""What follows for one pair when the first potential will not do, or a ``tol`` is to be met."""

import math
from dataclasses import replace

import numpy as np

from geonet.arrays.kinds import to_host
from geonet.routes.flow import Attempt
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.problem import Problem
from geonet.solve import tolerances


def _residual(attempt: Attempt) -> float:
    return float(attempt.flow.residual()[0])


def after_midpoint(attempt: Attempt, problem: Problem, tol: float | None) -> Attempt:
    """Return the best answer, given the midpoint route's first. It has failed if all did."""
    limits = tolerances.midpoint_limits(problem.traits[0], tol)
    if attempt.failed and attempt.route == "network":
        # The network can leave folds in empty space that steps do not undo.
        attempt = midpoint.solve(problem, [limits], None)[0]
    if attempt.failed in ("doubt", "gap near the ends"):
        attempt = midpoint.with_more_steps(attempt, limits, tolerances.RETRY_GOAL * limits.goal)
    if attempt.failed:
        plan = by_plan(problem, tol)
        return replace(plan, steps=[attempt.steps[0] + plan.steps[0]])
    if tol is None:
        return attempt
    cells = problem.crop.grid.cells
    while _residual(attempt) > tol:
        if (cells := cells * 2**problem.crop.grid.ndim) > tolerances.MOST_REFINED_CELLS:
            break
        finer = midpoint.on_finer_grid(attempt, limits)
        if finer.failed or not _residual(finer) < tolerances.REFINEMENT_GAIN * _residual(attempt):
            break
        attempt = finer
    if _residual(attempt) > max(tol, tolerances.LEAST_PLAN_ERROR):
        plan = by_plan(problem, tol)
        attempt = plan if _residual(plan) < _residual(attempt) else attempt
    return attempt if _residual(attempt) <= tol else replace(attempt, failed="residual")


def by_plan(problem: Problem, tol: float | None) -> Attempt:
    """Return the plan route's answer, with as many sub-cells as the pair and ``tol`` call for."""
    from geonet.routes.plan import route as plan  # Smooth pairs need none of its loops.

    masses, grid, (traits,) = to_host(problem.masses), problem.crop.whole, problem.traits
    goal, points = tolerances.plan_goal(traits.difference, tol), tolerances.PLAN_POINTS
    halves, most_points = tolerances.PLAN_POINTS_FOR_HALVES, tolerances.MOST_DEFAULT_POINTS
    wanted = None if tolerances.is_rough(traits) else tolerances.smooth_plan_error(traits)
    occupied = int(max(map(np.count_nonzero, masses[0])))
    if tol is not None:
        wanted, most_points = tol, tolerances.MOST_POINTS
        cuts = math.ceil(tolerances.WHOLE_CELL_ERROR_PER_ROUGHNESS * traits.roughness / tol)
        if occupied * cuts**grid.ndim < halves and tolerances.is_rough(traits):
            points = halves = occupied * cuts**grid.ndim
    best = plan.solve(masses, grid, problem.pairs, points, halves, goal)
    while wanted is not None and _residual(best) > wanted:
        used = int(best.diagnostics["points"][0])
        if 2 * used > most_points:
            break
        points = min(tolerances.PLAN_GROWTH * used, most_points)
        finer = plan.solve(masses, grid, problem.pairs, points, points, goal)
        if finer.failed or not _residual(finer) < _residual(best):
            break
        best = finer
    return best if tol is None or _residual(best) <= tol else replace(best, failed="residual")
