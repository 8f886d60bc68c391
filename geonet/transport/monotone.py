"""Exact transport on a line: the monotone coupling of two piecewise constant densities."""

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.spline import resample

FLOOR = 1e-11
"""Mass spread over the line so that empty stretches move as little as they can."""


def couple(masses: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the corners ``(level, x0, x1)`` of the curve q -> (F0^-1(q), F1^-1(q)).

    ``masses`` is ``(batch, 2, cells)`` in float64. Each result is ``(batch, 2 * cells + 2)`` and
    never decreases; positions count cells from the lower wall.
    """
    cells = masses.shape[-1]
    sums = torch.nn.functional.pad(masses + FLOOR / cells, (1, 0)).cumsum(-1)
    sums = sums / sums[..., -1:]
    levels, order = sums.flatten(1).sort(stable=True)
    of_target = order > cells
    passed = torch.stack([~of_target, of_target], 1).cumsum(-1)
    cell = passed.sub_(1).clamp_(0, cells - 1)
    inside = (levels.unsqueeze(1) - sums.gather(-1, cell)) / sums.diff().gather(-1, cell)
    start, end = inside.nan_to_num_(1.0).add_(cell).unbind(1)
    return levels, start, end


def interpolate(knots: Tensor, values: Tensor, points: Tensor) -> Tensor:
    """Return the broken line through ``(knots, values)`` at ``points``, along the last axis."""
    upper = torch.searchsorted(knots, points).clamp_(1, knots.shape[-1] - 1)
    lower = upper - 1
    left = knots.gather(-1, lower)
    share = ((points - left) / (knots.gather(-1, upper) - left)).nan_to_num_(0.0).clamp_(0, 1)
    return torch.lerp(values.gather(-1, lower), values.gather(-1, upper), share)


def _line_potentials(marginals: Tensor, fineness: int) -> Tensor:
    """Return the midpoint potential at the cell centres for unit cells, ``(batch, cells)``."""
    batch, _, cells = marginals.shape
    _, start, end = couple(resample(marginals, (cells * fineness,)))
    faces = torch.arange(0, 2 * fineness * cells, 2 * fineness, dtype=end.dtype, device=end.device)
    return interpolate(start + end, end - start, faces.repeat(batch, 1)).cumsum(-1).div_(fineness)


def marginal_potential(masses: Tensor, grid: Grid, fineness: int = 1) -> Tensor:
    """Return the sum over axes of the exact midpoint potential between the marginals.

    ``masses`` is ``(batch, 2, *shape)`` with two or three axes; the result ``(batch, 1, *shape)``.
    """
    axes = range(2, 2 + grid.ndim)
    marginals = [masses.sum([j for j in axes if j != k]) for k in axes]
    if len(set(grid.shape)) == 1:
        lines = _line_potentials(torch.cat(marginals).double(), fineness).chunk(grid.ndim)
    else:
        lines = tuple(_line_potentials(marginal.double(), fineness) for marginal in marginals)
    views = [
        line.view(len(line), 1, *(-1 if j == k else 1 for j in axes))
        for k, line in zip(axes, lines, strict=True)
    ]
    potential = views[0] * grid.spacing[0] ** 2
    for view, h in zip(views[1:], grid.spacing[1:], strict=True):
        potential = torch.add(potential, view, alpha=h * h)
    return potential
