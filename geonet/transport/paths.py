"""What the solvers' flows share: exact end frames, and points carried along straight lines."""

from collections.abc import Callable

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.jets import sample
from geonet.transport.spline import resample

CHECK_TIMES = (0.25, 0.5, 0.75)


def with_exact_ends(
    masses: Tensor,
    times: tuple[float, ...],
    shape: tuple[int, ...],
    draw_inner: Callable[[tuple[float, ...], tuple[int, ...]], Tensor],
) -> Tensor:
    """Return frames with the inputs ``masses`` at t = 0 and 1; only the others are drawn."""
    inner = tuple(t for t in times if 0 < t < 1)
    drawn = iter(draw_inner(inner, shape).to(masses.dtype).unbind(1) if inner else ())
    ends = resample(masses, shape).unbind(1) if len(inner) < len(times) else ()
    frames = torch.stack([next(drawn) if 0 < t < 1 else ends[int(t)] for t in times], 1)
    return frames.div_(frames.sum(tuple(range(2, frames.ndim)), keepdim=True))


def carry(points: Tensor, t: float, velocity: Tensor, grid: Grid) -> Tensor:
    """Return ``points``, ``(batch, count, ndim)``, moved for a time ``t``.

    ``velocity`` is given at the centres of ``grid``, and is continued linearly to the walls.
    """
    for axis in range(2, velocity.ndim):
        last, inward = velocity.shape[axis] - 1, min(1, velocity.shape[axis] - 1)
        low = 2 * velocity.narrow(axis, 0, 1) - velocity.narrow(axis, inward, 1)
        high = 2 * velocity.narrow(axis, last, 1) - velocity.narrow(axis, last - inward, 1)
        velocity = torch.cat([low, velocity, high], axis)
    spacing, sizes = points.new_tensor(grid.spacing), points.new_tensor(grid.shape)
    where = torch.addcmul((1 - sizes) / (sizes + 1), points, 2 / (spacing * (sizes + 1)))
    where = where.flip(-1).to(velocity.dtype).mT
    moves = sample(velocity, where.unflatten(2, (*(1,) * (grid.ndim - 1), -1))).flatten(2).mT
    return torch.add(points, moves, alpha=t).clamp_(-spacing / 2, (sizes - 0.5) * spacing)
