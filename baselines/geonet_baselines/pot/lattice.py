"""The lit cells of a grid as weighted points, and the exact c-transform between two such sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

_LINES = 4  # that offer each point its partners: their cheapest cell and the one on either side
_CHUNK = 2**16  # costs at a time, which then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Lattice:
    cells: Indices  # (count, ndim), in the order of the array's elements
    masses: np.ndarray  # (count,)
    spacing: np.ndarray  # (ndim,)

    @cached_property
    def points(self) -> np.ndarray:
        return self.cells * self.spacing

    def coarsened(self) -> tuple[Lattice, Indices]:
        """Return the lattice of blocks of two cells a side, and the block of each cell."""
        blocks, parents = _distinct(self.cells // 2)
        return Lattice(blocks, np.bincount(parents, self.masses), self.spacing), parents


def c_transform(
    points: np.ndarray, lattice: Lattice, potential: np.ndarray
) -> tuple[np.ndarray, Indices]:
    """Return the least |x - y|^2 - potential(y) over the lattice's y, for each x of ``points``.

    Also returns, for each x, a few y that come near that least value, the best among them. The
    cost is a sum over the axes, so each line along the last axis is searched once for all the
    points that share a last coordinate, and each point then compares whole lines.
    """
    lines, line_of = _distinct(lattice.cells[:, :-1])
    starts = np.searchsorted(line_of, np.arange(len(lines)))
    rank = np.arange(len(line_of)) - starts[line_of]
    # |x - y|^2 = |x|^2 - 2 x.y + |y|^2, and the first term is left until the end.
    heights, along = np.full((len(lines), rank.max() + 1), np.inf), lattice.points[:, -1]
    heights[line_of, rank] = (lattice.points**2).sum(axis=1) - potential
    slopes = np.zeros_like(heights)
    slopes[line_of, rank] = -2 * along
    lasts, last_of = np.unique(points[:, -1], return_inverse=True)
    best = starts + np.array([(heights + last * slopes).argmin(axis=1) for last in lasts])
    lows = heights[line_of, rank][best] - 2 * lasts[:, None] * along[best]

    across, kept = -2 * lattice.points[starts, :-1].T, min(_LINES, len(lines))
    least, partners = (points**2).sum(axis=1), np.empty((len(points), kept), np.intp)
    step = max(1, _CHUNK // len(lines))
    for chunk in (slice(first, first + step) for first in range(0, len(points), step)):
        costs = lows[last_of[chunk]] + points[chunk, :-1] @ across
        least[chunk] += costs.min(axis=1)
        for column in range(kept):
            cheapest = costs.argmin(axis=1)
            partners[chunk, column] = best[last_of[chunk], cheapest]
            costs[np.arange(len(costs)), cheapest] = np.inf
    around = np.hstack([partners - 1, partners, partners + 1])
    return least, around.clip(0, len(potential) - 1)


def _distinct(cells: Indices) -> tuple[Indices, Indices]:
    """As ``np.unique`` along the first axis with the inverse, but by sorting plain integers."""
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return cells[firsts], inverse
