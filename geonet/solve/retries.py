"""What follows for one pair when the first potential will not do, or a ``tol`` is to be met."""

import math
from dataclasses import replace

import numpy as np

from geonet.arrays.kinds import to_host
from geonet.routes.flow import Attempt, Check
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.checks import Limits
from geonet.routes.midpoint.problem import Problem
from geonet.solve import tolerances


def _residual(attempt: Attempt) -> float:
    return float(attempt.flow.residual()[0])


def after_midpoint(attempt: Attempt, problem: Problem, tol: float | None) -> Attempt:
    """Return the best answer, given the midpoint route's first. It has failed if all did."""
    (traits,) = problem.traits
    limits, wanted = (
        tolerances.midpoint_limits(problem, 0, tol, True),
        tol or tolerances.midpoint_error(problem, 0),
    )
    attempt = midpoint.judged_anew(attempt, limits)
    if (attempt.route == "network" or tol) and (attempt.failed or _residual(attempt) > wanted):
        # The network can leave folds in empty space that steps do not undo, and a loose goal
        # can stop them too soon.
        plain = midpoint.solve(problem, [limits], None)[0]
        attempt = plain if attempt.failed or _is_better(plain, attempt) else attempt
    if attempt.failed in (Check.DOUBT, Check.GAP_NEAR_ENDS):
        attempt = midpoint.with_more_steps(attempt, limits, tolerances.RETRY_GOAL * limits.goal)
    if not attempt.failed or (
        attempt.failed != Check.MISFIT and traits.exposure < tolerances.SMOOTH_EXPOSURE
    ):
        attempt = _refined(attempt, problem, limits, tol)
    if attempt.failed:
        plan = by_plan(problem, tol)
        return replace(plan, steps=[attempt.steps[0] + plan.steps[0]])
    if _residual(attempt) > max(
        wanted, tolerances.LEAST_PLAN_ERROR if tol else tolerances.smooth_plan_error(traits)
    ):
        plan = by_plan(problem, tol)
        if plan.failed != Check.MISFIT and _residual(plan) < _residual(attempt):
            return plan
    return replace(attempt, failed=Check.RESIDUAL) if tol and _residual(attempt) > tol else attempt


def _refined(attempt: Attempt, problem: Problem, limits: Limits, tol: float | None) -> Attempt:
    """Solve on ever finer grids while that helps, until the checks pass and the residual is met."""
    most_cells = tolerances.MOST_DEFAULT_CELLS if tol is None else tolerances.MOST_REFINED_CELLS
    grid, wanted = problem.crop.grid, tol or tolerances.midpoint_error(problem, 0)
    growth = most_cells // grid.cells
    while (attempt.failed or _residual(attempt) > wanted) and (growth := growth >> grid.ndim):
        wanted = tol or tolerances.midpoint_error(problem, 0, refined=True)
        finer = midpoint.on_finer_grid(attempt, limits)
        if finer.failed == Check.MISFIT or (finer.failed and not attempt.failed):
            break
        if not _residual(finer) < tolerances.REFINEMENT_GAIN * _residual(attempt):
            break
        attempt = finer
    return attempt


def _is_better(new: Attempt, old: Attempt) -> bool:
    return not new.failed and _residual(new) < tolerances.REFINEMENT_GAIN * _residual(old)


def by_plan(problem: Problem, tol: float | None) -> Attempt:
    """Return the plan route's answer, with as many sub-cells as the pair and ``tol`` call for."""
    from geonet.routes.plan import route as plan  # Smooth pairs need none of its loops.

    masses, grid, (traits,) = to_host(problem.masses), problem.crop.whole, problem.traits
    goal, sharpen = tolerances.plan_goal(traits.difference, tol), problem.ends.sharpen
    points = tolerances.plan_points(problem, masses[0])
    halves, most_points = tolerances.PLAN_POINTS_FOR_HALVES, tolerances.MOST_DEFAULT_POINTS
    wanted = None if tolerances.is_rough(traits) else tolerances.smooth_plan_error(traits)
    occupied = int(max(map(np.count_nonzero, masses[0])))
    if tol is not None:
        wanted, most_points = tol, tolerances.MOST_POINTS
        cuts = math.ceil(tolerances.WHOLE_CELL_ERROR_PER_ROUGHNESS * traits.roughness / tol)
        if occupied * cuts**grid.ndim < halves and tolerances.is_rough(traits):
            points = halves = occupied * cuts**grid.ndim
    best = plan.solve(masses, grid, sharpen, problem.pairs, points, halves, goal)
    while wanted is not None and _residual(best) > wanted:
        used = int(best.diagnostics["points"][0])
        asked, points = points, min(tolerances.PLAN_GROWTH * used, most_points)
        if 2 * used > most_points or points <= asked:
            break
        finer = plan.solve(masses, grid, sharpen, problem.pairs, points, points, goal)
        if finer.failed or finer.diagnostics["points"][0] <= used:
            break
        # The finer plan is the better even if its residual is not: the other's was then too low.
        best = finer
    return (
        best
        if best.failed or tol is None or _residual(best) <= tol
        else replace(best, failed=Check.RESIDUAL)
    )
