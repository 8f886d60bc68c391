"""The exact geodesic on a line: every quantile moves at constant speed. It runs on the CPU."""

from typing import NamedTuple

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import Array, to_host
from geonet.grids.coupling import Quantiles, couple, mean_quantiles, sweep
from geonet.grids.points import Mover
from geonet.grids.reconstruction import resample
from geonet.grids.support import Support, supports
from geonet.routes.flow import Shape, Times, frames_at_once, with_exact_ends

PIECES = 2**13
MOST_PIECES_PER_CELL = 12
"""The reconstruction is cut into constant pieces, for which the coupling is exact."""
CELLS_AT_ONCE = 2**16


class Line(NamedTuple):
    """An input's reconstruction in constant pieces, ``cuts`` to a cell from cell ``first`` on."""

    pieces: np.ndarray
    first: int
    cuts: int

    @classmethod
    def of(cls, box: Support, cells: int) -> Line:
        cuts = min(MOST_PIECES_PER_CELL, max(1, PIECES // cells))
        return cls(resample(box.masses, (len(box.masses) * cuts,)), box.origin[0], cuts)


def coupled(source: Line, target: Line) -> tuple[np.ndarray, float]:
    """Return the corners of `couple` in cells, and the mean squared shift."""
    corners = np.empty((3, len(source.pieces) + len(target.pieces)))
    couple(source.pieces, target.pieces, corners)
    return corners, _to_cells(corners, source.cuts, source.first, target.first)


class QuantileFlow:
    """One pair, ``(1, 2, cells)``, in cells ``width`` wide."""

    def __init__(self, masses: Array, width: float) -> None:
        self.masses, self.width, self.cells = to_host(masses), width, masses.shape[2]
        source, target = (Line.of(box, self.cells) for box in supports(self.masses[0]))
        self.corners, self.mean_square = coupled(source, target)

    def frames(self, times: Times, shape: Shape) -> Array:
        def draw(inner: Times) -> np.ndarray:
            frames = np.empty((1, len(inner), *shape))
            _draw(self.corners, np.array(inner), self.cells / shape[0], frames[0])
            return frames

        at_once = frames_at_once(CELLS_AT_ONCE, max(self.cells, *shape))
        return with_exact_ends(self.masses, times, shape, draw, at_once)

    def residual(self) -> Array:
        return np.zeros(1)

    def distance(self) -> Array:
        return np.array([self.width * self.mean_square**0.5])

    def velocity(self, t: float) -> Array:
        velocity = np.empty((1, 1, self.cells))
        sweep(self.corners, self.corners[2], t, 0.0, 1.0, velocity[0, 0])
        return velocity

    def mover(self, t: float, count: int) -> Mover:
        starts = self.corners[1]
        width = self.cells / len(starts)
        guesses = starts.searchsorted(np.arange(len(starts) + 1) * width - 0.5, "right")
        guesses = (guesses - 1).clip(0, len(starts) - 2)

        def move(points: Array) -> np.ndarray:
            moved = to_host(points).copy()
            _move(self.corners, guesses, 1 / width, t, moved[0, 0])
            return moved

        return move

    def potentials(self) -> Array:
        potentials = np.empty((1, 2, self.cells))
        _potentials(self.corners, self.width**2 / 2, potentials[0])
        return potentials


class QuantileMean:
    """The barycenter of lines ``(inputs, cells)``, whose quantiles are the weighted means."""

    route, residual = "quantile", 0.0

    def __init__(self, masses: np.ndarray, weights: np.ndarray) -> None:
        self.cells = masses.shape[1]
        lines = [Quantiles.of(*Line.of(box, self.cells)) for box in supports(masses)]
        self._quantiles = mean_quantiles(lines, weights)

    def density(self, shape: Shape) -> np.ndarray:
        return self._quantiles.masses(self.cells, *shape)


@compiled
def _potentials(corners: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Integrate the shift along the source's positions; the target has the rest of the cost."""
    starts, shifts, values, work = corners[1], corners[2], np.empty((2, corners.shape[1])), 0.0
    for k in range(len(starts)):
        work += (starts[k] - starts[k - 1]) * (shifts[k] + shifts[k - 1]) if k else 0.0
        values[0, k], values[1, k] = -work * scale, (work + shifts[k] * shifts[k]) * scale
    for end in range(2):
        sweep(corners, values[end], float(end), 0.0, 1.0, out[end])


@compiled
def _to_cells(corners: np.ndarray, cuts: int, source_first: int, target_first: int) -> float:
    """Turn positions in pieces into positions on the whole line; return the mean squared shift."""
    levels, starts, shifts, total = corners[0], corners[1], corners[2], 0.0
    for k in range(len(levels)):
        starts[k] = (starts[k] + 0.5) * (1 / cuts) + (source_first - 0.5)
        shifts[k] = shifts[k] * (1 / cuts) + (target_first - source_first)
    for k in range(1, len(levels)):
        left, right = shifts[k - 1], shifts[k]
        total += (levels[k] - levels[k - 1]) * (left * left + left * right + right * right)
    return total / 3


@compiled
def _draw(corners: np.ndarray, times: np.ndarray, width: float, frames: np.ndarray) -> None:
    for k in range(len(times)):
        frame, below = frames[k], 0.0
        sweep(corners, corners[0], times[k], width - 0.5, width, frame)
        frame[-1] = 1.0
        for i in range(len(frame)):
            level = min(max(frame[i], below), 1.0)
            frame[i], below = level - below, level


@compiled
def _move(
    corners: np.ndarray, guesses: np.ndarray, rate: float, t: float, points: np.ndarray
) -> None:
    """``guesses`` has the last corner before each of a row of points, ``rate`` to a cell."""
    starts, shifts = corners[1], corners[2]
    for i in range(len(points)):
        slot = min(int(max(points[i] + 0.5, 0.0) * rate), len(guesses) - 2)
        k, count = np.uint64(guesses[slot]), np.uint64(guesses[slot + 1] - guesses[slot] + 1)
        while count > 1:
            half = count >> np.uint64(1)
            k += half * np.uint64(starts[k + half] <= points[i])
            count -= half
        above = k + np.uint64(1)
        share = min(max((points[i] - starts[k]) / max(starts[above] - starts[k], 1e-300), 0.0), 1.0)
        points[i] += t * (shifts[k] + share * (shifts[above] - shifts[k]))
