"""Where each cell's mass came from, as a stencil on the end that it left. It runs on the CPU.

The particle at x, with velocity v, was at x - t v a time t ago. The cells around that origin are
weighted as in linear interpolation, less those that are empty or lie across a tear.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grid import Grid
from geonet.grids.stencils import Stencil
from geonet.grids.support import occupancy

FAINT = 0.1
"""A cell with less than this share of the fullest one's mass around an origin counts for less."""
SLACK, SLACK_PER_STRETCH = 1.0, 2.0
"""A cell lies across a tear if it moves apart from a particle by more than so many cells, plus so
many times the stretch of its own side."""
STRAY = 0.05
"""An origin whose cells keep less than this weight is doubtful, and a neighbour's may be better."""
BORROWINGS = 2
"""How many cells away such a neighbour may be."""


@dataclass(frozen=True)
class Departure:
    """One end of a flow, with its ``masses`` (0 where empty) and ``velocity``, ``(ndim, cells)``."""

    grid: Grid
    masses: np.ndarray
    velocity: np.ndarray
    stretches: np.ndarray
    """How fast each cell parts from its neighbours, tears aside."""

    @classmethod
    def of(cls, grid: Grid, masses: np.ndarray, velocity: np.ndarray) -> "Departure":
        masses = (masses * occupancy(masses)).astype(np.float32).ravel()
        stretches = np.empty_like(masses)
        _stretches(grid.shape, masses, velocity, stretches)
        return cls(grid, masses, velocity, stretches)

    @cached_property
    def _nearest_full(self) -> np.ndarray:
        return _nearest(self.masses > 0, self.grid)

    @cached_property
    def _nearest_empty(self) -> np.ndarray | None:
        return None if self.masses.all() else _nearest(self.masses == 0, self.grid)

    def stencil(self, elapsed: float, velocity: np.ndarray, occupied: np.ndarray) -> Stencil:
        """Return the stencil of a frame that is ``elapsed`` later, or earlier if that is negative.

        A cell that is not ``occupied`` reads the nearest empty cell of this end or, if there is
        none, the same cells as the nearest occupied one.
        """
        shape, size = self.grid.shape, (self.grid.cells, 2**self.grid.ndim)
        cells, weights = np.zeros(size, np.uint32), np.zeros(size, np.float32)
        kept, end = np.zeros(size[0], np.float32), (self.masses, self.velocity, self.stretches)
        _trace_back(shape, elapsed, velocity, occupied, *end, cells, weights, kept)
        if kept.min() >= STRAY:
            return Stencil(cells, weights)
        for _ in range(BORROWINGS):
            _borrow(shape, occupied, kept.copy(), cells, weights, kept)
        if len(lost := np.flatnonzero(occupied & (kept == 0))):
            cells[lost, 0], weights[lost, 0] = self._nearest_full[cells[lost, 0]], 1
        if occupied.all():
            return Stencil(cells, weights)
        if self._nearest_empty is None:
            nearest = _nearest(occupied, self.grid)
            return Stencil(cells.take(nearest, 0), weights.take(nearest, 0))
        np.copyto(cells[:, 0], self._nearest_empty, where=~occupied)
        np.copyto(weights[:, 0], 1, where=~occupied)
        return Stencil(cells, weights)


def _nearest(chosen: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the flat index of the nearest ``chosen`` cell to each cell."""
    from scipy.ndimage import distance_transform_edt  # Slow to import.

    others = ~chosen.reshape(grid.shape)
    indices = distance_transform_edt(others, grid.spacing, False, return_indices=True)
    return np.ravel_multi_index(tuple(indices), grid.shape).astype(np.uint32).ravel()


_inline = partial(compiled, forceinline=True, _nrt=False)


@_inline
def _neighbour(shape: tuple[int, ...], cell: int, axis: int, side: int) -> int:
    """Return the flat index of the next cell along ``axis``; past a wall, the cell's own."""
    stride = 1
    for k in range(axis + 1, len(shape)):
        stride *= shape[k]
    return cell + side * stride if 0 <= cell // stride % shape[axis] + side < shape[axis] else cell


@_inline
def _square_gap(ndim: int, first: np.ndarray, i: int, second: np.ndarray, j: int) -> float:
    square = 0.0
    for k in range(ndim):
        square += (first[k, i] - second[k, j]) ** 2
    return square


@compiled
def _stretches(
    shape: tuple[int, ...], masses: np.ndarray, velocity: np.ndarray, out: np.ndarray
) -> None:
    """On each axis take the smaller change of velocity, since a tear lies on one side only."""
    for cell in range(len(masses)):
        square = 0.0
        for axis in range(len(shape) if masses[cell] > 0 else 0):
            least = np.inf
            for side in range(-1, 2, 2):
                other = _neighbour(shape, cell, axis, side)
                if other != cell and masses[other] > 0:
                    least = min(least, _square_gap(len(shape), velocity, cell, velocity, other))
            square += least if least < np.inf else 0.0
        out[cell] = np.sqrt(square)


@compiled
def _trace_back(
    shape: tuple[int, ...],
    elapsed: float,
    velocity: np.ndarray,
    occupied: np.ndarray,
    masses: np.ndarray,
    end_velocity: np.ndarray,
    stretches: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Fill in each occupied cell's stencil, and the weight that it has ``kept`` out of 1."""
    ndim, index = len(shape), np.zeros(len(shape), np.int64)
    for i in range(len(kept)):
        if occupied[i]:
            weights[i, 0] = 1
            for k in range(ndim):
                place = index[k] - elapsed * velocity[k, i]
                place = min(place if place > 0 else 0.0, shape[k] - 1.0)
                lower = int(place)
                for corner in range(1 << k):
                    first, weight = cells[i, corner] * shape[k] + lower, weights[i, corner]
                    cells[i, corner], weights[i, corner] = first, weight * (lower + 1 - place)
                    cells[i, corner + (1 << k)] = first + (lower + 1 < shape[k])
                    weights[i, corner + (1 << k)] = weight * (place - lower)
            fullest, total = 1e-30, 0.0
            for corner in range(1 << ndim):
                fullest = max(fullest, masses[cells[i, corner]])
            for corner in range(1 << ndim):
                cell = cells[i, corner]
                share = min(masses[cell] * (1 / (FAINT * fullest)), 1.0)
                apart = elapsed**2 * _square_gap(ndim, velocity, i, end_velocity, cell)
                allowed = (SLACK + SLACK_PER_STRETCH * abs(elapsed) * stretches[cell]) ** 2
                if apart > allowed:
                    share *= (allowed / apart) ** 3
                weights[i, corner] *= share
                total += weights[i, corner]
            kept[i] = total
        for k in range(ndim - 1, -1, -1):
            index[k] += 1
            if index[k] < shape[k]:
                break
            index[k] = 0


@compiled
def _borrow(
    shape: tuple[int, ...],
    occupied: np.ndarray,
    before: np.ndarray,
    cells: np.ndarray,
    weights: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Give each stray cell the stencil of its best neighbour, if that one was not stray ``before``.

    Strays lie on the rim of a shape, and where two parts meet and their velocities are averaged.
    """
    for i in range(len(kept)):
        if occupied[i] and before[i] < STRAY:
            best = i
            for axis in range(len(shape)):
                for side in range(-1, 2, 2):
                    other = _neighbour(shape, i, axis, side)
                    best = other if before[other] > max(before[best], STRAY) else best
            kept[i] = before[best]
            for corner in range(cells.shape[1]):
                cells[i, corner], weights[i, corner] = cells[best, corner], weights[best, corner]
