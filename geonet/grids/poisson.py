"""Poisson's equation with no flux through the walls, by the cosine transform."""

from typing import Any

import numpy as np

from geonet.arrays.caches import cached
from geonet.arrays.formulas import Field, Value, Vector, total, where
from geonet.arrays.fourier import cosine_transform
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array
from geonet.grid import Grid


def solve_poisson(source: Array, grid: Grid) -> Array:
    """Return the zero-mean p with -Lap p = ``source``, ``(batch, 1, *shape)`` in float32."""
    return filtered(source, grid, _divide_by_eigenvalue)


def filtered(values: Array, grid: Grid, scale: Any, *arguments: Any) -> Array:
    """Return ``values`` with their cosine modes changed by a kernel.

    It is ``scale(cell, modes, *arguments, *lines)``, and gives ``lines`` to `inverse_eigenvalue`.
    """
    axes = range(-len(grid.shape), 0)
    for axis in axes:
        values = cosine_transform(values, axis, False)
    values = scale(
        (len(values), *grid.shape), values, *arguments, *_lines(grid.shape, grid.spacing)
    )
    for axis in axes:
        values = cosine_transform(values, axis, True)
    return values


def inverse_eigenvalue(lines: tuple[Field, ...]) -> Value:
    """Return one over this mode's eigenvalue of minus the Laplacian, or 0 for the constant mode."""
    eigenvalue = total(line() for line in lines)
    return where(eigenvalue > 0, 1 / eigenvalue, 0.0)


@kernel
def _divide_by_eigenvalue(cell: Vector, modes: Field, *lines: Field) -> Vector:
    return [modes() * inverse_eigenvalue(lines)]


@cached
def _lines(shape: tuple[int, ...], spacing: tuple[float, ...]) -> list[np.ndarray]:
    """Return each axis's eigenvalues, as a field that is one cell thick on the other axes."""
    waves = np.indices(shape, sparse=True)
    return [
        ((2 / h * np.sin(np.pi / 2 * wave / n)) ** 2).astype(np.float32)[None, None]
        for wave, n, h in zip(waves, shape, spacing, strict=True)
    ]
