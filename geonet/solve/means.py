"""The way to a checked barycenter: a geodesic's frame, quantiles, potentials or plans."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from geonet.arrays.kinds import Array, joined, to_host
from geonet.grid import Grid
from geonet.memory import require_means_memory
from geonet.routes.flow import Attempt, Mean, Shape
from geonet.routes.midpoint.mean import MidpointMean, mean_problem
from geonet.routes.midpoint.problem import Problem
from geonet.routes.quantile import QuantileMean
from geonet.solve import tolerances
from geonet.solve.choice import solve
from geonet.solve.networks import Networks


@dataclass(frozen=True)
class FrameMean:
    """The barycenter of two inputs, which is their geodesic's frame at ``t``."""

    attempt: Attempt
    t: float

    @property
    def route(self) -> str:
        return self.attempt.route

    @property
    def residual(self) -> float:
        return float(self.attempt.flow.residual()[0])

    def density(self, shape: Shape) -> Array:
        return self.attempt.flow.frames((self.t,), shape)[0, 0]


def solve_mean(
    masses: Array, weights: np.ndarray, grid: Grid, tol: float | None, networks: Networks
) -> tuple[Mean, bool]:
    """Return the barycenter of ``(inputs, *shape)``, and whether it passed its checks."""
    places, weights = _distinct(masses, weights)
    if len(places) <= 2:
        first, last = min(places), max(places)
        (attempt,) = solve(masses[[first, last]][None], grid, tol, networks)
        return FrameMean(attempt, weights[places.index(last)]), not attempt.failed
    require_means_memory(len(places), grid.shape)
    masses = joined([masses[k : k + 1] for k in places])
    if grid.ndim == 1:
        return QuantileMean(to_host(masses), weights), True
    problem = mean_problem(masses, weights, grid)
    if sharpen := networks.reader(problem.traits, grid.shape):
        problem = problem.read_by(sharpen)
    smooth = _by_midpoint(problem, tol)
    wanted = tol or math.inf
    enough = tol or tolerances.midpoint_error(problem, 0, refined=True)
    if smooth and smooth.residual <= max(enough, tolerances.LEAST_PLAN_ERROR):
        return smooth, smooth.residual <= wanted
    rough, settled = _by_plans(problem, weights, tol)
    if smooth and not (settled and rough.residual < smooth.residual):
        return smooth, smooth.residual <= wanted
    return rough, settled and rough.residual <= wanted


def _distinct(masses: Array, weights: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Return the places and total weights of the different inputs that have weight.

    Their order depends on their contents alone, so the caller's order cannot change the answer.
    """
    groups: dict[bytes, list[int]] = {}
    for place in np.flatnonzero(weights).tolist():
        cells = np.ascontiguousarray(to_host(masses[place]))
        groups.setdefault(hashlib.sha256(cells.data).digest(), []).append(place)
    ordered = [groups[digest] for digest in sorted(groups)]
    return [group[0] for group in ordered], np.array([math.fsum(weights[x]) for x in ordered])


def _by_midpoint(problem: Problem, tol: float | None) -> MidpointMean | None:
    """Return the best answer that passes its checks, on the inputs' grid or a finer one."""
    if (
        tolerances.is_rough(problem.traits[0])
        and problem.traits[0].roughness > tolerances.ROUGH_MEAN
    ):
        return None
    limits, grid = tolerances.mean_limits(problem, tol), problem.crop.grid
    wanted = tol or tolerances.mean_error(problem, refined=False)
    most_cells = tolerances.MOST_REFINED_CELLS if tol else tolerances.MOST_DEFAULT_CELLS
    growth = min(most_cells, tolerances.MOST_MEAN_CELLS // problem.masses.shape[1]) // grid.cells
    mean, best = MidpointMean.solve(problem, limits), None
    while True:
        if mean.misfit <= limits.misfit and mean.gap <= limits.gap:
            best = mean
        growth >>= grid.ndim
        if (best and best.residual <= wanted) or not (growth and mean.misfit <= limits.hopeless):
            return best
        coarse, mean = mean, mean.on_finer_grid(limits)
        wanted = tol or tolerances.mean_error(problem, refined=True)
        if not mean.residual < tolerances.REFINEMENT_GAIN * coarse.residual:
            return best


def _by_plans(problem: Problem, weights: np.ndarray, tol: float | None) -> tuple[Mean, bool]:
    """Return the plans' answer, with more sub-cells while a ``tol`` calls for them."""
    from geonet.routes.plan.mean import PlanMean  # Smooth inputs need none of its loops.

    (masses,), (traits,) = to_host(problem.masses), problem.traits
    goal = tolerances.mean_goal(traits.difference, tol)

    def solved(points: int, halves: int) -> PlanMean:
        options = (points, halves), goal, traits.difference <= tolerances.UNLIKE
        return PlanMean(masses, weights, problem.crop.whole, problem.ends.sharpen, *options)

    best = solved(tolerances.plan_points(problem, masses), tolerances.PLAN_POINTS_FOR_HALVES)
    while tol and best.residual > tol and 2 * best.points <= tolerances.MOST_POINTS:
        points = min(tolerances.PLAN_GROWTH * best.points, tolerances.MOST_POINTS)
        finer = solved(points, points)
        if not (finer.settled and finer.residual < tolerances.REFINEMENT_GAIN * best.residual):
            break
        best = finer
    return best, best.settled
