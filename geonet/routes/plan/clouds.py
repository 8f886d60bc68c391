"""An input as masses at points, and the same masses merged into ever fewer points."""

import math
from dataclasses import dataclass

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grids.reconstruction import resample
from geonet.grids.support import Support, occupancy

AXES = 3
"""Points have this many coordinates on any grid, so that one compiled loop serves them all."""
FAINT_SUB_CELL = 1e-6
"""A sub-cell with less than this share of its cell's mean density is left out."""


@dataclass(frozen=True)
class Cloud:
    masses: np.ndarray
    points: np.ndarray
    """``(count, AXES)``, in units of length."""
    widths: np.ndarray
    """The sides of the block that each point stands for, ``(AXES,)``; 0 on an unused axis."""
    children: np.ndarray
    """Point i merges those from ``children[i]`` up to ``children[i + 1]`` of the finer cloud."""


def sub_cells(support: Support, cuts: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the occupied sub-cells' masses, and their indices within the support."""
    cells = support.masses
    fine = resample(cells, tuple(map(int.__mul__, cells.shape, cuts)))
    least = np.where(occupancy(cells), cells * (FAINT_SUB_CELL / math.prod(cuts)), np.inf)
    blocks = [size for pair in zip(cells.shape, cuts, strict=True) for size in pair]
    lit = fine.reshape(blocks) > least.reshape([size for n in cells.shape for size in (n, 1)])
    masses = fine.ravel()[lit.ravel()]
    return masses / masses.sum(), np.array(np.nonzero(lit.reshape(fine.shape)))


def pyramid(support: Support, cuts: tuple[int, ...], spacing: tuple[float, ...]) -> list[Cloud]:
    """Return clouds from the sub-cells up to a single point. Each halves the narrowest axes."""
    masses, indices = sub_cells(support, cuts)
    ndim, widths = len(cuts), np.zeros(AXES)
    widths[:ndim] = np.divide(spacing, cuts)
    lags = [round(math.log2(width / widths[:ndim].min())) for width in widths[:ndim]]
    bits = [(n * cut - 1).bit_length() for n, cut in zip(support.masses.shape, cuts, strict=True)]
    # In a key the bits that are merged first come last, so that a point's children lie together.
    merges = sorted((lags[k] + bit, k, bit) for k in range(ndim) for bit in range(bits[k]))
    keys = _keys(indices, np.array(merges, int).reshape(-1, 3))
    # With its place in the spare bits, a plain sort of the keys gives their order too.
    places = len(keys).bit_length()
    keys = np.sort(keys << places | np.arange(len(keys)))
    order, keys, points = keys & ((1 << places) - 1), keys >> places, np.zeros((len(keys), AXES))
    for k in range(ndim):
        points[:, k] = (indices[k].take(order) + 0.5) * widths[k] + (
            support.origin[k] - 0.5
        ) * spacing[k]
    clouds = [Cloud(masses.take(order), points, widths, np.arange(len(keys) + 1))]
    for level in range(merges[-1][0] + 1 if merges else 0):
        finer, keys = clouds[-1], keys >> sum(merge[0] == level for merge in merges)
        arrays = np.zeros(len(keys)), np.zeros((len(keys), AXES)), np.empty(len(keys) + 1, int)
        count = _merge(keys, finer.masses, finer.points, *arrays)
        widths = finer.widths * [1 + (k < ndim and lags[k] <= level) for k in range(AXES)]
        clouds.append(Cloud(arrays[0][:count], arrays[1][:count], widths, arrays[2][: count + 1]))
        keys = keys[:count]
    return clouds


@compiled
def _keys(indices: np.ndarray, merges: np.ndarray) -> np.ndarray:
    keys = np.zeros(indices.shape[1], np.int64)
    for place in range(len(merges)):
        line, bit = indices[merges[place, 1]], merges[place, 2]
        for i in range(len(keys)):
            keys[i] |= (line[i] >> bit & 1) << place
    return keys


@compiled
def _merge(
    keys: np.ndarray,
    masses: np.ndarray,
    points: np.ndarray,
    merged: np.ndarray,
    centres: np.ndarray,
    children: np.ndarray,
) -> int:
    """Merge each run of equal ``keys`` at its centre of mass, and return how many there are."""
    count = 0
    for i in range(len(keys)):
        if i == 0 or keys[i] != keys[count - 1]:
            keys[count], children[count] = keys[i], i
            count += 1
        merged[count - 1] += masses[i]
        share = masses[i] / merged[count - 1]
        for k in range(AXES):
            centres[count - 1, k] += share * (points[i, k] - centres[count - 1, k])
    children[count] = len(keys)
    return count
