"""Frames and velocities of a plan: each edge carries a sub-cell along a straight line."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grid import Grid
from geonet.grids.reconstruction import resample
from geonet.routes.plan.clouds import AXES, Cloud
from geonet.routes.plan.edges import square_distance
from geonet.routes.plan.levels import Plan

MASS = -1
FINEST = 2
"""Mass is laid on cells at least this many sub-cells wide."""
WIDENING, RESTING = 0.25, 5.0
"""Straight paths between blurred partners crowd together on the way. So at t = 1/2 a box is wider
by the first times the root of epsilon, unless its squared move is under the second times epsilon.
Evenly filled sub-cells are blurred enough without that."""


def widths_at(plan: Plan, t: float) -> list[float]:
    """Return the sides of a sub-cell on its way, at time ``t``."""
    return ((1 - t) * plan.rows.widths + t * plan.columns.widths).tolist()


def drawn_shape(grid: Grid, widths: Iterable[float], shape: tuple[int, ...]) -> tuple[int, ...]:
    """Return the cells to lay mass on, for an output of ``shape`` from sub-cells of these widths.

    In finer cells the lattice would show, so a reconstruction fills in.
    """
    sizes = zip(grid.shape, grid.spacing, widths, shape, strict=False)
    return tuple(n * max(1, min(int(h / w / FINEST + 0.01), -(-m // n))) for n, h, w, m in sizes)


def in_given_cells(plan: Plan, t: float, given: Grid) -> np.ndarray:
    """Return the mass in the ``given`` cells, of a plan whose points may each span several."""
    # A box is laid down at most a cell wide, so in narrower cells it would leave gaps.
    sizes = zip(given.shape, given.lengths, widths_at(plan, t), strict=False)
    shape = tuple(max(1, min(n, int(length / width + 0.01))) for n, length, width in sizes)
    masses = laid_down(plan, t, given, shape)
    return masses if shape == given.shape else resample(masses, given.shape)


def laid_down(
    plan: Plan, t: float, given: Grid, shape: tuple[int, ...], axis: int = MASS
) -> np.ndarray:
    """Return the mass in ``shape`` cells over the ``given`` box, or its momentum along an ``axis``.

    A flow grows or shrinks on its way, so that both ends have exactly their masses.
    """
    ndim, lattice = len(shape), np.zeros((3, AXES))
    for k, (cells, length, h) in enumerate(zip(shape, given.lengths, given.spacing, strict=True)):
        lattice[:, k] = cells / length, h * cells / length / 2, cells
    growth = 1 - t + t * plan.columns.masses / np.maximum(plan.received, 1e-300)
    # Each axis has a spare cell, on which a box in the last one lays nothing.
    field = np.zeros([n + 1 for n in shape] + [1] * (AXES - ndim))
    edges = plan.starts, plan.partners, plan.flows
    points, sides = (plan.rows.points, plan.columns.points), map(_sides, (plan.rows, plan.columns))
    widest = WIDENING * 4 * t * (1 - t) * plan.epsilon**0.5 if len(plan.rows.sides) else 0.0
    _deposit(
        *edges,
        *points,
        *sides,
        growth,
        t,
        widest,
        1 / (RESTING * plan.epsilon),
        lattice,
        axis,
        field,
    )
    return field.reshape(field.shape[:ndim])[*map(slice, shape)]


def _sides(cloud: Cloud) -> np.ndarray:
    if len(cloud.sides):
        return cloud.sides
    return np.tile(cloud.widths.astype(np.float32), (len(cloud.masses), 1))


@partial(compiled, fastmath={"contract", "nnan", "nsz"}, _nrt=False)
def _deposit(
    starts: np.ndarray,
    partners: np.ndarray,
    flows: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    row_sides: np.ndarray,
    column_sides: np.ndarray,
    growth: np.ndarray,
    t: float,
    widest: float,
    stillness: float,
    lattice: np.ndarray,
    axis: int,
    field: np.ndarray,
) -> None:
    """Add a box for each edge. See `_overlap` for ``lattice``."""
    one, zero = np.uint64(1), np.uint64(0)
    of_a = lattice[0, 0], lattice[1, 0], lattice[2, 0]
    of_b = lattice[0, 1], lattice[1, 1], lattice[2, 1]
    of_c = lattice[0, 2], lattice[1, 2], lattice[2, 2]
    for i in range(len(rows)):
        x, y, z = (1 - t) * rows[i, 0], (1 - t) * rows[i, 1], (1 - t) * rows[i, 2]
        u, v, w = (1 - t) * row_sides[i, 0], (1 - t) * row_sides[i, 1], (1 - t) * row_sides[i, 2]
        for e in range(starts[i], starts[i + 1]):
            j = partners[e]
            load = (
                flows[e] * growth[j] * (1.0 if axis == MASS else columns[j, axis] - rows[i, axis])
            )
            extra = widest * min(
                max(square_distance(rows, i, columns, j) * stillness - 1, 0.0), 1.0
            )
            a, past_a = _overlap(x + t * columns[j, 0], u + extra + t * column_sides[j, 0], of_a)
            b, past_b = _overlap(y + t * columns[j, 1], v + extra + t * column_sides[j, 1], of_b)
            c, past_c = zero, 0.0
            if field.shape[2] > 1:
                c, past_c = _overlap(
                    z + t * columns[j, 2], w + extra + t * column_sides[j, 2], of_c
                )
                _add_square(field, a, b, c + one, past_a, past_b, load * past_c)
            _add_square(field, a, b, c, past_a, past_b, load - load * past_c)


_inline = partial(compiled, forceinline=True, fastmath={"contract", "nnan", "nsz"}, _nrt=False)


@_inline
def _overlap(centre: float, side: float, lattice: tuple[float, ...]) -> tuple[np.uint64, float]:
    """Return the first cell that a box touches, and the share of the box that lies past it.

    ``lattice`` has the cells per length, where 0 lies in cells from the wall, and the count of
    cells. A box is taken to be at most a cell wide.
    """
    rate, origin, cells = lattice
    width = min(side * rate, 1.0)
    low = min(max(centre * rate + origin - 0.5 * width, 0.0), cells - width)
    cell = np.int64(low)
    return np.uint64(cell), max(1 - (cell + 1 - low) / width, 0.0)


@_inline
def _add_square(
    field: np.ndarray, a: int, b: int, c: int, past_a: float, past_b: float, load: float
) -> None:
    next_a, next_b, far = a + np.uint64(1), b + np.uint64(1), load * past_a
    field[a, b, c] += (load - far) * (1 - past_b)
    field[a, next_b, c] += (load - far) * past_b
    field[next_a, b, c] += far * (1 - past_b)
    field[next_a, next_b, c] += far * past_b
