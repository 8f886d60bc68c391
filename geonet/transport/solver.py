"""The way to a checked answer: steps from coarse to fine, and the entropic solver behind them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.calculus import potential_dtype
from geonet.transport.energy import Energy
from geonet.transport.flow import Flow
from geonet.transport.levels import halved, prolong, regridded
from geonet.transport.midpoint import MidpointFlow
from geonet.transport.monotone import marginal_potential
from geonet.transport.quantile import QuantileFlow
from geonet.transport.standards import Standard, standards
from geonet.transport.steps import Correction, correct
from geonet.transport.still import StillFlow
from geonet.transport.warp import Ends, PullBack

ROUNDING = 1e-14
"""Inputs this close in L1 differ only by the rounding of their normalisation."""
COARSEST_CELLS = 4096
FLOORS = (0.05, 0.8)
"""The floor under the mobility: a bold one, then a cautious one for pairs that stall."""
HOPELESS_MISFIT = 0.1
REFINED_CELLS = 2**20
"""A ``tol`` that the input's grid cannot meet is tried on finer grids, up to this size."""
ENTROPIC_RESIDUAL = 0.01
SUSPECT_GAP, GAP_NEAR_ENDS = 0.08, 0.25
"""An answer with a wider gap than the first must also keep within the second near both ends."""
DOUBT, DOUBT_PER_DISTANCE = 0.1, 0.01
"""How far the distance and the mean velocity may be out: in cells, plus a share of W2."""

Start = Callable[[Ends, list[float]], tuple[Tensor, PullBack | None]]
"""From the ends and the goals for their misfits to a first potential and perhaps its pull-back."""


@dataclass(frozen=True)
class Answer:
    """Geodesics of consecutive pairs, with each pair's count of classical steps."""

    flow: Flow
    steps: list[int]
    route: str
    converged: bool = True


def marginal_start(ends: Ends, goals: list[float]) -> tuple[Tensor, None]:
    return marginal_potential(ends.masses, ends.grid).to(potential_dtype(ends.grid)), None


def solve(masses: Tensor, grid: Grid, tol: float | None, start: Start) -> list[Answer]:
    """Return the geodesics of ``masses``, ``(batch, 2, *shape)`` in float64, in order."""
    equal = (masses.diff(1, 1).abs_().flatten(1).sum(1) <= ROUNDING).tolist()
    if all(equal):
        return [Answer(StillFlow(masses), [0] * len(masses), "still")]
    if any(equal):
        return [answer for pair in masses.split(1) for answer in solve(pair, grid, tol, start)]
    if grid.ndim == 1:
        return [Answer(QuantileFlow(masses, grid), [0] * len(masses), "quantile")]
    limits, ends = standards(masses, tol), Ends(masses, grid)
    found = _descend(ends, limits, start)
    route = "steps" if start is marginal_start else "network"
    flow = MidpointFlow(ends, found.potential, masses)
    passed = _passes(flow, found, limits)
    if all(passed):
        return [Answer(flow, found.steps, route)]
    answers = []
    for k, limit in enumerate(limits):
        pair = masses[k : k + 1]
        if len(masses) > 1:
            flow = MidpointFlow(Ends(pair, grid), found.potential[k : k + 1], pair)
        steps = found.steps[k]
        if passed[k]:
            answers.append(Answer(flow, [steps], route))
        else:
            answer = _rescue(flow, found.misfits[k], limit, tol, route)
            answers.append(replace(answer, steps=[steps + answer.steps[0]]))
    return answers


def _descend(ends: Ends, limits: list[Standard], start: Start) -> Correction:
    """Solve on the coarsest grid, then on each finer one from the last one's answer."""
    if ends.grid.cells <= COARSEST_CELLS:
        return _settle(ends, limits, *start(ends, [limit.goal for limit in limits]))
    coarse = _descend(regridded(ends, halved(ends.grid)), limits, start)
    potential = prolong(coarse.potential, ends.grid)
    if min(coarse.misfits) > HOPELESS_MISFIT:
        return replace(coarse, potential=potential)
    return _after(coarse, _settle(ends, limits, potential, None))


