"""Carrying points with velocities that are known at the cell centres, where there is mass."""

from collections.abc import Callable

import numpy as np

from geonet.arrays.formulas import (
    Field,
    Numbers,
    Value,
    Vector,
    clip,
    dot,
    maximum,
    minimum,
    single,
    where,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array
from geonet.grids.differences import along

LEAST_MOVING = 1e-6
"""A cell with less than this share of the mean density has no velocity of its own."""

Mover = Callable[[Array], Array]
"""From points ``(batch, ndim, count)`` in float64 to where they go."""


def straight_mover(
    velocity: Array, density: Array, t: float, origins: np.ndarray, cuts: tuple[int, ...]
) -> Mover:
    """Return what moves points for a time ``t`` along straight lines.

    ``velocity`` and ``density`` (of mean 1) are ``(batch, channels, *shape)`` in float32, on cells
    that are cut ``cuts`` times along each axis. Their first is sub-cell number ``origins``,
    ``(batch, ndim)``. Within a sub-cell the velocity is linear, with slopes that ignore empty
    neighbours and jumps. So an edge keeps up with its shape, and a tear parts cleanly.
    """
    table = _with_slopes((len(velocity), *velocity.shape[2:]), velocity, density)
    numbers = np.hstack([origins, np.tile([*cuts, float(t)], (len(origins), 1))])
    return lambda points: _move((len(points), points.shape[2]), points, table, numbers, len(cuts))


def _limited(first: Value, second: Value) -> Value:
    """Return the mean of two slopes, held to twice the smaller; zero if their signs differ."""
    low, high = minimum(first, second), maximum(first, second)
    return clip(0.5 * (first + second), minimum(2 * high, 0.0), maximum(2 * low, 0.0))


@kernel
def _with_slopes(cell: Vector, velocity: Field, density: Field) -> Vector:
    ndim, channels = len(cell), []
    for j in range(ndim):
        channels.append(velocity(j))
        for k in range(ndim):
            up, down = along(ndim, k), along(ndim, k, -1)
            has_up = (density(0, up) > LEAST_MOVING) & (cell[k] < density.sizes[k] - 1)
            has_down = (density(0, down) > LEAST_MOVING) & (cell[k] > 0)
            rise = where(has_up, velocity(j, up) - velocity(j), 0.0)
            fall = where(has_down, velocity(j) - velocity(j, down), 0.0)
            channels.append(where(has_up & has_down, _limited(rise, fall), rise + fall))
    return channels


@kernel
def _move(_: Vector, points: Field, table: Field, numbers: Numbers, ndim: int) -> Vector:
    places = [(points(k) + 0.5) * numbers[ndim + k] - numbers[k] for k in range(ndim)]
    own = table.patch([single(x) for x in places], 0, 0)
    offsets, here = [clip(x - 0.5, -0.5, 0.5) for x in own.fractions], (0,) * ndim
    moved = []
    for j in range(ndim):
        value, *slopes = (own.read(j * (ndim + 1) + k, here) for k in range(ndim + 1))
        moved.append(points(j) + numbers[2 * ndim] * (value + dot(slopes, offsets)))
    return moved
