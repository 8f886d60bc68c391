"""Carry colours along the flow of the channels' sum."""

import numpy as np

from geonet.arrays.formulas import Field, Vector, total
from geonet.arrays.kernels import kernel
from geonet.grids.interpolation import enclosing, linear

# Weight of an empty cell, relative to the fullest: it counts only where no lit cell is near.
EMPTY_WEIGHT = 1e-6


def colour_table(amounts: np.ndarray) -> np.ndarray:
    """Return ``(channel, *shape)`` whose channel ratios are defined in empty cells too.

    An empty cell gets a trace of the nearest lit cell's colour, so that a particle traced back to
    just outside a shape still finds that shape's colour.
    """
    table = amounts / amounts.sum(axis=0).max()
    empty = table.sum(axis=0) < EMPTY_WEIGHT
    if empty.any():
        from scipy.ndimage import distance_transform_edt  # Slow to import.

        nearest = distance_transform_edt(empty, return_distances=False, return_indices=True)
        colours = table[:, *nearest[:, empty]]
        table[:, empty] = EMPTY_WEIGHT * colours / colours.sum(axis=0)
    # Interpolation needs two nodes on every axis.
    return np.pad(table, [(0, 0), *((0, n == 1) for n in empty.shape)], "edge").astype(np.float32)


def shares(table: np.ndarray, displacement: np.ndarray) -> np.ndarray:
    """Return each channel's share of the sum at x + displacement(x), ``(channel, *shape)``.

    ``displacement`` is ``(ndim, *shape)`` in cells.
    """
    shifts = displacement.astype(np.float32)[None]
    return _shares((1, *displacement.shape[1:]), table[None], shifts, len(table))[0]


@kernel
def _shares(cell: Vector, table: Field, shifts: Field, channels: int) -> Vector:
    patch, weights = enclosing(table, [x + shifts(k) for k, x in enumerate(cell)])
    found = [linear(patch, weights, channel)[0] for channel in range(channels)]
    return [amount / total(found) for amount in found]
