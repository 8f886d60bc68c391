"""Pointwise algebra on jets: a map's value and Jacobian, stacked along the channel axis.

The channels are the value in sampling coordinates (last axis first), the Jacobian's diagonal, its
entries above the diagonal and, unless it is symmetric, those below.
"""

import math

import torch
from torch import Tensor

from geonet.transport.tables import cached


def sample(fields: Tensor, points: Tensor) -> Tensor:
    """Interpolate ``(batch, channels, *nodes)`` linearly at ``points``, ``(batch, ndim, *shape)``.

    Points are in sampling coordinates: last axis first, -1 and 1 at the outermost nodes.
    """
    if fields.ndim == 3:
        flat = torch.nn.functional.pad(points, (0, 0, 0, 1))
        return sample(fields.unsqueeze(2), flat.unsqueeze(2)).squeeze(2)
    if points.requires_grad:  # torch's backward pass reads out of bounds at a NaN point.
        points = points.nan_to_num()
    bilinear, border = 0, 1
    return torch.grid_sampler(fields, points.movedim(1, -1), bilinear, border, True)


def entries(jet: Tensor, ndim: int) -> tuple[Tensor, ...]:
    """Return the Jacobian's entries, each ``(batch, 1, *shape)``."""
    return jet.unsafe_split(1, 1)[ndim:]


def determinant(matrix: tuple[Tensor, ...]) -> Tensor:
    if len(matrix) == 1:
        return matrix[0]
    if len(matrix) <= 4:
        return torch.addcmul(matrix[0] * matrix[1], matrix[2], matrix[-1], value=-1)
    a, b, c, ab, ac, bc = matrix[:6]
    ba, ca, cb = matrix[-3:]
    total = a * torch.addcmul(b * c, bc, cb, value=-1)
    total = total.addcmul(ab, torch.addcmul(bc * ca, ba, c, value=-1))
    return total.addcmul(ac, torch.addcmul(ba * cb, b, ca, value=-1))


def cofactors(matrix: tuple[Tensor, ...]) -> Tensor:
    """Return a symmetric matrix's diagonal cofactors, ``(batch, ndim, *shape)``."""
    if len(matrix) == 1:
        return torch.ones_like(matrix[0])
    if len(matrix) == 3:
        return torch.cat([matrix[1], matrix[0]], 1)
    a, b, c, ab, ac, bc = matrix
    minors = [(b, c, bc), (a, c, ac), (a, b, ab)]
    return torch.cat([torch.addcmul(p * q, r, r, value=-1) for p, q, r in minors], 1)


@torch.no_grad()
def may_fold(jet: Tensor, ndim: int) -> bool:
    """Return False if Gershgorin's bound shows every symmetric matrix to be positive definite."""
    diagonal, above = jet[:, ndim : 2 * ndim], jet[:, 2 * ndim :]
    return bool((diagonal - above.abs().sum(1, keepdim=True)).amin() <= 0)


def lowest_eigenvalue(matrix: tuple[Tensor, ...]) -> Tensor:
    """Return a symmetric matrix's least eigenvalue. The map is folded where that is negative."""
    if len(matrix) == 1:
        return matrix[0]
    if len(matrix) == 3:
        a, b, ab = matrix
        half_gap = (a - b) * 0.5
        return b + half_gap - half_gap.square().addcmul(ab, ab).add(1e-12).sqrt()
    mean = (matrix[0] + matrix[1] + matrix[2]) / 3
    centred = (*(entry - mean for entry in matrix[:3]), *matrix[3:])
    squares = centred[0].square() + 1e-12
    for index, entry in enumerate(centred[1:], 1):
        squares = squares.addcmul(entry, entry, value=1 + (index > 2))
    radius = (squares / 6).sqrt()
    angle = (determinant(centred) / (2 * radius**3)).clamp(-0.999999, 0.999999).acos()
    return mean.addcmul(radius, (angle / 3 + 2 * math.pi / 3).cos(), value=2)


def lattice(lines: list[Tensor]) -> Tensor:
    """Return the points ``(1, ndim, *shape)`` of a lattice, last axis first."""
    return torch.stack(torch.meshgrid(*lines, indexing="ij")[::-1])[None]


def _identity(shape: tuple[int, ...], fineness: int, channels: int, device: torch.device) -> Tensor:
    cells, ndim = [n * fineness for n in shape], len(shape)
    jet = torch.zeros(1, channels, *cells, device=device)
    centres = [(torch.arange(n * fineness, device=device) + 0.5) / fineness for n in shape]
    jet[:, :ndim] = lattice([(2 * x - n) / (n + 1) for x, n in zip(centres, shape, strict=True)])
    jet[:, ndim : 2 * ndim] = 1
    return jet


_small_identity = cached(_identity)


def identity(shape: tuple[int, ...], fineness: int, channels: int, device: torch.device) -> Tensor:
    """Return the jet of the identity map at the cell centres of a grid ``fineness`` times finer."""
    small = math.prod(shape) * fineness ** len(shape) <= 2**16
    return (_small_identity if small else _identity)(shape, fineness, channels, device)
