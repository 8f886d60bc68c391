"""Frames of the flow of a midpoint potential.

Each corner x of the drawn grid is traced to the z with z + (t - 1/2) grad u(z) = x, and from there
to both ends. The cell's frame is (1 - t) x its source mass + t x its target mass, so the end frames
are exact and most of the residual cancels.
"""

from itertools import combinations

import numpy as np
import torch
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from geonet.grid import Grid
from geonet.transport import jets
from geonet.transport.banded import Separable, mirrored
from geonet.transport.calculus import potential_dtype, sampling_unit
from geonet.transport.paths import CHECK_TIMES
from geonet.transport.spline import resample
from geonet.transport.tables import cached
from geonet.transport.windows import Windows

TRACE_TOLERANCE = 0.02
"""In cells."""
TRACE_STEPS = 40
MANY_POINTS = 2**19
TABLE_BUDGET = 2**20
"""The gradient is tabulated at half cells while the table stays within this size."""


def _cubic(size: int, points: np.ndarray) -> csr_array:
    """Return cubic interpolation from mirrored centres to ``points`` (cell i is centred at i)."""
    near = np.floor(points).astype(int)[:, None] + np.arange(-1, 3)
    gap = np.abs(points[:, None] - near)
    weights = (gap - 1) * (gap - 2) * np.where(gap < 1, (gap + 1) / 2, (3 - gap) / 6)
    return mirrored(size, near, weights)


@cached
def _shift_map(grid: Grid, steps: int, device: torch.device) -> Separable:
    """Return the map from a potential to its gradient on ``steps`` nodes a cell, wall to wall."""
    channels = []
    for k in reversed(range(grid.ndim)):
        nodes = [np.arange(n * steps + 1) / steps - 0.5 for n in grid.shape]
        matrices = [_cubic(n, points) for n, points in zip(grid.shape, nodes, strict=True)]
        above, below = (_cubic(grid.shape[k], nodes[k] + side) for side in (0.5, -0.5))
        matrices[k] = (above - below) / (grid.spacing[k] * grid.lengths[k] / 2)
        channels.append(matrices)
    return Separable(channels, potential_dtype(grid), device)


@cached
def _cell_jets(grid: Grid, fineness: int, device: torch.device) -> tuple[Tensor, Separable]:
    """Return the map from shifts at the corners to their jets, and the shift each channel reads."""
    fine, axes = grid.with_shape(tuple(n * fineness for n in grid.shape)), range(grid.ndim)
    above = list(combinations(axes, 2))
    entries: list[tuple[int, int | None]] = [(j, None) for j in reversed(axes)]
    entries += [*zip(axes, axes, strict=True), *above, *((k, j) for j, k in above)]
    channels = []
    for j, k in entries:
        matrices = []
        for axis, n in enumerate(fine.shape):
            lower, upper = (eye_array(n, n + 1, k=offset, format="csr") for offset in (0, 1))
            matrices.append(
                (upper - lower) / fine.spacing[axis] if axis == k else (upper + lower) / 2
            )
        matrices[0] *= grid.lengths[j] / 2 / (sampling_unit(grid, j) if k is None else 1)
        channels.append(matrices)
    reads = torch.tensor([grid.ndim - 1 - j for j, _ in entries], device=device)
    return reads, Separable(channels, torch.float32, device)


def _corners(shape: tuple[int, ...], device: torch.device) -> Tensor:
    return jets.lattice([torch.linspace(-1, 1, n + 1, device=device) for n in shape])


_small_corners = cached(_corners)


