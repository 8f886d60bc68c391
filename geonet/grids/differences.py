"""Formulas for finite differences of fields at the cell centres, mirrored at the walls."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from geonet.arrays.caches import cached
from geonet.arrays.formulas import Field, Numbers, Offset, Value, Vector, single, total
from geonet.grid import Grid
from geonet.grids.matrices import Matrix


def along(ndim: int, axis: int, distance: int = 1) -> Offset:
    """Return the offset of the cell that lies ``distance`` cells further along ``axis``."""
    return tuple(distance * (k == axis) for k in range(ndim))


def per_length(grid: Grid) -> np.ndarray:
    """Return the cells per unit of length on each axis, as a kernel's `Numbers`."""
    return _per_length(grid.spacing)


@cached
def _per_length(spacing: tuple[float, ...]) -> np.ndarray:
    return (1 / np.array([spacing])).astype(np.float32)


def gradient_and_hessian(potential: Field, rates: Numbers, ndim: int) -> tuple[Vector, Matrix]:
    """Return both in float32 and in units of length; ``rates`` are from `per_length`."""
    here, gradient = potential(), []
    hessian: list[list[Value]] = [[None] * ndim for _ in range(ndim)]
    for k in range(ndim):
        up, down = (potential(0, along(ndim, k, side)) for side in (1, -1))
        gradient.append(single(up - down) * (0.5 * rates[k]))
        hessian[k][k] = single((up - here) + (down - here)) * (rates[k] * rates[k])
    for j, k in combinations(range(ndim), 2):
        a, b, c, d = (
            potential(0, tuple(p * (axis == j) + q * (axis == k) for axis in range(ndim)))
            for p, q in ((1, 1), (1, -1), (-1, 1), (-1, -1))
        )
        hessian[j][k] = hessian[k][j] = single((a - b) - (c - d)) * (0.25 * rates[j] * rates[k])
    return gradient, hessian


def beside_face(
    field: Field, channel: int, ndim: int, axis: int, upper: bool
) -> tuple[Value, Value]:
    """Return the values below and above this cell's upper or lower face across ``axis``."""
    neighbour = field(channel, along(ndim, axis, 1 if upper else -1))
    return (field(channel), neighbour) if upper else (neighbour, field(channel))


def face_gradient(field: Field, rates: Numbers, ndim: int, axis: int, upper: bool = True) -> Value:
    """Return the derivative across a face, which is zero at the walls."""
    below, above = beside_face(field, 0, ndim, axis, upper)
    return (above - below) * rates[axis]


def convergence(flux: Callable[[int, bool], Value], rates: Numbers, ndim: int) -> Value:
    """Return minus the divergence of ``flux(axis, upper)``, the flux through each face."""
    return total((flux(k, False) - flux(k, True)) * rates[k] for k in range(ndim))
