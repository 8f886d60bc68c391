"""Poisson's equation with no flux through the walls, by the cosine transform."""

from functools import reduce

import numpy as np

from geonet.arrays.caches import cached
from geonet.arrays.fourier import filtered
from geonet.arrays.kinds import Array
from geonet.grid import Grid


def solve_poisson(source: Array, grid: Grid) -> Array:
    """Return the zero-mean p with -Lap p = ``source``, ``(batch, 1, *shape)`` in float32."""
    return filtered(source, inverse_eigenvalues(grid.shape, grid.spacing))


@cached
def inverse_eigenvalues(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """Return one over each mode's eigenvalue of minus the Laplacian, or 0 for the constant one."""
    lines = [
        (2 / h * np.sin(np.pi / 2 * np.arange(n) / n)).astype(np.float32) ** 2
        for n, h in zip(shape, spacing, strict=True)
    ]
    eigenvalues = reduce(np.add.outer, lines)[None, None]
    eigenvalues.flat[0] = np.inf
    return np.reciprocal(eigenvalues, out=eigenvalues)
