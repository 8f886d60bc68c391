"""Classical steps on the midpoint potential.

The residual r = m1 - m0 linearises to -div(rho grad du) = r, with rho the mobility. A step applies
an approximate inverse, P(-div(grad P r / (rho + floor))) with P the Poisson solve, and Anderson's
method mixes the steps.
"""

import math
from dataclasses import dataclass

import numpy as np

from geonet.arrays.formulas import Field, Numbers, Value, Vector
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, joined
from geonet.grids.differences import beside_face, convergence, face_gradient
from geonet.grids.poisson import solve_poisson
from geonet.routes.midpoint.anderson import Anderson
from geonet.routes.midpoint.ends import Ends, PullBack

BOLD_FLOOR, CAUTIOUS_FLOOR = 0.05, 0.8
"""The floor under the mobility at first, and for pairs that stall."""
FLOOR_PER_MISFIT = 1.5
"""The further the start is from the answer, the less a step trusts the nearly empty cells."""
DAMPING = 0.9
MOST_STEPS = 60
PATIENCE, PROGRESS = 6, 0.8
"""A pair has stalled once PATIENCE steps have not cut its misfit to PROGRESS times what it was."""
NEAR_ENOUGH = 1.5
"""A pair that stalls within this factor of its goal is not tried again."""


@dataclass(frozen=True, slots=True)
class Progress:
    """A batch's potential ``(batch, 1, *shape)``, with each pair's misfit and count of steps."""

    potential: Array
    misfits: list[float]
    steps: list[int]
    pulled: PullBack | None = None
    """The potential's pull-back, if it is at hand."""


class Best:
    """Each pair's best potential so far, so that its answer does not depend on its batch."""

    def __init__(self, goals: list[float]) -> None:
        self.goals, self.misfits = goals, [math.inf] * len(goals)
        self._batches: dict[int, Array] = {}

    def offer(self, potential: Array, pulled: PullBack, pairs: list[int]) -> list[float]:
        """Keep the potentials of those ``pairs`` that improve, and return every misfit."""
        misfits, self._latest = pulled.misfits(), (potential, pulled)
        for k in pairs:
            self._batches.setdefault(k, potential)
            if misfits[k] < self.misfits[k]:
                self._batches[k], self.misfits[k] = potential, misfits[k]
        return misfits

    def short(self) -> list[int]:
        """Return the pairs that have not met their goal."""
        return [k for k, goal in enumerate(self.goals) if self.misfits[k] > goal]

    def progress(self, steps: list[int]) -> Progress:
        potential, pulled = self._latest
        if all([batch is potential for batch in self._batches.values()]):  # noqa: C419
            return Progress(potential, self.misfits, steps, pulled)
        parts = [batch[k : k + 1] for k, batch in self._batches.items()]
        return Progress(joined(parts), self.misfits, steps)


def correct(ends: Ends, start: Progress, goals: list[float]) -> Progress:
    """Step until each pair meets its goal for the misfit, or stalls twice."""
    if start.pulled and all(map(float.__le__, start.misfits, goals, strict=True)):
        return start
    bold = _step_until_stalled(ends, start, goals, BOLD_FLOOR)
    goals = [NEAR_ENOUGH * goal for goal in goals]
    if all(map(float.__le__, bold.misfits, goals, strict=True)):
        return bold
    return _step_until_stalled(ends, bold, goals, CAUTIOUS_FLOOR)


def _step_until_stalled(ends: Ends, start: Progress, goals: list[float], floor: float) -> Progress:
    potential, pulled, count = start.potential, start.pulled, len(goals)
    best, marks, mixing = Best(goals), [math.inf] * count, Anderson(potential.shape)
    deadlines, steps, active = [PATIENCE] * count, list(start.steps), list(range(count))
    for step in range(MOST_STEPS + 1):
        pulled = pulled or ends.pull_back(potential)
        misfits = best.offer(potential, pulled, active)
        for k in active:
            steps[k] = start.steps[k] + step
            if misfits[k] < PROGRESS * marks[k]:
                marks[k], deadlines[k] = misfits[k], step + PATIENCE
        active = [k for k in best.short() if step < deadlines[k]]
        if not active or step == MOST_STEPS:
            break
        if step == 0:
            floors = np.array([[floor + FLOOR_PER_MISFIT * min(1, x)] for x in misfits], np.float32)
        pressure = solve_poisson(pulled.residual, ends.grid)
        source = _flux_convergence(ends.shape, pressure, pulled.mobility, floors, ends.rates)
        change = ends.admitted(solve_poisson(source, ends.grid))
        potential, pulled = mixing.advanced(potential, change), None
    return best.progress(steps)


def face_mobility(mobility: Field, ndim: int, axis: int, upper: bool = True) -> Value:
    below, above = beside_face(mobility, axis, ndim, axis, upper)
    return (below + above) * 0.5


@kernel
def _flux_convergence(
    cell: Vector, pressure: Field, mobility: Field, floor: Numbers, rates: Numbers
) -> Vector:
    ndim = len(cell)

    def flux(axis: int, upper: bool) -> Value:
        density = 0.5 * face_mobility(mobility, ndim, axis, upper) + floor[0]
        return face_gradient(pressure, rates, ndim, axis, upper) / density

    return [DAMPING * convergence(flux, rates, ndim)]
