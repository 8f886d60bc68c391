"""The way to a checked answer: the quickest route that can work, and a surer one if it fails."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.formulas import Field, Sums, Vector
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host
from geonet.arrays.threads import CORES
from geonet.grid import Grid
from geonet.networks.lagrangian.network import LagrangianNetwork
from geonet.routes.flow import Attempt
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.problem import Problem, cropped_problems
from geonet.routes.quantile import QuantileFlow
from geonet.routes.still import StillFlow
from geonet.solve import tolerances
from geonet.solve.audit import Audited
from geonet.solve.networks import Networks
from geonet.solve.retries import after_midpoint, by_plan

if TYPE_CHECKING:
    from geonet.networks.operator import Operator

CPU_CHUNK_CELLS, GPU_CHUNK_CELLS = 2**14, 2**21
"""A batch is solved in chunks of about this many cells; on a CPU they then stay in cache."""


def solve(masses: Array, grid: Grid, tol: float | None, networks: Networks) -> list[Attempt]:
    """Return the geodesics of ``masses``, ``(batch, 2, *shape)`` in float64.

    An attempt has failed only if every route did.
    """
    attempts = []
    moving = [k for k, size in enumerate(differences(masses)) if size > tolerances.EQUAL]
    if len(moving) < len(masses):
        equal = [k for k in range(len(masses)) if k not in moving]
        still = StillFlow(masses[equal], networks.resample)
        attempts.append(Attempt(still, equal, "still", [0] * len(equal)))
    if len(grid.shape) == 1:
        for k in moving:
            flow = QuantileFlow(masses[k : k + 1], grid.spacing[0])
            attempts.append(Attempt(flow, [k], "quantile", [0]))
    elif moving:
        for problem in cropped_problems(masses if not attempts else masses[moving], grid, moving):
            for part in networks.as_read(problem):
                attempts += _solve_problem(part, tol, networks.start_for(part))
    return attempts


def pairs_at_once(masses: Array, grid: Grid, pairs: int) -> int:
    """Return how many of so many ``pairs`` to solve in one batch."""
    if type(masses) is not np.ndarray:
        return max(1, GPU_CHUNK_CELLS // grid.cells)
    return max(1, min(CPU_CHUNK_CELLS // grid.cells, -(-pairs // CORES)))


def differences(masses: Array) -> list[float]:
    """Return the L1 distance within each pair of ``(batch, 2, *shape)``."""
    lines = masses.reshape(len(masses), 2, -1)
    return to_host(_difference((len(lines), lines.shape[2]), lines))[:, 0].tolist()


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
    limits = [tolerances.midpoint_limits(problem, k, tol) for k in range(len(problem.pairs))]
    for attempt in midpoint.solve(problem, limits, start):
        if attempt.failed:
            attempt = after_midpoint(
                attempt, problem.of([problem.pairs.index(attempt.pairs[0])]), tol
            )
        attempts.append(attempt)
    return attempts


def predict(
    masses: Array, grid: Grid, network: LagrangianNetwork | Operator, networks: Networks
) -> list[Attempt]:
    """Return the geodesics of one pass of a network, unchecked."""
    pairs = list(range(len(masses)))
    if not isinstance(network, LagrangianNetwork):
        flow: Any = Audited(network.plain_flow(masses, grid), masses, grid, solve)
        return [Attempt(flow, pairs, "operator", [0] * len(pairs))]
    return [
        network.predict(
            part, [tolerances.midpoint_limits(part, k).goal for k in range(len(part.pairs))]
        )
        for problem in cropped_problems(masses, grid, pairs)
        for part in networks.as_read(problem)
    ]
