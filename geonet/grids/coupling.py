"""Exact transport on a line: the monotone coupling of two piecewise constant densities.

These loops are sequential, so they run on the CPU whatever the device.
"""

from typing import NamedTuple

import numpy as np

from geonet.arrays.compiling import compiled

FLOOR = 1e-11
"""The share of the mass spread over the line, so that every cell has some."""
STRIDE = 8
"""Corners that a sweep passes at once while it is far from the next point."""


class Quantiles(NamedTuple):
    """The corners of a density's quantile function, with positions in cells."""

    levels: np.ndarray
    positions: np.ndarray

    @classmethod
    def of(cls, pieces: np.ndarray, first: int, cuts: int) -> Quantiles:
        """The density is constant on ``pieces``, ``cuts`` to a cell from cell ``first`` on."""
        sums = np.cumulative_sum(pieces / pieces.sum() + FLOOR / len(pieces), include_initial=True)
        return cls(sums / sums[-1], first - 0.5 + np.arange(len(sums)) / cuts)

    def masses(self, cells: int, count: int) -> np.ndarray:
        """Return the masses of ``count`` equal parts of a line of ``cells``."""
        faces = np.linspace(-0.5, cells - 0.5, count + 1)[1:-1]
        return np.diff(np.interp(faces, self.positions, self.levels), prepend=0, append=1).clip(0)


def mean_quantiles(lines: list[Quantiles], weights: np.ndarray) -> Quantiles:
    """Return the barycenter's. Halves are merged in turn, so the time is nearly linear."""
    if len(lines) == 1:
        return lines[0]
    half = len(lines) // 2
    parts = (
        mean_quantiles(lines[:half], weights[:half]),
        mean_quantiles(lines[half:], weights[half:]),
    )
    levels = np.sort(np.concatenate([part.levels for part in parts]), kind="stable")
    first, second = (np.interp(levels, *part) for part in parts)
    return Quantiles(levels, first + weights[half:].sum() / weights.sum() * (second - first))


@compiled
def couple(source: np.ndarray, target: np.ndarray, corners: np.ndarray) -> None:
    """Fill ``corners``, ``(3, len(source) + len(target))``, with rows (q, x0, x1 - x0).

    They are the corners of the curve of quantiles q -> (x0, x1), with each position in the cells
    of its own line.
    """
    total_a = total_b = 0.0
    for i in range(len(source)):
        total_a += source[i]
    for j in range(len(target)):
        total_b += target[j]
    scale_a, floor_a = (1 - FLOOR) / total_a, FLOOR / len(source)
    scale_b, floor_b = (1 - FLOOR) / total_b, FLOOR / len(target)
    i = j = 0
    level = below_a = below_b = 0.0
    x = y = -0.5
    for corner in range(corners.shape[1] - 1):
        corners[0, corner], corners[1, corner], corners[2, corner] = level, x, y - x
        a, b = source[i] * scale_a + floor_a, target[j] * scale_b + floor_b
        if j == len(target) - 1 or (i < len(source) - 1 and below_a + a <= below_b + b):
            level = below_a = below_a + a
            x, y = i + 0.5, max(y, j - 0.5 + min((level - below_b) / b, 1.0))
            i += 1
        else:
            level = below_b = below_b + b
            x, y = max(x, i - 0.5 + min((level - below_a) / a, 1.0)), j + 0.5
            j += 1
    last = corners.shape[1] - 1
    corners[0, last], corners[1, last] = 1.0, len(source) - 0.5
    corners[2, last] = len(target) - len(source)


@compiled
def sweep(
    corners: np.ndarray, values: np.ndarray, t: float, first: float, step: float, out: np.ndarray
) -> None:
    """Fill ``out`` with the ``values`` carried by the particles at ``first + i * step`` at ``t``.

    There is a value for each of the ``corners``. Past the outer ones it is constant.
    """
    starts, shifts, last, k = corners[1], corners[2], np.uint64(len(values) - 2), np.uint64(0)
    one, stride = np.uint64(1), np.uint64(STRIDE)
    for i in range(len(out)):
        point = first + i * step
        while k + stride <= last and starts[k + stride] + t * shifts[k + stride] <= point:
            k += stride
        for jump in (np.uint64(4), np.uint64(2), one):
            ahead = min(k + jump, last)
            k = ahead if starts[ahead] + t * shifts[ahead] <= point else k
        left = starts[k] + t * shifts[k]
        width = starts[k + one] + t * shifts[k + one] - left
        share = min(max((point - left) / max(width, 1e-300), 0.0), 1.0)
        out[i] = values[k] + share * (values[k + one] - values[k])
