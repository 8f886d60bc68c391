"""When an answer is good enough: limits that follow how well the grid resolves the inputs."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Standard:
    """L1 fractions for one pair."""

    goal: float
    """The misfit at which the grid, and no longer the solver, limits the accuracy."""
    misfit: float
    """The largest misfit to accept from steps that stall before the goal."""
    gap: float
    """The largest gap to accept between the source's and the target's version of a frame."""


def standards(masses: Tensor, tol: float | None) -> list[Standard]:
    """Return each pair's standard. ``masses`` is ``(batch, 2, *shape)``.

    The grid's own error grows with the roughness: the L1 norm of the inputs' second differences.
    """
    bends = sum(masses.diff(2, k).abs_().flatten(1).sum(1) for k in range(2, masses.ndim))
    assert isinstance(bends, Tensor)
    changes = masses.diff(1, 1).abs_().flatten(1).sum(1)
    result = []
    for bend, change in zip(bends.tolist(), changes.tolist(), strict=True):
        roughness = bend / 2
        # Nearly equal inputs need a misfit that is small beside their difference.
        goal = max(min(max(0.05 * roughness, 1e-4), 0.015, 0.05 * change), 2e-5)
        misfit = min(0.002 + 0.08 * roughness, 0.04, goal + 0.1 * change)
        gap = min(0.02 + 0.25 * roughness, 0.15)
        if tol is not None:
            goal, gap = min(0.7 * tol, max(goal, 0.02 * change)), min(tol, max(gap, 0.05))
            misfit = max(misfit, goal)
        result.append(Standard(goal, misfit, gap))
    return result
