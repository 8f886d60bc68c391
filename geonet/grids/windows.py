"""Tables of the mass in a cell-sized window, wherever it is centred."""

import math
from typing import Any

import numpy as np

from geonet.arrays.banded import Banded, along_each
from geonet.arrays.caches import cached
from geonet.arrays.formulas import Field, Value, Vector, clip, dot, maximum, minimum
from geonet.arrays.kinds import Array, zeros
from geonet.grids.interpolation import bends, blur, enclosing, linear, sample
from geonet.grids.matrices import Matrix
from geonet.grids.reconstruction import Intervals
from geonet.grids.sharpening import overlaps
from geonet.grids.support import Boxes, each_box

QUARTER_CELL_NODES = 2**17
"""Windows are tabulated at quarter cells while a table stays within this size, else at halves."""
MOST_STRETCH = 2
"""A window is corrected for at most this many times its own width."""
MOST_CORRECTION = 0.8
"""At a sharp edge the correction fails, and must not put mass in an empty window."""


def tabulate(densities: Array, fineness: int = 1, boxes: Boxes | None = None) -> Array:
    """Return the table of ``(batch, inputs, *shape)``, for windows ``1 / fineness`` cells wide.

    Its nodes run from wall to wall. The densities and the table are of float32. Each input is
    reconstructed within its own of the ``boxes``, if there are any.
    """
    shape = densities.shape[2:]
    steps = 4 if math.prod(shape) * 4 ** len(shape) <= QUARTER_CELL_NODES else 2
    if boxes is None:
        return _in_box(densities, [(0, 0)] * len(shape), steps, fineness)
    table = zeros(densities, (*densities.shape[:2], *(n * steps + 1 for n in shape)))
    for pair, end, box in each_box(boxes):
        # A side that is not a wall has half a cell of windows beyond it.
        beyond = [(int(s.start > 0), int(s.stop < n)) for s, n in zip(box, shape, strict=True)]
        nodes = [
            slice(s.start * steps - low * steps // 2, s.stop * steps + high * steps // 2 + 1)
            for s, (low, high) in zip(box, beyond, strict=True)
        ]
        table[pair, end, *nodes] = _in_box(densities[pair, end, *box], beyond, steps, fineness)
    return table


def tabulate_sub_cells(sub_cells: Array, cuts: int, fineness: int = 1) -> Array:
    """Return the same table from densities' flat ``sub_cells``, with a node at each corner."""
    matrices = tuple(_box_sums(size, cuts / fineness) for size in sub_cells.shape[2:])
    return along_each(matrices, sub_cells)


@cached
def _box_sums(size: int, width: float) -> Banded:
    nodes = np.arange(size + 1)
    return overlaps(size, nodes - width / 2, nodes + width / 2, np.float32)


def _in_box(densities: Array, beyond: list[tuple[int, int]], steps: int, fineness: int) -> Array:
    for axis in range(-1, -len(beyond) - 1, -1):
        densities = _windows(densities.shape[axis], *beyond[axis], steps, fineness).along(
            densities, axis
        )
    return densities


@cached
def _windows(size: int, empty_below: int, empty_above: int, steps: int, fineness: int) -> Intervals:
    nodes = np.arange(-empty_below * steps // 2, size * steps + empty_above * steps // 2 + 1)
    low, high = -0.5 if empty_below else -np.inf, size - 0.5 if empty_above else np.inf
    sides = (np.clip(nodes / steps - 0.5 + side / fineness, low, high) for side in (-0.5, 0.5))
    return Intervals.between(size, next(sides), next(sides), np.float32)


def nodes_per_cell(table: Field, size: Value) -> Value:
    """Return the fineness of a wall-to-wall ``table`` on a grid whose first axis has ``size``."""
    return (table.sizes[0] - 1) / size


def node_position(position: Vector, steps: Value) -> Vector:
    """Return a position in cells as an index into a table that runs from wall to wall."""
    return [(x + 0.5) * steps for x in position]


def read(table: Field, channel: int, position: Vector, steps: Value) -> Value:
    """Return the mass of the window centred at ``position``."""
    return sample(table, channel, node_position(position, steps))


def read_stretched(
    table: Field, channel: int, position: Vector, steps: Value, edges: Matrix, width: Any
) -> Value:
    """Return the mean of the table's density over a parallelogram whose columns are ``edges``.

    The second derivative corrects for the parallelogram's extent beside the window's own
    ``width``, and for the blur of linear interpolation.
    """
    nodes, shares = node_position(position, steps), []
    patch, weights = enclosing(table, nodes)
    mass = maximum(linear(patch, weights, channel)[0], 0.0)
    for row, added in zip(edges, blur(weights), strict=True):
        extent = minimum(dot(row, row), MOST_STRETCH**2 * width * width)
        shares.append((extent - width * width) * (steps * steps * (1 / 24)) - added)
    limit = mass * MOST_CORRECTION
    return mass + clip(dot(bends(table, channel, nodes), shares), -limit, limit)
