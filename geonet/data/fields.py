"""Densities made from Gaussian random fields."""

import numpy as np
from scipy.fft import idctn

from geonet.data.cells import normalise
from geonet.data.streams import log_uniform


def gaussian_fields(
    rng: np.random.Generator,
    count: int,
    shape: tuple[int, ...],
    decay: tuple[float, float],
    corner: tuple[float, float],
) -> np.ndarray:
    """Return float32 fields ``(count, *shape)`` of mean 0 and variance 1.

    Cosine mode k, in half waves along the longest side, has amplitude (1 + |k / c|^2)^(-d / 2),
    with d and c drawn for each field from the ranges ``decay`` and ``corner``.
    """
    axes = tuple(range(1, len(shape) + 1))
    each = (count, *[1] * len(shape))
    waves = np.ix_(*[np.arange(n, dtype=np.float32) * (max(shape) / n) for n in shape])
    squares = sum(k**2 for k in waves) / log_uniform(rng, *corner, each).astype(np.float32) ** 2
    amplitudes = np.exp(np.log1p(squares) * (-rng.uniform(*decay, each) / 2).astype(np.float32))
    modes = amplitudes * rng.standard_normal((count, *shape), dtype=np.float32)
    modes.reshape(count, -1)[:, 0] = 0
    fields = idctn(modes, axes=axes, norm="ortho", overwrite_x=True)
    return fields / np.sqrt(np.square(fields).mean(axis=axes, keepdims=True))


def log_normal_fields(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of exp(s f): f from rough to smooth, s from 0.15 to 2."""
    ndim = len(shape)
    fields = gaussian_fields(rng, count, shape, (ndim / 2 + 0.2, ndim / 2 + 3), (1, 6))
    contrast = log_uniform(rng, 0.15, 2, (count, *[1] * ndim)).astype(np.float32)
    return normalise(np.exp(contrast * fields), ndim)


def cosine_series(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of 1 + a few low cosines, dipping by 20 to 98 %."""
    ndim = len(shape)
    fields = gaussian_fields(rng, count, shape, (8, 12), (3, 12))
    lowest = fields.min(axis=tuple(range(1, ndim + 1)), keepdims=True)
    dip = rng.uniform(0.2, 0.98, lowest.shape).astype(np.float32)
    return normalise(1 - dip * fields / lowest, ndim)
