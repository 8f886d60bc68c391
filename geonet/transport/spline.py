"""Smooth, mass-conserving reconstruction of a density from its cell masses.

Along each axis in turn, a cubic spline passes through the running sums. Its slopes are clipped to
[0, 3 x the smaller adjacent mass], which keeps it monotone, so the density is never negative.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from scipy.sparse import csr_array
from torch import Tensor

from geonet.transport.banded import AxisMap, stencil
from geonet.transport.tables import cached

REACH = 12
"""A cell's pull on a slope falls by 2 + sqrt(3) per cell; beyond this many it is under 2e-7."""


def slope_matrix(size: int) -> csr_array:
    """Return the map from ``size`` masses to the not-a-knot spline's density at their faces."""
    span = min(size, 2 * REACH)
    knots = np.arange(span + 1)
    weights = CubicSpline(knots, np.tri(span + 1, span, -1))(knots, 1)
    faces = np.arange(size + 1)
    first = np.clip(faces - REACH, 0, size - span)
    columns = first[:, None] + np.arange(span)
    layout = (weights[faces - first].ravel(), columns.ravel(), np.arange(size + 2) * span)
    return csr_array(layout, (size + 1, size))


def interval_matrices(size: int, low: np.ndarray, high: np.ndarray) -> tuple[csr_array, csr_array]:
    """Return the maps from masses and from slopes to the mass between ``low`` and ``high``.

    Positions count cells from the lower wall. The outer cells' cubics continue past the walls.
    """
    first = np.clip(np.floor(low), 0, size - 1).astype(int)
    counts = np.clip(np.ceil(high), first + 1, size).astype(int) - first
    rows = np.repeat(np.arange(len(low)), counts)
    cells = first[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    s = np.clip(
        np.stack([low[rows], high[rows]]) - cells,
        np.where(cells == 0, -np.inf, 0),
        np.where(cells == size - 1, np.inf, 1),
    )
    hermite = np.stack([s * s * (3 - 2 * s), s * (1 - s) ** 2, s * s * (s - 1)])
    mass, lower, upper = hermite[:, 1] - hermite[:, 0]
    of_slopes = (np.r_[lower, upper], (np.r_[rows, rows], np.r_[cells, cells + 1]))
    return (
        csr_array((mass, (rows, cells)), (len(low), size)),
        csr_array(of_slopes, (len(low), size + 1)),
    )


class Intervals:
    """The reconstruction's mass in fixed intervals along one (negative) axis."""

    def __init__(
        self,
        size: int,
        low: np.ndarray,
        high: np.ndarray,
        axis: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        # A wall has one neighbour. The next cell stands in for the other, so that a lone lit cell
        # at a wall keeps its centre.
        around = stencil(size, {0: 3.0})[np.r_[1 % size, :size, (size - 2) % size]]
        matrices = [slope_matrix(size), around[:-1], around[1:]]
        matrices += interval_matrices(size, low, high)
        self.slopes, self.below, self.above, self.of_masses, self.of_slopes = (
            AxisMap([matrix], axis, -axis, dtype, device) for matrix in matrices
        )

    def __call__(self, masses: Tensor) -> Tensor:
        limit = torch.minimum(self.below(masses), self.above(masses))
        slopes = torch.minimum(self.slopes(masses), limit).relu_()
        return self.of_masses(masses).add_(self.of_slopes(slopes)).relu_()


@cached
def _recut(
    size: int, cells: int, axis: int, dtype: torch.dtype, device: torch.device
) -> Callable[[Tensor], Tensor]:
    faces = np.arange(cells + 1) * size / cells
    if size % cells == 0:  # Whole cells are pooled, so the slopes play no part.
        pooling, _ = interval_matrices(size, faces[:-1], faces[1:])
        return AxisMap([pooling], axis, -axis, dtype, device)
    return Intervals(size, faces[:-1], faces[1:], axis, dtype, device)


def resample(masses: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Return the masses ``(..., *shape)`` of the same density on another grid over the same box."""
    # Shrinking first keeps every intermediate no larger than the input or the output.
    for axis in sorted(range(-1, -len(shape) - 1, -1), key=lambda k: shape[k] > masses.shape[k]):
        if masses.shape[axis] != shape[axis]:
            recut = _recut(masses.shape[axis], shape[axis], axis, masses.dtype, masses.device)
            masses = recut(masses)
    return masses
