"""Where an input has mass, and the box of cells on which it is reconstructed."""

from dataclasses import dataclass

import numpy as np

from geonet.grid import Grid

NEGLIGIBLE = 1e-7
"""Cells that hold less than this share of the mean occupied cell's mass count as empty."""
ALIKE = 0.2
"""Inputs within this L1 distance share one box, so that what they have in common is read alike."""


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
    for end, lit in zip(ends, ends > 0 if difference > ALIKE else [ends.any(0)] * 2, strict=True):
        lines = [lit.any(tuple(j for j in axes if j != k)).nonzero()[0] for k in axes]
        box = tuple(slice(line[0], line[-1] + 1) for line in lines)
        found.append(Support(end[box], tuple(int(line[0]) for line in lines)))
    return found


def least_square_distance(ends: np.ndarray, grid: Grid) -> float:
    """Return a floor under W2^2 that is positive for any unequal ``ends``, ``(2, *shape)``.

    To change a cell's mass m by d, a share d / m of it must move about that share of the cell.
    """
    change, total = np.abs(ends[1] - ends[0]), np.maximum(ends[0] + ends[1], 1e-100)
    return float((change**3 / total**2).sum()) * min(grid.spacing) ** 2 / (24 * grid.ndim**2)
