"""Filtering in the basis of the cosine transform (DCT-II)."""

import math
from typing import Any

import numpy as np

from geonet.arrays.banded import Banded, there_and_back
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array, scaled
from geonet.arrays.threads import spread_range

DENSE_LIMIT = 320
"""Up to this many cells on an axis, a matrix product beats the FFT."""
CELLS_PER_THREAD = 2**16


def filtered(values: Array, gains: Array) -> Array:
    """Multiply the cosine modes of ``(batch, 1, *shape)`` by ``gains``, ``(1, 1, *shape)``.

    Both are of float32.
    """
    if type(values) is not np.ndarray:
        from geonet.arrays import autograd

        if autograd.is_compiled(values.device):
            return autograd.Filter.apply(filtered, _transformed, values, gains)
    there, back = _matrices(values.shape[2:])
    if there:
        return there_and_back(there, gains, back, values)
    return _transformed(scaled(_transformed(values), gains), inverse=True)


def _transformed(values: Array, inverse: bool = False) -> Array:
    for axis in range(2 - values.ndim, 0):
        values = _along(values, axis, inverse)
    return values


def _along(values: Array, axis: int, inverse: bool) -> Array:
    size = values.shape[axis]
    if size <= DENSE_LIMIT:
        return _matrix(size, inverse).along(values, axis)
    if isinstance(values, np.ndarray):
        return _by_scipy(values, axis, inverse)
    return _by_torch(values.movedim(axis, -1), inverse).movedim(-1, axis)


@cached
def _matrices(shape: tuple[int, ...]) -> list[tuple[Banded, ...]]:
    sizes = shape if max(shape) <= DENSE_LIMIT else ()
    return [tuple(_matrix(size, inverse) for size in sizes) for inverse in (False, True)]


@cached
def _matrix(size: int, inverse: bool) -> Banded:
    waves = np.cos(np.outer(np.arange(size), np.arange(size) + 0.5) * (np.pi / size))
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return Banded.dense(waves.T if inverse else waves, np.float32)


def _by_scipy(values: np.ndarray, axis: int, inverse: bool) -> np.ndarray:
    from scipy import fft  # Slow to import, and small grids do without it.

    lines = values.reshape(math.prod(values.shape[:axis]), values.shape[axis], -1)
    out, across = np.empty_like(lines), 0 if len(lines) > lines.shape[2] else 2

    def transform(first: int, last: int) -> None:
        part = (slice(None),) * across + (slice(first, last),)
        out[part] = (fft.idct if inverse else fft.dct)(lines[part], axis=1, norm="ortho", workers=1)

    spread_range(transform, lines.shape[across], values.size // CELLS_PER_THREAD)
    return out.reshape(values.shape)


def _by_torch(values: Any, inverse: bool) -> Any:
    """Take the real part of a padded FFT, turned by half a cell, along the last axis."""
    import torch

    size = values.shape[-1]
    angles = torch.arange(size, dtype=values.dtype, device=values.device) * (-math.pi / 2 / size)
    turns = torch.polar(torch.full_like(angles, math.sqrt(2 / size)), angles)
    turns[0] *= math.sqrt(0.5)
    if inverse:
        return torch.fft.fft(values * turns, 2 * size)[..., :size].real
    return (torch.fft.rfft(values, 2 * size)[..., :size] * turns).real
