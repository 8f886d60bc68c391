"""The way to a checked answer: the quickest route that can work, and a surer one if it fails."""

from typing import TYPE_CHECKING, Any

from geonet.arrays.formulas import Field, Sums, Vector
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host
from geonet.grid import Grid
from geonet.networks.lagrangian.network import LagrangianNetwork
from geonet.routes.flow import Attempt
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.problem import Problem, cropped_problems
from geonet.routes.quantile import QuantileFlow
from geonet.routes.still import StillFlow
from geonet.solve import tolerances
from geonet.solve.audit import Audited
from geonet.solve.retries import after_midpoint, by_plan

if TYPE_CHECKING:
    from geonet.networks.operator import Operator


def solve(
    masses: Array, grid: Grid, tol: float | None, start: midpoint.Start | None
) -> list[Attempt]:
    """Return the geodesics of ``masses``, ``(batch, 2, *shape)`` in float64.

    ``start`` is a network's, if one is to be used. An attempt has failed only if every route did.
    """
    sums = _difference((len(masses), grid.cells), masses.reshape(len(masses), 2, -1))
    differences, attempts = to_host(sums)[:, 0].tolist(), []
    moving = [k for k, difference in enumerate(differences) if difference > tolerances.EQUAL]
    if len(moving) < len(masses):
        equal = [k for k in range(len(masses)) if k not in moving]
        attempts.append(Attempt(StillFlow(masses[equal]), equal, "still", [0] * len(equal)))
    if len(grid.shape) == 1:
        for k in moving:
            flow = QuantileFlow(masses[k : k + 1], grid.spacing[0], differences[k])
            attempts.append(Attempt(flow, [k], "quantile", [0]))
    elif moving:
        for problem in cropped_problems(masses if not attempts else masses[moving], grid, moving):
            attempts += _solve_problem(problem, tol, start)
    return attempts


@kernel
def _difference(cell: Vector, masses: Field) -> Sums:
    return Sums([abs(masses(1) - masses(0))])


def _solve_problem(
    problem: Problem, tol: float | None, start: midpoint.Start | None
) -> list[Attempt]:
    rough = [k for k, traits in enumerate(problem.traits) if tolerances.is_rough(traits)]
    attempts = [by_plan(problem.of([k]), tol) for k in rough]
    if len(rough) == len(problem.pairs):
        return attempts
    if rough:
        problem = problem.of([k for k in range(len(problem.pairs)) if k not in rough])
    limits = [tolerances.midpoint_limits(traits, tol) for traits in problem.traits]
    for attempt in midpoint.solve(problem, limits, start):
        if tol is None and not attempt.failed:
            attempts.append(attempt)
            continue
        for single in midpoint.split(attempt):
            own = problem.of([problem.pairs.index(single.pairs[0])])
            attempts.append(after_midpoint(single, own, tol))
    return attempts


def predict(masses: Array, grid: Grid, network: "LagrangianNetwork | Operator") -> list[Attempt]:
    """Return the geodesics of one pass of a network, unchecked."""
    pairs = list(range(len(masses)))
    if not isinstance(network, LagrangianNetwork):
        flow: Any = Audited(network.plain_flow(masses, grid), masses, grid, solve)
        return [Attempt(flow, pairs, "operator", [0] * len(pairs))]
    return [
        network.predict(problem, [tolerances.midpoint_limits(x).goal for x in problem.traits])
        for problem in cropped_problems(masses, grid, pairs)
    ]