def _settle(
    ends: Ends, limits: list[Standard], potential: Tensor, pulled: PullBack | None
) -> Correction:
    goals = [limit.goal for limit in limits]
    bold = correct(ends, potential, goals, FLOORS[0], pulled)
    if all(misfit <= 1.5 * goal for misfit, goal in zip(bold.misfits, goals, strict=True)):
        return bold
    return _after(bold, correct(ends, bold.potential, [1.5 * goal for goal in goals], FLOORS[1]))


def _after(first: Correction, second: Correction) -> Correction:
    return replace(second, steps=[a + b for a, b in zip(first.steps, second.steps, strict=True)])


def _passes(flow: MidpointFlow, found: Correction, limits: list[Standard]) -> list[bool]:
    fitting = [misfit <= limit.misfit for misfit, limit in zip(found.misfits, limits, strict=True)]
    if not any(fitting):
        return fitting
    energy = Energy(flow.ends, flow.potential)
    doubts = torch.sub(energy.doubt(), energy.distance, alpha=DOUBT_PER_DISTANCE).tolist()
    del energy  # Drawing needs the memory.
    gaps = flow.residual().tolist()
    checks = zip(fitting, doubts, gaps, limits, strict=True)
    passed = [fits and doubt <= DOUBT and gap <= limit.gap for fits, doubt, gap, limit in checks]
    if suspects := [k for k, gap in enumerate(gaps) if passed[k] and gap > SUSPECT_GAP]:
        near_ends = flow.gap_near_ends().tolist()
        for k in suspects:
            passed[k] = near_ends[k] <= GAP_NEAR_ENDS
    return passed


def _rescue(
    flow: MidpointFlow, misfit: float, limit: Standard, tol: float | None, route: str
) -> Answer:
    """Answer for one pair that failed its check."""
    steps, usual = 0, standards(flow.masses, None)[0]
    if misfit <= usual.misfit and flow.residual() <= usual.gap:
        flow, found = _polish(flow, limit)
        steps += found.steps[0]
        if tol is not None:
            flow, more = _refine(flow, limit)
            steps += more
        if _passes(flow, found, [limit])[0]:
            return Answer(flow, [steps], route)

    from geonet.transport.entropic.flow import EntropicFlow  # Numba is slow to import.

    entropic = EntropicFlow(flow.masses, flow.grid, tol)
    steps += entropic.steps
    if entropic.residual() <= (tol or ENTROPIC_RESIDUAL):
        return Answer(entropic, [steps], "entropic")
    if flow.residual() < entropic.residual():
        return Answer(flow, [steps], route, converged=False)
    return Answer(entropic, [steps], "entropic", converged=False)


def _polish(flow: MidpointFlow, limit: Standard) -> tuple[MidpointFlow, Correction]:
    """Go on to a tighter goal, from the marginals' start if that is nearer, as for a shift."""
    ends, start = flow.ends, marginal_start(flow.ends, [])[0]
    if not Energy(ends, start).doubt() < Energy(ends, flow.potential).doubt():
        start = flow.potential
    found = _settle(ends, [replace(limit, goal=limit.goal / 5)], start, None)
    return MidpointFlow(ends, found.potential, flow.masses), found


def _refine(flow: MidpointFlow, limit: Standard) -> tuple[MidpointFlow, int]:
    """Solve on ever finer grids, while that narrows the gap and could still close it in time."""
    steps, given = 0, Ends(flow.masses, flow.grid)
    while (gap := flow.residual().item()) > limit.gap:
        grid = flow.grid.with_shape(tuple(2 * n for n in flow.ends.grid.shape))
        if grid.cells > REFINED_CELLS or gap * grid.cells > 100 * limit.gap * REFINED_CELLS:
            break
        ends = regridded(given, grid)
        found = _settle(ends, [limit], prolong(flow.potential, grid), None)
        finer = MidpointFlow(ends, found.potential, flow.masses)
        steps += found.steps[0]
        if not torch.all(finer.residual() < 0.8 * gap):
            break
        flow = finer
    return flow, steps
