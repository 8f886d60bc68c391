"""Where an input has mass, and the box of cells within which it is reconstructed.

A box's sides act as walls, so a shape is read the same beside a wall as beside empty cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import marginals
from geonet.grid import Grid
from geonet.grids.sharpening import Sharpen

LEFT_OUT = 1e-12
"""The share of the mass that may lie beyond each side of a box. It is there for round-off."""
NEGLIGIBLE = 1e-7
"""A cell with less than this share of the mean occupied cell's mass is not carried by a plan."""
CLIFF, FAINT_EDGE = 1 / 3, 1e-3
"""Mass stops short if its outermost line has these shares of the next one and of the mean."""
SHARED = 0.01
"""If less of the mass than this lies between two inputs' sides, both take the outer one. What
nearly equal inputs have in common is then read alike."""

Boxes = np.ndarray
"""Each input's first cell and the one after its last, by axis: ``(batch, inputs, ndim, 2)``."""


def occupancy(masses: np.ndarray) -> np.ndarray:
    return masses > NEGLIGIBLE * masses.sum() / np.count_nonzero(masses)


@dataclass(frozen=True)
class Support:
    """An input's masses in its box, whose first cell is at ``origin``."""

    masses: np.ndarray
    origin: tuple[int, ...]
    sharpen: Sharpen | None = None
    """The learned reconstruction, if the masses are not to be read as a spline."""


def supports(ends: np.ndarray, sharpen: Sharpen | None = None) -> list[Support]:
    """Return those of ``(inputs, *shape)``. A learned reconstruction needs an empty rim."""
    lines = marginals(ends[None])
    boxes = _rimmed_boxes(lines) if sharpen else find_boxes(lines)
    return [
        Support(ends[end][tuple(box)], tuple([s.start for s in box]), sharpen)
        for _, end, box in each_box(boxes)
    ]


def _rimmed_boxes(lines: list[np.ndarray]) -> Boxes:
    sides = np.array([[extent(line)[:2] for line in marginal[0]] for marginal in lines])
    sizes = [[marginal.shape[2]] for marginal in lines]
    return (sides.swapaxes(0, 1) + np.array([-1, 1])).clip(0, sizes)[None]


def find_boxes(lines: list[np.ndarray]) -> Boxes:
    """Return the boxes, from each axis's marginals ``(batch, inputs, size)``.

    Only a side at which the mass stops short is moved in from the wall. Where it fades out, the
    reconstruction is the same either way.
    """
    boxes = np.empty((*lines[0].shape[:2], len(lines), 2), np.int64)
    for axis, marginal in enumerate(lines):
        _find_sides(marginal, axis, boxes)
    return boxes


@compiled
def extent(line: np.ndarray) -> tuple[int, int, float]:
    """Return the first cell with mass, the one after the last, and the total."""
    first, stop, below, above, total = 0, len(line), 0.0, 0.0, 0.0
    for i in range(len(line)):
        total += line[i]
    for i in range(len(line)):
        below, above = below + line[i], above + line[-1 - i]
        first, stop = first + (below <= LEFT_OUT * total), stop - (above <= LEFT_OUT * total)
    return first, stop, total


@compiled
def _find_sides(lines: np.ndarray, axis: int, boxes: Boxes) -> None:
    size = lines.shape[2]
    for pair in range(len(lines)):
        sides, total = boxes[pair, :, axis], 0.0
        for end in range(len(sides)):
            line = lines[pair, end]
            first, stop, total = extent(line)
            faint = FAINT_EDGE * total / size
            low = line[first] > max(CLIFF * line[min(first + 1, size - 1)], faint)
            high = line[stop - 1] > max(CLIFF * line[max(stop - 2, 0)], faint)
            sides[end, 0], sides[end, 1] = first if low else 0, stop if high else size
        for side in range(2 * (len(sides) == 2)):
            lower, upper = min(sides[0, side], sides[1, side]), max(sides[0, side], sides[1, side])
            between = 0.0
            for i in range(lower, upper):
                between += lines[pair, 0, i] + lines[pair, 1, i]
            if between < SHARED * total:
                sides[0, side] = sides[1, side] = upper if side else lower


def each_box(boxes: Boxes) -> Iterator[tuple[int, int, list[slice]]]:
    """Yield each pair's place, each of its inputs' and that input's box."""
    for pair, ends in enumerate(boxes.tolist()):
        for end, box in enumerate(ends):
            yield pair, end, [slice(*sides) for sides in box]


def least_square_distance(ends: np.ndarray, grid: Grid) -> float:
    """Return a floor under W2^2 that is positive for any unequal ``ends``, ``(2, *shape)``.

    To change a cell's mass m by d, a share d / m of it must move about that share of the cell.
    """
    change, total = np.abs(ends[1] - ends[0]), np.maximum(ends[0] + ends[1], 1e-100)
    return float((change**3 / total**2).sum()) * min(grid.spacing) ** 2 / (24 * grid.ndim**2)
