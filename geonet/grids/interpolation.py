"""Reading a field between its nodes."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.formulas import Field, Patch, Value, Vector, clip
from geonet.grids.differences import along


def enclosing(field: Field, position: Vector) -> tuple[Patch, Vector]:
    """Return the patch around an index ``position``, and the weights of its far nodes."""
    patch = field.patch(position)
    return patch, [clip(fraction, 0.0, 1.0) for fraction in patch.fractions]


def linear(patch: Patch, weights: Vector, channel: int, slopes: bool = False) -> Sequence[Value]:
    """Return the multilinear interpolant and, if asked, its slope per node along each axis."""
    pairs = [
        patch.pair(channel, (*offset, 0)) for offset in product((0, 1), repeat=len(weights) - 1)
    ]
    jets = [[value] for pair in pairs for value in pair]
    for weight in reversed(weights):
        merged = []
        for low, high in zip(jets[::2], jets[1::2], strict=True):
            rises = [b - a for a, b in zip(low, high, strict=True)]
            value, *rest = (a + weight * rise for a, rise in zip(low, rises, strict=True))
            merged.append([value, rises[0], *rest] if slopes else [value])
        jets = merged
    return jets[0]


def bends(field: Field, channel: int, position: Vector) -> Vector:
    """Return the second difference along each axis, at the inner node nearest to ``position``."""
    ndim, nearest = len(position), field.patch([x + 0.5 for x in position], 1, 1)
    before, middle = nearest.pair(channel, along(ndim, ndim - 1, -1))
    below = [nearest.read(channel, along(ndim, k, -1)) for k in range(ndim - 1)] + [before]
    return [low + nearest.read(channel, along(ndim, k)) - 2 * middle for k, low in enumerate(below)]


def blur(weights: Vector) -> Vector:
    """Return the share of each of the `bends` that linear interpolation adds to the true value."""
    return [0.5 * weight * (1 - weight) for weight in weights]


def sample(field: Field, channel: int, position: Vector) -> Value:
    """Return the multilinear interpolant at an index ``position``, constant past the edges."""
    return linear(*enclosing(field, position), channel)[0]


def cubic_weights(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the four nodes around each position, and their weights in cubic interpolation."""
    nodes = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    gaps = np.abs(positions[:, None] - nodes)
    return nodes, (gaps - 1) * (gaps - 2) * np.where(gaps < 1, (gaps + 1) / 2, (3 - gaps) / 6)


def cubic_matrix(size: int, positions: np.ndarray, dtype: type) -> Banded:
    """Return cubic interpolation from the cell centres, mirrored at the walls."""
    cells, weights = cubic_weights(positions)
    cells %= 2 * size
    return Banded.of(np.minimum(cells, 2 * size - 1 - cells), weights, dtype)
