"""Poisson's equation with no flux through the walls, by the discrete cosine transform."""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import fft

Field = NDArray[np.float32]

LONGEST_MATRIX = 256
"""Up to this length, a product with the transform's matrix is faster than the fast transform."""


def poisson_solver(shape: tuple[int, ...], spacing: tuple[float, ...]) -> Callable[[Field], Field]:
    """Return the map from f to the zero-mean p with -Lap p = f. The mean of f is ignored.

    Both may have any shape with as many entries as ``shape``.
    """
    per_axis = [
        (2 / h * np.sin(np.pi * np.arange(n) / (2 * n))) ** 2
        for n, h in zip(shape, spacing, strict=True)
    ]
    eigenvalues = functools.reduce(np.add.outer, per_axis).ravel()
    eigenvalues[0] = np.inf
    inverse = (1 / eigenvalues).astype(np.float32)
    forward, backward = _transforms(shape, fft.dct), _transforms(shape, fft.idct)

    def solve(values: Field) -> Field:
        result = values
        for transform in forward:
            result = transform(result)
        result = result.ravel() * inverse
        for transform in backward:
            result = transform(result)
        return result.reshape(values.shape)

    return solve


@functools.lru_cache(maxsize=16)
def _transforms(shape: tuple[int, ...], dct: Callable) -> list[Callable[[Field], Field]]:
    return [_along(dct, n, math.prod(shape[axis + 1 :])) for axis, n in enumerate(shape)]


def _along(dct: Callable, length: int, stride: int) -> Callable[[Field], Field]:
    if length > LONGEST_MATRIX:
        return lambda values: dct(values.reshape(-1, length, stride), axis=1, norm="ortho")
    matrix = dct(np.eye(length), axis=0, norm="ortho").astype(np.float32)
    if stride > 1:
        return lambda values: matrix @ values.reshape(-1, length, stride)
    transposed = matrix.T.copy()
    return lambda values: values.reshape(-1, length) @ transposed