def _new_clock(
    times: tuple[float, ...], ndim: int, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    """Return t, 1/2 - t, and the times to both ends, shaped to scale ``(..., times, *shape)``."""
    t = torch.tensor(times, device=device).view(-1, *(1,) * ndim)
    return t, 0.5 - t, torch.stack([-t, 1 - t]).unsqueeze(1)


_usual_clock = cached(_new_clock)


def _clock(
    times: tuple[float, ...], ndim: int, device: torch.device
) -> tuple[Tensor, Tensor, Tensor]:
    # Caching every time of a long animation would pin small blocks all over the heap.
    return (_usual_clock if times == CHECK_TIMES else _new_clock)(times, ndim, device)


def shift_table(potential: Tensor, grid: Grid) -> Tensor:
    """Return grad u from wall to wall, last axis first, in units of half the box's sides."""
    steps = 2 if grid.cells * 2**grid.ndim <= TABLE_BUDGET else 1
    return _shift_map(grid, steps, potential.device)(potential).float()


def _relattice(fields: Tensor, shape: list[int]) -> Tensor:
    mode = "bilinear" if len(shape) == 2 else "trilinear"
    return torch.nn.functional.interpolate(fields, shape, mode=mode, align_corners=True)


def trace(shifts: Tensor, points: Tensor, times: tuple[float, ...], cells: int) -> Tensor:
    """Return the velocity ``(batch, ndim, times, *shape)`` of the particles passing a lattice.

    Points and velocities are in the units of ``shifts``; the box is ``cells`` long at most.
    """
    batch, ndim = shifts.shape[:2]
    lag = _clock(times, ndim, shifts.device)[1]
    reach = max(abs(t - 0.5) for t in times)
    if reach > 0 and ndim > 1 and points[0, 0].numel() > MANY_POINTS:
        # The answer on a coarser lattice leaves only a step or two.
        coarse = _relattice(points, [n // 3 + 2 for n in points.shape[2:]])
        guess = trace(shifts, coarse, times, cells).flatten(1, 2)
        velocity = _relattice(guess, list(points.shape[2:])).unflatten(1, (ndim, len(times)))
    else:
        velocity = jets.sample(shifts, points.expand(batch, *points.shape[1:])).unsqueeze(2)
    if reach == 0:
        return velocity.expand(-1, -1, len(times), *points.shape[2:])
    points = points.unsqueeze(2)
    tolerance = TRACE_TOLERANCE / (reach * cells / 2)
    # The iteration has a slope of up to 2 * reach. Near the middle each step at least halves the
    # error wherever no cell is folded; near the ends it would oscillate without damping.
    central = reach <= 0.25
    for _ in range(cells.bit_length() + 3 if central else TRACE_STEPS):
        middle = torch.addcmul(points, lag, velocity)
        update = jets.sample(shifts, middle.flatten(2, 3)).view_as(middle)
        previous, velocity = velocity, update if central else velocity.lerp(update, 0.7)
        if (update - previous).abs_().amax().item() < tolerance:
            break
    return velocity


def draw(
    windows: Windows, shifts: Tensor, times: tuple[float, ...], output: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """Return frames ``(batch, times, *output)`` and their gaps ``(batch, times)``.

    The gap is the L1 distance between the source's and the target's version of a frame, plus
    their negative mass.
    """
    grid, fineness = windows.grid, windows.fineness
    ndim, device, batch = grid.ndim, shifts.device, len(shifts)
    shape, axes = tuple(n * fineness for n in grid.shape), tuple(range(-ndim, 0))
    corners = (_small_corners if grid.cells <= 2**14 else _corners)(shape, device)
    velocity = trace(shifts, corners, times, max(grid.shape))
    reads, to_jets = _cell_jets(grid, fineness, device)
    jet = to_jets(velocity.transpose(1, 2).flatten(0, 1).index_select(1, reads))
    jet = jet.view(batch, 1, len(times), -1, *shape).transpose(2, 3).contiguous()
    t, _, to_ends = _clock(times, ndim, device)
    base = jets.identity(grid.shape, fineness, len(reads), device).unsqueeze(2)
    maps = torch.addcmul(base, jet, to_ends).flatten(0, 1)
    volumes = jets.determinant(jets.entries(maps, ndim))
    flat = maps.flatten(2, 3)
    masses = windows.read_stretched(flat[:, :ndim], flat[:, ndim : 2 * ndim].flip(1))
    masses = masses.view_as(volumes).mul_(volumes)
    masses = masses.view(batch, 2, len(times), *shape)
    signed, masses = masses.sum(axes), resample(masses.clamp_min_(1e-20), output)
    totals = masses.sum(axes, keepdim=True)
    source, target = masses.div_(totals).unbind(1)
    negative = 2 - (signed / totals.view_as(signed)).sum(1)
    return source.lerp(target, t), (source - target).abs_().sum(axes).add_(negative)
