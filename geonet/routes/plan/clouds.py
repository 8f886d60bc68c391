"""An input as masses at points, and the same masses merged into ever fewer points."""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from geonet.arrays.compiling import compiled
from geonet.grids.support import Support
from geonet.routes.plan.sub_cells import Occupied

AXES = 3
"""Points have this many coordinates on any grid, so that one compiled loop serves them all."""


class Cloud(NamedTuple):
    masses: np.ndarray
    points: np.ndarray
    """``(count, AXES)``, in units of length."""
    widths: np.ndarray
    """The sides of the block that each point stands for, ``(AXES,)``; 0 on an unused axis."""
    children: np.ndarray
    """Point i merges those from ``children[i]`` up to ``children[i + 1]`` of the finer cloud."""
    sides: np.ndarray
    """Those of the box that each point's mass fills, in float32. Empty if it fills its block."""


class Pyramid(NamedTuple):
    """Clouds laid end to end, from the sub-cells up to a single point, which is repeated once.

    Each halves the narrowest axes of the one before. Level k begins at point ``firsts[k]``.
    """

    masses: np.ndarray
    points: np.ndarray
    widths: np.ndarray
    children: np.ndarray
    sides: np.ndarray
    firsts: np.ndarray


@register_jitable
def cloud_at(pyramid: Pyramid, level: int) -> Cloud:
    level = min(level, len(pyramid.widths) - 1)
    first, stop = pyramid.firsts[level], pyramid.firsts[level + 1]
    return Cloud(
        pyramid.masses[first:stop],
        pyramid.points[first:stop],
        pyramid.widths[level],
        pyramid.children[first + level : stop + level + 1],
        pyramid.sides[first:stop],
    )


def from_level(pyramid: Pyramid, level: int) -> Pyramid:
    """Return the pyramid without its ``level`` finest clouds."""
    level = min(level, len(pyramid.widths) - 2)
    masses, points, widths, children, sides, firsts = pyramid
    first = firsts[level]
    return Pyramid(
        masses[first:], points[first:], widths[level:], children[first + level :], sides[first:],
        firsts[level:] - first,
    )  # fmt: skip


def pyramid_of(
    cells: Occupied, support: Support, cuts: tuple[int, ...], spacing: tuple[float, ...]
) -> Pyramid:
    ndim, widths = len(cuts), [h / cut for h, cut in zip(spacing, cuts, strict=True)]
    lags = [round(math.log2(width / min(widths))) for width in widths]
    bits = [(n * cut - 1).bit_length() for n, cut in zip(support.masses.shape, cuts, strict=True)]
    # In a key the bits that are merged first come last, so that a point's children lie together.
    merges = sorted((lags[k] + bit, k, bit) for k in range(ndim) for bit in range(bits[k]))
    levels = range(merges[-1][0] + 3 if merges else 2)
    shifts = np.array([sum([merge[0] < level for merge in merges]) for level in levels])
    blocks = np.zeros((len(levels), AXES))
    blocks[:, :ndim] = widths * 2.0 ** np.subtract.outer(levels, lags).clip(0)
    keys = _keys(cells.indices, np.array(merges, int).reshape(-1, 3))
    # With its place in the spare bits, a plain sort of the keys gives their order too.
    places = len(keys).bit_length()
    keys = np.sort(keys << places | np.arange(len(keys)))
    order, keys = keys & ((1 << places) - 1), keys >> places
    firsts = np.zeros(len(levels) + 1, int)
    _count_points(keys, shifts, firsts)
    masses, points = np.zeros(firsts[-1]), np.zeros((firsts[-1], AXES))
    sides = np.zeros((len(keys) if len(cells.leans) else 0, AXES), np.float32)
    masses[: len(keys)] = cells.masses.take(order)
    for k, index in enumerate(cells.indices):
        corner = (support.origin[k] - 0.5) * spacing[k] + widths[k] / 2
        points[: len(keys), k] = index.take(order) * widths[k] + corner
    for k, lean in enumerate(cells.leans):
        shift = lean.take(order) * widths[k]
        points[: len(keys), k] += shift
        sides[:, k] = widths[k] - 2 * np.abs(shift)
    children = np.zeros(firsts[-1] + len(levels), int)
    _merge(keys, shifts, firsts, masses, points, children)
    return Pyramid(masses, points, blocks, children, sides, firsts)


@compiled
def _keys(indices: np.ndarray, merges: np.ndarray) -> np.ndarray:
    keys = np.zeros(indices.shape[1], np.int64)
    for place in range(len(merges)):
        line, bit = indices[merges[place, 1]], merges[place, 2]
        for i in range(len(keys)):
            keys[i] |= (line[i] >> bit & 1) << place
    return keys


@compiled
def _count_points(keys: np.ndarray, shifts: np.ndarray, firsts: np.ndarray) -> None:
    for level in range(len(shifts)):
        count = 1
        for i in range(1, len(keys)):
            count += (keys[i] ^ keys[i - 1]) >> shifts[level] != 0
        firsts[level + 1] = firsts[level] + count


@compiled
def _merge(
    keys: np.ndarray,
    shifts: np.ndarray,
    firsts: np.ndarray,
    masses: np.ndarray,
    points: np.ndarray,
    children: np.ndarray,
) -> None:
    """Fill each level by merging the runs of equal shifted ``keys`` at their centres of mass."""
    for level in range(1, len(shifts)):
        finer, first, count = firsts[level - 1], firsts[level], 0
        for i in range(first - finer):
            key = keys[i] >> (shifts[level] - shifts[level - 1])
            if i == 0 or key != keys[count - 1]:
                keys[count], children[first + level + count] = key, i
                count += 1
            parent = first + count - 1
            masses[parent] += masses[finer + i]
            share = masses[finer + i] / masses[parent]
            for k in range(AXES):
                points[parent, k] += share * (points[finer + i, k] - points[parent, k])
        children[first + level + count] = first - finer
