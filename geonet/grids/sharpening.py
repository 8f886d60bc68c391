"""Reading a density through a learned reconstruction, whose sub-cells are taken to be flat."""

import math
from collections.abc import Callable

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array, beside, to_host
from geonet.grids import reconstruction

Sharpen = Callable[[np.ndarray, int], np.ndarray]
"""From one density, and 2 or 4 cuts along each axis, to its sub-cells' masses in float32."""

SPARE_SUB_CELLS = 2**22
"""So many sub-cells may be made on the way to an output of any size."""


def resample(masses: Array, shape: tuple[int, ...], sharpen: Sharpen | None) -> Array:
    """Return the masses ``(..., *shape)`` over the same box; without ``sharpen``, the spline's."""
    sizes = tuple(masses.shape[-len(shape) :])
    if sharpen is None or not any(map(int.__mod__, sizes, shape, strict=True)):
        return reconstruction.resample(masses, shape)
    densities = to_host(masses).reshape(-1, *sizes)
    result = np.array([_resampled(density, shape, sharpen) for density in densities])
    return beside(masses, result.reshape(*masses.shape[: -len(shape)], *shape))


def _resampled(masses: np.ndarray, shape: tuple[int, ...], sharpen: Sharpen) -> np.ndarray:
    """Cut the cells until they are as fine as the output's, and then share them out by overlap."""
    most, growth = max(SPARE_SUB_CELLS, math.prod(shape) << len(shape)), 2**masses.ndim
    is_cut = False
    while masses.size * growth <= most:
        need = max(np.divide(shape, masses.shape))
        if is_cut and need <= 1:
            break
        halves = masses.size * growth**2 > most or need == 2 or (is_cut and need < 2)
        masses, is_cut = _exact_sub_cells(masses, 2 if halves else 4, sharpen), True
    for axis in sorted(range(-len(shape), 0), key=lambda k: shape[k] > masses.shape[k]):
        if masses.shape[axis] != shape[axis]:
            masses = _recut(masses.shape[axis], shape[axis], np.float64, False).along(masses, axis)
    return masses


def _exact_sub_cells(masses: np.ndarray, cuts: int, sharpen: Sharpen) -> np.ndarray:
    """Return sub-cells in float64 that add up to their cell's mass in that precision."""
    fine = sharpen(masses, cuts).astype(float)
    factors = masses / np.maximum(reconstruction.resample(fine, masses.shape), 1e-300)
    blocks = fine.reshape([size for n in masses.shape for size in (n, cuts)])
    blocks *= factors.reshape([size for n in masses.shape for size in (n, 1)])
    return fine


def masses_and_moments(fine: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Return flat float32 cells' masses in ``shape`` cells, then their moments along each axis.

    A moment is about the cell's centre, in its widths.
    """
    results = [fine]
    for axis in range(-1, -len(shape) - 1, -1):
        size, cells = fine.shape[axis], shape[axis]
        moment = _recut(size, cells, np.float32, True).along(results[0], axis)
        results = [_recut(size, cells, np.float32, False).along(x, axis) for x in results]
        results.insert(1, moment)
    return results


def overlaps(
    size: int, low: np.ndarray, high: np.ndarray, dtype: type, moments: bool = False
) -> Banded:
    """Return the mass of flat cells in intervals, whose ends count cells from the first wall.

    The outer cells continue past the walls.
    """
    first = np.floor(low).astype(int)[:, None]
    cells = first + np.arange(int((np.ceil(high)[:, None] - first).max()))
    tops, bottoms = np.minimum(high[:, None], cells + 1), np.maximum(low[:, None], cells)
    weights = (tops - bottoms).clip(0)
    if moments:
        weights *= ((tops + bottoms) / 2 - low[:, None]) / (high - low)[:, None] - 0.5
    return Banded.of(cells.clip(0, size - 1), weights, dtype)


@cached
def _recut(size: int, cells: int, dtype: type, moments: bool) -> Banded:
    faces = np.arange(cells + 1) * size / cells
    return overlaps(size, faces[:-1], faces[1:], dtype, moments)
