"""Gaussian mixtures on a box: the five named families, and a broad one for training."""

import math
from dataclasses import dataclass

import numpy as np

from geonet.data.cells import centres, normalise
from geonet.data.streams import log_uniform, rotations

Range = tuple[float, float]

# Cells a side, by dimension, from which `Mixture.masses` has the accuracy it states.
_FINE_SIDE = {1: 2048, 2: 256, 3: 64}


@dataclass(frozen=True)
class Mixture:
    """Continuous densities sum_k w_k N(mean_k, covariance_k), cut off at the walls of a box.

    The box runs from 0 to ``lengths``. Leading axes of the arrays make a batch.
    """

    lengths: tuple[float, ...]
    weights: np.ndarray
    """``(..., components)``; zero for a component that only pads the batch."""
    means: np.ndarray
    """``(..., components, ndim)``"""
    covariances: np.ndarray
    """``(..., components, ndim, ndim)``"""

    def __getitem__(self, index: int | tuple[int, ...]) -> Mixture:
        return Mixture(
            self.lengths, self.weights[index], self.means[index], self.covariances[index]
        )

    def masses(self, shape: tuple[int, ...]) -> np.ndarray:
        """Return float64 cell masses ``(..., *shape)`` of total 1, on any grid over the box.

        For the named families the L1 error is below 1e-5.
        """
        ndim = len(shape)
        factors = [math.ceil(_FINE_SIDE[ndim] / n) for n in shape]
        fine = self.quick_masses(
            tuple(n * f for n, f in zip(shape, factors, strict=True)), np.float64
        )
        blocks = [size for pair in zip(shape, factors, strict=True) for size in pair]
        return fine.reshape(*fine.shape[:-ndim], *blocks).sum(axis=tuple(range(-1, -2 * ndim, -2)))

    def quick_masses(self, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
        """Return cell masses ``(..., *shape)`` of total 1, from one evaluation in each cell.

        Averaging over a cell of width h adds h^2 / 12 to each variance, up to O(h^4).
        """
        ndim = len(shape)
        per_length = np.divide(shape, self.lengths)
        means = self.means * per_length - np.divide(shape, 2)
        covariances = self.covariances * np.outer(per_length, per_length) + np.eye(ndim) / 12
        precisions = np.linalg.inv(covariances)

        # The log-density is a quadratic in x, so one matrix product evaluates every component.
        rows, columns = np.triu_indices(ndim)
        quadratic = -precisions[..., rows, columns] * np.where(rows == columns, 0.5, 1)
        linear = (precisions @ means[..., None])[..., 0]
        constant = -0.5 * (linear * means).sum(axis=-1, keepdims=True)
        x: np.ndarray = centres(shape).astype(dtype)
        monomials = np.concatenate([x[rows] * x[columns], x, np.ones_like(x[:1])])
        logs = np.concatenate([quadratic, linear, constant], axis=-1).astype(dtype) @ monomials

        # Subnormal numbers are many times slower, here and in whatever reads the result.
        np.maximum(logs, np.log(np.finfo(dtype).tiny) / 2, out=logs)
        heights = (self.weights / np.sqrt(np.linalg.det(covariances))).astype(dtype)
        values = heights[..., None, :] @ np.exp(logs, out=logs)
        return normalise(values.reshape(*self.weights.shape[:-1], *shape), ndim)


@dataclass(frozen=True)
class Family:
    """A law of pairs of mixtures. Each range is that of a uniform draw."""

    side: float
    shape: tuple[int, ...]
    """The grid that the family usually comes on."""
    components: tuple[tuple[int, int], ...]
    """The possible numbers of components in the source and in the target."""
    means: Range
    variances: tuple[Range, ...] = ()
    """The components take these ranges in turn."""
    deviations: Range | None = None
    """Standard deviations, in place of ``variances``."""
    covariance: float = 0.0
    correlation: float = 0.0
    weights: Range = (1.0, 1.0)

    def draw(
        self, rng: np.random.Generator, count: int, components: tuple[int, int] | None = None
    ) -> Mixture:
        """Return a batch ``(count, 2)`` of sources and targets; ``components`` fixes (k0, k1)."""
        ndim = len(self.shape)
        choices = np.array([components] if components else self.components)
        used = rng.choice(choices, count)
        size = (count, 2, int(choices.max()))
        weights = rng.uniform(*self.weights, size) * (np.arange(size[-1]) < used[..., None])
        means = rng.uniform(*self.means, (*size, ndim))
        if self.deviations:
            variances = rng.uniform(*self.deviations, (*size, ndim)) ** 2
        else:
            low, high = np.resize(self.variances, (size[-1], 2)).T[..., None]
            variances = rng.uniform(low, high, (*size, ndim))
        scales = np.sqrt(variances[..., :, None] * variances[..., None, :])
        upper = np.triu(rng.uniform(-1, 1, scales.shape), 1)
        couplings = (upper + upper.mT) * (self.covariance + self.correlation * scales)
        return Mixture((self.side,) * ndim, weights, means, couplings + scales * np.eye(ndim))


_AGAINST_TWO = ((3, 2), (4, 2), (5, 2))

# fmt: off
FAMILIES = {
    "gmm1d": Family(10, (100,), ((6, 6),), (2, 8), deviations=(0.5, 0.6)),
    "gmm2d": Family(
        5, (32, 32), ((12, 12),), (0.8, 4.2), ((0.35, 0.4), (0.75, 0.9)), covariance=0.1),
    "gmm2d-poster": Family(
        5, (32, 32), _AGAINST_TWO, (1.2, 3.8), ((0.35, 0.75),), covariance=0.2, weights=(0.5, 1.5)),
    "gmm2d-sparse": Family(
        5, (32, 32), _AGAINST_TWO, (0.8, 4.2), ((0.1, 0.5),), correlation=0.5, weights=(0.5, 1.5)),
    "gmm3d": Family(4, (32, 32, 32), ((5, 5),), (0.8, 3.2), ((0.275, 0.3),), covariance=0.1),
}
# fmt: on


def broad_mixtures(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return ``(count, *shape)`` masses of 1 to 8 Gaussians of any width, tilt and place.

    One in three lies on a faint, flat background.
    """
    ndim, most = len(shape), 8
    size = (count, most)
    weights = log_uniform(rng, 0.3, 1, size) * (
        np.arange(most) <= rng.integers(most, size=(count, 1))
    )
    margin = rng.uniform(0, 0.25, (count, 1, 1))
    means = rng.uniform(margin, 1 - margin, (*size, ndim)) * shape
    side = math.prod(shape) ** (1 / ndim)
    typical = log_uniform(rng, max(0.02 * side, 1.2), 0.22 * side, (count, 1, 1))
    deviations = typical * log_uniform(rng, 0.6, 1.6, (*size, ndim))
    axes = rotations(rng, size, ndim) * deviations[..., None, :]
    masses = Mixture(shape, weights, means, axes @ axes.mT).quick_masses(shape)
    background = log_uniform(rng, 0.01, 0.5, count) * (rng.random(count) < 1 / 3)
    background = background.astype(np.float32).reshape(count, *[1] * ndim)
    return (1 - background) * masses + background / math.prod(shape)
