"""From the inputs to a checked midpoint potential, from coarse grids to fine ones."""

import math
from collections.abc import Callable
from operator import call
from typing import Any

from geonet.arrays.kinds import Array, joined
from geonet.arrays.threads import each
from geonet.grids.levels import halved, prolong
from geonet.routes.flow import Attempt
from geonet.routes.midpoint.checks import Limits, judge
from geonet.routes.midpoint.cropping import Crop
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.energy import distance_and_doubt
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.problem import Problem
from geonet.routes.midpoint.steps import Progress, correct

COARSEST_CELLS = 4096
TABULATED_MEANWHILE = range(2**17, 2**20)
"""A table of these sizes is worth just one thread, so it is made beside the coarse solve."""
SEPARABLE = 4
"""If steps cut the marginals' misfit by less than this factor, it is tried on finer grids too."""

Start = Callable[[Ends, Progress, list[float]], Progress]
"""A network: from the ends, a first potential and the goals for the misfits to a better one."""


def measured(ends: Ends, potential: Array, steps: list[int]) -> Progress:
    pulled = ends.pull_back(potential)
    return Progress(potential, pulled.misfits(), steps, pulled)


def solve(problem: Problem, limits: list[Limits], start: Start | None) -> list[Attempt]:
    """Return one attempt for all the pairs that pass their checks, and one for each that fails."""
    found, _ = solve_coarse_to_fine(problem.ends, limits, start)
    flow = MidpointFlow(problem.masses, problem.crop, problem.ends, found.potential)
    return judge(flow, found, limits, problem.pairs, "network" if start else "steps")


def distances(problem: Problem, limits: list[Limits], start: Start | None) -> list[float]:
    """Return each pair's W2 with no frame drawn, or NaN if its misfit or its doubt is too large."""
    ends, (found, _) = problem.ends, solve_coarse_to_fine(problem.ends, limits, start)
    pulled = found.pulled or ends.pull_back(found.potential)
    values, doubts = distance_and_doubt(ends, problem.crop, found.potential, pulled)
    return [
        value if value and misfit <= limit.misfit and limit.allows_doubt(doubt, value) else math.nan
        for value, doubt, misfit, limit in zip(values, doubts, found.misfits, limits, strict=True)
    ]


def judged_anew(attempt: Attempt, limits: Limits) -> Attempt:
    """Return one pair's attempt with its verdict under other limits."""
    flow = attempt.flow
    assert isinstance(flow, MidpointFlow)
    found = Progress(flow.potential, attempt.diagnostics["misfit"], attempt.steps)
    return judge(flow, found, [limits], attempt.pairs, attempt.route)[0]


def solve_coarse_to_fine(
    ends: Ends, limits: list[Limits], start: Start | None
) -> tuple[Progress, bool]:
    """Return the potential, and whether the marginals alone came close to it for any pair."""
    goals = [limit.goal for limit in limits]
    if ends.grid.cells <= COARSEST_CELLS:
        first = measured(ends, ends.first_potential(), [0] * len(goals))
        found = correct(ends, start(ends, first, goals) if start else first, goals)
        return found, any(
            a <= SEPARABLE * b for a, b in zip(first.misfits, found.misfits, strict=True)
        )
    jobs: list[Callable[[], Any]] = [
        lambda: solve_coarse_to_fine(ends.on(halved(ends.grid)), limits, start)
    ]
    if ends.grid.cells * 2**ends.grid.ndim in TABULATED_MEANWHILE:
        jobs.append(lambda: ends.table)
    coarse, separable = each(call, jobs, ends.densities)[0]
    if not separable and all(
        x > limit.hopeless for x, limit in zip(coarse.misfits, limits, strict=True)
    ):
        return Progress(
            prolong(coarse.potential, ends.grid.shape), coarse.misfits, coarse.steps
        ), False
    found = measured(ends, prolong(coarse.potential, ends.grid.shape), coarse.steps)
    del coarse
    if separable and any(map(float.__gt__, found.misfits, goals, strict=True)):
        found = _or_marginal_start(ends, found)
    if all(x > SEPARABLE * limit.hopeless for x, limit in zip(found.misfits, limits, strict=True)):
        return found, separable
    return correct(ends, found, goals), separable


def _or_marginal_start(ends: Ends, found: Progress) -> Progress:
    """Return each pair's better start. The marginals' is exact where a coarse grid is blurred."""
    other = measured(ends, ends.first_potential(), found.steps)
    chosen = [other if a < b else found for a, b in zip(other.misfits, found.misfits, strict=True)]
    if all(choice is chosen[0] for choice in chosen):
        return chosen[0]
    potential = joined([choice.potential[k : k + 1] for k, choice in enumerate(chosen)])
    return measured(ends, potential, found.steps)


def with_more_steps(attempt: Attempt, limits: Limits, goal: float) -> Attempt:
    """Go on with one pair to a tighter ``goal``."""
    flow = attempt.flow
    assert isinstance(flow, MidpointFlow)
    start = _or_marginal_start(flow.ends, measured(flow.ends, flow.potential, attempt.steps))
    return _judged_again(attempt, flow.crop, flow.ends, correct(flow.ends, start, [goal]), limits)


def on_finer_grid(attempt: Attempt, limits: Limits) -> Attempt:
    """Solve one pair again with every cell halved."""
    flow = attempt.flow
    assert isinstance(flow, MidpointFlow)
    crop = flow.crop.doubled()
    ends = flow.ends.doubled()
    start = measured(ends, prolong(flow.potential, crop.shape), attempt.steps)
    found = correct(ends, _or_marginal_start(ends, start), [limits.goal])
    return _judged_again(attempt, crop, ends, found, limits)


def _judged_again(
    attempt: Attempt, crop: Crop, ends: Ends, found: Progress, limits: Limits
) -> Attempt:
    assert isinstance(attempt.flow, MidpointFlow)
    flow = MidpointFlow(attempt.flow.masses, crop, ends, found.potential)
    return judge(flow, found, [limits], attempt.pairs, attempt.route)[0]
