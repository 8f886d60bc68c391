"""Classical steps on the midpoint potential.

The residual r = m1 - m0 linearises to -div(rho grad du) = r, with rho the mobility. A step applies
an approximate inverse, P(-div(grad P r / (rho + floor))) with P the Poisson solve, and Anderson's
method mixes the steps.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from geonet.transport.calculus import calculus
from geonet.transport.warp import Ends, PullBack

FLOOR_PER_MISFIT = 1.5
"""The further the start is from the answer, the less a step trusts the nearly empty cells."""
DAMPING = 0.9
MEMORY = 5
BUDGET = 60
PATIENCE, PROGRESS = 6, 0.8
"""A pair has stalled once PATIENCE steps have not cut its misfit to PROGRESS times what it was."""


@dataclass(frozen=True)
class Correction:
    """For each pair: the best potential ``(1, *shape)``, its misfit, and the steps taken."""

    potential: Tensor
    misfits: list[float]
    steps: list[int]


class Best:
    """Each pair's best potential so far, so that its answer does not depend on its batch."""

    def __init__(self, goals: list[float]) -> None:
        self.goals, self.misfits = goals, [math.inf] * len(goals)
        self._batches: dict[int, Tensor] = {}

    def offer(self, potential: Tensor, misfits: list[float], pairs: list[int]) -> None:
        for k in pairs:
            self._batches.setdefault(k, potential)
            if misfits[k] < self.misfits[k]:
                self._batches[k], self.misfits[k] = potential, misfits[k]

    def short(self) -> list[int]:
        """Return the pairs that have not met their goal."""
        return [k for k, goal in enumerate(self.goals) if self.misfits[k] > goal]

    def potential(self) -> Tensor:
        if all(batch is self._batches[0] for batch in self._batches.values()):
            return self._batches[0]
        return torch.stack([batch[k] for k, batch in self._batches.items()])


class Anderson:
    """Turns fixed-point steps ``(batch, 1, cells)`` into moves that use the last few of them."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, step: Tensor) -> Tensor:
        if self.count == 0:
            self.changes, self.moves = step.new_zeros(2, len(step), MEMORY, step.shape[-1]).unbind()
            move = step
        else:
            slot = (self.count - 1) % MEMORY
            change = torch.sub(step, self.step, out=self.changes.narrow(1, slot, 1))
            torch.add(self.move, change, out=self.moves.narrow(1, slot, 1))
            transposed = self.changes.mT
            gram = torch.bmm(self.changes, transposed)
            gram.diagonal(0, 1, 2).mul_(1.0001).add_(1e-20)
            weights, _ = torch.linalg.solve_ex(gram, torch.bmm(step, transposed), left=False)
            move = torch.baddbmm(step, weights.nan_to_num_(0, 0, 0), self.moves, alpha=-1)
        self.step: Tensor = step
        self.move: Tensor = move
        self.count += 1
        return move


def correct(
    ends: Ends, potential: Tensor, goals: list[float], floor: float, pulled: PullBack | None = None
) -> Correction:
    """Step until each pair meets its goal for the misfit, or stalls.

    ``pulled`` is the pull-back of ``potential``, if the caller has it already.
    """
    operators, count = calculus(ends.grid, ends.device), len(goals)
    poisson, mix = operators.cosines.solve_poisson, Anderson()
    best, marks = Best(goals), [math.inf] * count
    deadlines, steps, active = [PATIENCE] * count, [0] * count, list(range(count))
    for step in range(BUDGET + 1):
        pulled = pulled or ends.pull_back(ends.jet(potential))
        now = pulled.misfit.tolist()
        best.offer(potential, now, active)
        for k in active:
            steps[k] = step
            if now[k] < PROGRESS * marks[k]:
                marks[k], deadlines[k] = now[k], step + PATIENCE
        active = [k for k in best.short() if step < deadlines[k]]
        if not active or step == BUDGET:
            break
        if step == 0:
            floors = [(floor + FLOOR_PER_MISFIT * min(misfit, 1)) / DAMPING for misfit in now]
            offsets = pulled.residual.new_tensor(floors).view(-1, *(1,) * (potential.ndim - 1))
        mobility = torch.add(offsets, operators.to_faces(pulled.mobility()), alpha=0.5 / DAMPING)
        flux = operators.gradient(poisson(pulled.residual)).div_(mobility)
        change, pulled = poisson(operators.convergence(flux)), None
        potential = potential + mix(change.flatten(2)).view_as(change)
    return Correction(best.potential(), best.misfits, steps)
