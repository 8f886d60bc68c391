"""Carry colours along the flow of the channels' sum."""

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor
from torch.nn.functional import grid_sample

# Weight of an empty cell, relative to the fullest: it counts only where no lit cell is near.
EMPTY_WEIGHT = 1e-6


def colour_table(amounts: np.ndarray) -> Tensor:
    """Return ``(channel, *shape)`` whose channel ratios are defined in empty cells too.

    An empty cell gets a trace of the nearest lit cell's colour, so that a particle traced back to
    just outside a shape still finds that shape's colour.
    """
    total = amounts.sum(axis=0)
    table = amounts / total.max()
    empty = table.sum(axis=0) < EMPTY_WEIGHT
    if empty.any():
        nearest = distance_transform_edt(empty, return_distances=False, return_indices=True)
        colours = table[:, *nearest[:, empty]]
        table[:, empty] = EMPTY_WEIGHT * colours / colours.sum(axis=0)
    return torch.from_numpy(table).float()


def shares(table: Tensor, displacement: np.ndarray) -> np.ndarray:
    """Return each channel's share of the sum at x + displacement(x), ``(channel, *shape)``.

    ``displacement`` is ``(ndim, *shape)`` in cells, for 2 or 3 axes.
    """
    shape = table.shape[1:]
    centres = np.indices(shape, dtype=np.float32, sparse=True)
    axes = [(2 * (x + d) + 1) / n - 1 for x, d, n in zip(centres, displacement, shape, strict=True)]
    # grid_sample lists coordinates from the last axis to the first.
    points = torch.from_numpy(np.stack(axes[::-1], axis=-1, dtype=np.float32))
    found = grid_sample(table[None], points[None], padding_mode="border", align_corners=False)[0]
    return (found / found.sum(dim=0)).numpy()
