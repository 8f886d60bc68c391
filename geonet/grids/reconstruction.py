"""Smooth, mass-conserving reconstruction of a density from its cell masses.

Along each axis in turn, a cubic spline passes through the running sums. Its slopes are clipped to
[0, 3 x the smaller adjacent mass], which keeps it monotone, so the density is never negative.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.caches import cached
from geonet.arrays.formulas import Field, Vector, maximum, minimum, where
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, without_negatives
from geonet.grids.differences import along

REACH = 12
"""A cell's pull on a slope falls by 2 + sqrt(3) per cell; beyond this many it is under 2e-7."""


@dataclass(frozen=True)
class Intervals:
    """The reconstruction's mass in fixed intervals of a line."""

    of_masses: Banded
    of_slopes: Banded | None
    """None if every interval is made of whole cells."""

    @classmethod
    def between(cls, size: int, low: np.ndarray, high: np.ndarray, dtype: Any) -> Intervals:
        """``low`` and ``high`` are positions. The outer cells' cubics continue past the walls."""
        ends = np.stack([low, high])[..., None] + 0.5
        first = np.clip(np.floor(ends[0]), 0, size - 1).astype(int)
        reach = (np.clip(np.ceil(ends[1]), first + 1, size) - first).max()
        cells = first + np.arange(int(reach))
        s = np.clip(
            ends - cells, np.where(cells == 0, -np.inf, 0), np.where(cells == size - 1, np.inf, 1)
        )
        hermite = np.stack([s * s * (3 - 2 * s), s * (1 - s) ** 2, s * s * (s - 1)])
        mass, lower, upper = (hermite[:, 1] - hermite[:, 0]) * (cells < size)
        cells = np.minimum(cells, size - 1)
        faces, weights = np.hstack([cells, cells + 1]), np.hstack([lower, upper])
        of_slopes = Banded.of(faces, weights, dtype) if weights.any() else None
        return cls(Banded.of(cells, mass, dtype), of_slopes)

    def along(self, masses: Array, axis: int) -> Array:
        """Return the intervals' masses along a negative ``axis``; some may round below 0."""
        pooled = self.of_masses.along(masses, axis)
        if self.of_slopes is None:
            return pooled
        return self.of_slopes.along(_face_densities(masses, axis), axis, pooled)


def resample(masses: Array, shape: tuple[int, ...]) -> Array:
    """Return the masses ``(..., *shape)`` of the same density on another grid over the same box."""
    if tuple(masses.shape[-len(shape) :]) == shape:
        return masses
    # Shrinking first keeps every intermediate no larger than the input or the output.
    for axis in sorted(range(-1, -len(shape) - 1, -1), key=lambda k: shape[k] > masses.shape[k]):
        if masses.shape[axis] != shape[axis]:
            masses = _recut(masses.shape[axis], shape[axis], masses.itemsize).along(masses, axis)
    return without_negatives(masses)


@cached
def _recut(size: int, cells: int, itemsize: int) -> Intervals:
    faces = np.arange(cells + 1) * size / cells - 0.5
    return Intervals.between(size, faces[:-1], faces[1:], f"f{itemsize}")


def _face_densities(masses: Array, axis: int) -> Array:
    """Return the spline's clipped slopes at the faces across a negative ``axis``."""
    size = masses.shape[axis]
    slopes = _slope_matrix(size, masses.itemsize).along(masses, axis)
    # Seen as rows and columns, arrays of any number of axes share two compiled loops.
    if axis == -1:
        lines, faces = masses.reshape(1, 1, -1, size), slopes.reshape(1, 1, -1, size + 1)
    else:
        inner = math.prod(masses.shape[axis + 1 :])
        lines, faces = masses.reshape(-1, 1, size, inner), slopes.reshape(-1, 1, size + 1, inner)
    return _clip((len(faces), *faces.shape[2:]), faces, lines, int(axis == -1)).reshape(
        slopes.shape
    )


@kernel
def _clip(face: Vector, slopes: Field, masses: Field, axis: int) -> Vector:
    far_below, below, above, far_above = (masses(0, along(2, axis, k)) for k in range(-2, 2))
    # A wall has one neighbour. The next cell stands in for the other, so that a lone lit cell at a
    # wall keeps its centre.
    below = where(face[axis] < 1, far_above, below)
    above = where(face[axis] >= masses.sizes[axis], far_below, above)
    return [maximum(minimum(slopes(), 3 * minimum(below, above)), 0.0)]


@cached
def _slope_matrix(size: int, itemsize: int) -> Banded:
    """Return the map from ``size`` masses to the not-a-knot spline's density at their faces."""
    span, faces = min(size, 2 * REACH), np.arange(size + 1)
    first = np.clip(faces - REACH, 0, size - span)
    weights = _short_line_slopes(span)[faces - first]
    return Banded.of(first[:, None] + np.arange(span), weights, f"f{itemsize}")


def _short_line_slopes(size: int) -> np.ndarray:
    if size < 3:
        return np.array([[1.0], [1.0]] if size == 1 else [[1.5, -0.5], [0.5, 0.5], [-0.5, 1.5]])
    left = 4 * np.eye(size + 1) + np.eye(size + 1, k=1) + np.eye(size + 1, k=-1)
    right = 3 * (np.eye(size + 1, size) + np.eye(size + 1, size, -1))
    left[0, :2], right[0, :2] = (1, 2), (2.5, 0.5)
    left[-1], right[-1] = left[0, ::-1], right[0, ::-1]
    return np.linalg.solve(left, right)
