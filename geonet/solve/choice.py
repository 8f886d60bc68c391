"""The way to a checked answer: the quickest route first, and a surer one for what fails."""

from dataclasses import replace
from functools import partial

from geonet.arrays.formulas import Field, Sums, Vector
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host
from geonet.grid import Grid
from geonet.routes.flow import Attempt
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.ends import densities_of
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.quantile import QuantileFlow
from geonet.routes.still import StillFlow
from geonet.solve import tolerances
from geonet.solve.tolerances import midpoint_limits


def solve(
    masses: Array, grid: Grid, tol: float | None, start: midpoint.Start | None
) -> list[Attempt]:
    """Return the geodesics of ``masses``, ``(batch, 2, *shape)`` in float64.

    ``start`` is a network's, if one is to be used. An attempt has failed only if every route did.
    """
    sums = _difference((len(masses), grid.cells), masses.reshape(len(masses), 2, -1))
    differences = to_host(sums)[:, 0].tolist()
    moving = [k for k, difference in enumerate(differences) if difference > tolerances.EQUAL]
    if len(moving) == len(masses):
        return _solve_unequal(masses, grid, tol, start)
    equal = [k for k in range(len(masses)) if k not in moving]
    attempts = _solve_unequal(masses[moving], grid, tol, start) if moving else []
    attempts = [replace(each, pairs=[moving[k] for k in each.pairs]) for each in attempts]
    return [*attempts, Attempt(StillFlow(masses[equal]), equal, "still", [0] * len(equal))]


@kernel
def _difference(cell: Vector, masses: Field) -> Sums:
    return Sums([abs(masses(1) - masses(0))])


def _solve_unequal(
    masses: Array, grid: Grid, tol: float | None, start: midpoint.Start | None
) -> list[Attempt]:
    if len(grid.shape) == 1:
        flows = [QuantileFlow(masses[k : k + 1], grid.spacing[0]) for k in range(len(masses))]
        return [Attempt(flow, [k], "quantile", [0]) for k, flow in enumerate(flows)]
    standard = midpoint_limits if tol is None else partial(midpoint_limits, tol=tol)
    attempts = midpoint.solve(masses, grid, standard, start)
    return [_retry(attempt, grid, tol) if attempt.failed else attempt for attempt in attempts]


def _retry(attempt: Attempt, grid: Grid, tol: float | None) -> Attempt:
    """Answer for one pair that failed a check of the midpoint route."""
    flow = attempt.flow
    assert isinstance(flow, MidpointFlow)
    (traits,) = densities_of(flow.crop.cut(flow.masses))[1]
    usual, limits = midpoint_limits(*traits), midpoint_limits(*traits, tol)
    if attempt.diagnostics["misfit"][0] <= usual.misfit and flow.residual()[0] <= usual.gap:
        attempt = midpoint.with_more_steps(attempt, limits, tolerances.RETRY_GOAL * limits.goal)
        while tol is not None and attempt.failed:
            gap, cells = attempt.flow.residual()[0], attempt.flow.crop.grid.cells * 2**grid.ndim
            if (
                cells > tolerances.MOST_REFINED_CELLS
                or gap * cells > 100 * tol * tolerances.MOST_REFINED_CELLS
            ):
                break
            finer = midpoint.on_finer_grid(attempt, limits)
            if not finer.flow.residual()[0] < tolerances.REFINEMENT_GAIN * gap:
                break
            attempt = finer
        if not attempt.failed:
            return attempt

    from geonet.routes.plan.flow import EntropicFlow

    plan = EntropicFlow(flow.masses, grid, tol)
    failed = None if plan.residual()[0] <= (tol or tolerances.PLAN_RESIDUAL) else "misfit"
    if failed and attempt.flow.residual()[0] < plan.residual()[0]:
        return attempt
    return Attempt(plan, attempt.pairs, "entropic", [attempt.steps[0] + plan.steps], {}, failed)
