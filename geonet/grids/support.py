"""Where an input has mass, and the box of cells on which it is reconstructed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geonet.grid import Grid

NEGLIGIBLE = 1e-7
"""Cells that hold less than this share of the mean occupied cell's mass count as empty."""
ALIKE = 0.2
"""Inputs within this L1 distance share one box, so that what they have in common is read alike."""
CLIFF, FAINT_EDGE = 1 / 3, 1e-3
"""Mass stops short if its outermost line has these shares of the next one and of the mean."""

Boxes = np.ndarray
"""Each input's first cell and the one after its last, by axis: ``(batch, inputs, ndim, 2)``."""


def occupancy(masses: np.ndarray) -> np.ndarray:
    return masses > NEGLIGIBLE * masses.sum() / np.count_nonzero(masses)


@dataclass(frozen=True)
class Support:
    """An input's masses in the smallest box that holds them, whose first cell is at ``origin``.

    The box's sides act as walls, so a shape is read the same beside a wall as beside empty cells.
    """

    masses: np.ndarray
    origin: tuple[int, ...]


def supports(ends: np.ndarray, difference: float) -> list[Support]:
    """Return those of a pair ``(2, *shape)`` whose L1 distance is ``difference``."""
    flat, axes = ends.reshape(2, -1), range(ends.ndim - 1)
    if min(flat[0, 0], flat[0, -1], flat[1, 0], flat[1, -1]) > 0:
        return [Support(end, (0,) * len(axes)) for end in ends]
    found = []
    for end in ends:
        lit: np.ndarray = np.asarray(end > 0 if difference > ALIKE else ends.any(0))
        lines = [lit.any(tuple(j for j in axes if j != k)).nonzero()[0] for k in axes]
        box = tuple(slice(line[0], line[-1] + 1) for line in lines)
        found.append(Support(end[box], tuple(int(line[0]) for line in lines)))
    return found


def cliff_boxes(marginals: list[np.ndarray], differences: list[float]) -> Boxes | None:
    """Return the inputs' boxes, from the ``(batch, inputs, size)`` marginals of mean-1 densities.

    Only a side at which the mass stops short is moved in from the wall. Where it fades out, the
    reconstruction is the same either way. The result is None if no side moves.
    """
    sides = []
    for lines in marginals:
        insets = []
        for line in (lines, lines[..., ::-1]):
            mean = line.mean(2, keepdims=True)
            first = (line > NEGLIGIBLE * mean).argmax(2)[..., None]
            edge, inner = (
                np.take_along_axis(line, np.minimum(first + k, line.shape[2] - 1), 2)
                for k in (0, 1)
            )
            insets.append(first * (edge > np.maximum(CLIFF * inner, FAINT_EDGE * mean)))
        sides.append(np.concatenate([insets[0], lines.shape[2] - insets[1]], 2))
    boxes, alike = np.stack(sides, 2), np.array(differences) <= ALIKE
    boxes[alike, ..., 0] = boxes[alike, ..., 0].min(1, keepdims=True)
    boxes[alike, ..., 1] = boxes[alike, ..., 1].max(1, keepdims=True)
    return (
        boxes if (boxes[..., 1] - boxes[..., 0] < [x.shape[2] for x in marginals]).any() else None
    )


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
