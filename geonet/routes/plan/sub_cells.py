"""The masses of an input's sub-cells, under its reconstruction."""

import math
from typing import NamedTuple

import numpy as np

from geonet.grids.sharpening import masses_and_moments, resample
from geonet.grids.support import Support, occupancy

MOST_BOX = 2**23
"""The reconstruction fills a support's whole box, which may have this many sub-cells."""
LEAST_SUB_CELL = 1e-6
"""A sub-cell with less than this share of its cell's mean density is left out."""


class Occupied(NamedTuple):
    """The sub-cells that have mass."""

    masses: np.ndarray
    indices: np.ndarray
    """Their places within the support, ``(ndim, count)``."""
    leans: np.ndarray
    """How far each one's centre of mass lies from its middle, in its widths; empty if unknown."""


def leans_known(support: Support, cuts: tuple[int, ...]) -> bool:
    """Only a learned reconstruction has detail within a half or a third of a cell."""
    fits = support.masses.size * 4 ** len(cuts) <= MOST_BOX
    return support.sharpen is not None and 1 < max(cuts) < 4 and fits


def occupied_sub_cells(support: Support, cuts: tuple[int, ...], leaning: bool) -> Occupied:
    """They have leans if ``leaning``, where those are known."""
    cells, sharpen = support.masses, support.sharpen
    shape = tuple(map(int.__mul__, cells.shape, cuts, strict=True))
    if leaning and sharpen and leans_known(support, cuts):
        return occupied(cells, *masses_and_moments(sharpen(cells, 4), shape))
    return occupied(cells, resample(cells, shape, sharpen))


def occupied(cells: np.ndarray, fine: np.ndarray, *moments: np.ndarray) -> Occupied:
    """``fine`` has the sub-cells of ``cells``, and ``moments`` theirs along each axis or none."""
    cuts = list(map(int.__floordiv__, fine.shape, cells.shape, strict=True))
    least = np.where(occupancy(cells), cells * (LEAST_SUB_CELL / math.prod(cuts)), np.inf)
    blocks = [size for pair in zip(cells.shape, cuts, strict=True) for size in pair]
    lit = fine.reshape(blocks) > least.reshape([size for n in cells.shape for size in (n, 1)])
    places = np.flatnonzero(lit)
    masses, indices = (
        fine.take(places).astype(float),
        np.array(np.unravel_index(places, fine.shape)),
    )
    leans = np.array([moment.take(places) / masses for moment in moments])
    return Occupied(masses / masses.sum(), indices, leans)
