"""The network and its use on whole densities. It needs no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.banded import Banded
from geonet.arrays.caches import cached
from geonet.arrays.kinds import Array, as_single
from geonet.arrays.threads import spread
from geonet.networks.reconstruction.patches import CONTEXTS, EMPTY, FEATURES, Patches, neighbours
from geonet.networks.reconstruction.symmetry import orders, symmetries
from geonet.settings import require_range

CUTS = 4
"""The network cuts a cell this many times along each axis."""
FAINT = 0.01
"""A cell with less than this share of the mean occupied cell's mass is left flat."""
CELLS_AT_ONCE = 512


@dataclass(frozen=True)
class ReconstructionConfig:
    ndim: int
    channels: int = 20
    """A hidden layer has this many units for each symmetry: 8 in 2-D and 48 in 3-D."""
    depth: int = 3
    """The number of hidden layers."""
    square_reach: int = 10
    """The network sees the cells within the root of this distance."""

    def __post_init__(self) -> None:
        if self.ndim not in (2, 3):
            raise ValueError("A reconstruction is for 2-D or 3-D densities; a line needs none.")
        limits = {"channels": (1, 64), "depth": (1, 16), "square_reach": (self.ndim, 50)}
        for name, (low, high) in limits.items():
            require_range(name, getattr(self, name), low, high)


@cached
def layer_orders(config: ReconstructionConfig) -> list[np.ndarray]:
    """Return how each symmetry orders each layer's inputs, and last the outputs."""
    ndim = config.ndim
    sub_cells = 2 * np.indices((CUTS,) * ndim).reshape(ndim, -1).T - (CUTS - 1)
    inputs = orders(neighbours(ndim, config.square_reach)[..., None], FEATURES)
    contexts = inputs.shape[1] + np.arange(CONTEXTS)
    inputs = np.hstack([inputs, np.tile(contexts, (len(inputs), 1))])
    hidden = orders(symmetries(ndim), config.channels)
    layers = [inputs, *[hidden] * (config.depth - 1), orders(sub_cells[..., None])]
    return [np.argsort(order) for order in layers]


def matrices(config: ReconstructionConfig, weights: Mapping[str, Array]) -> list[Array]:
    """Return each layer's ``(outputs, inputs)`` from a checkpoint's ``weights``, of either kind."""
    layers = [
        as_single(weights[f"layers.{index}"])[:, order].reshape(-1, order.shape[1])
        for index, order in enumerate(layer_orders(config))
    ]
    return [*layers[:-1], layers[-1].T - layers[-1].T.mean(0)]


class ReconstructionNetwork:
    """``weights`` are named as in a checkpoint."""

    def __init__(self, config: ReconstructionConfig, weights: Mapping[str, Any]) -> None:
        shapes = [(config.channels, order.shape[1]) for order in layer_orders(config)]
        if [weights[f"layers.{index}"].shape for index in range(len(weights))] != shapes:
            raise ValueError(f"its layers are not of the shapes {shapes}")
        self.config, self.offsets = config, neighbours(config.ndim, config.square_reach)
        self.layers = [Banded.dense(matrix, np.float32) for matrix in matrices(config, weights)]

    def sub_cells(self, masses: np.ndarray, cuts: int) -> np.ndarray:
        """Return float32 masses of one density, with each axis cut 2 or 4 times."""
        shape, ndim, total = masses.shape, masses.ndim, masses.sum()
        scale = total / np.count_nonzero(masses > EMPTY * total / masses.size)
        patches = Patches.of(masses[None] / scale, self.offsets, FAINT)
        fine = np.empty([size for n in shape for size in (n, cuts)], np.float32)
        blocks = fine.transpose(*range(0, 2 * ndim, 2), *range(1, 2 * ndim, 2))
        fine[:] = (masses / cuts**ndim).reshape([size for n in shape for size in (n, 1)])

        def fill(first: int) -> None:
            part = slice(first, first + CELLS_AT_ONCE)
            values = patches.features(part)
            for layer in self.layers[:-1]:
                values = layer.along(values, -1)
                np.maximum(values, 0, out=values)
            shares = np.maximum(
                self.layers[-1].along(values, -1) * patches.gates[part, None] + 1, 0
            )
            if cuts < CUTS:
                shares = _pooling(ndim).along(shares, -1)
            cells = np.unravel_index(patches.cells[part], shape)
            shares *= (masses[cells] / shares.sum(1))[:, None]
            blocks[cells] = shares.reshape(-1, *[cuts] * ndim)

        spread(fill, range(0, len(patches.cells), CELLS_AT_ONCE))
        return fine.reshape([n * cuts for n in shape])


@cached
def _pooling(ndim: int) -> Banded:
    """Return the sums of a cell's quarters in halves."""
    halves = np.ravel_multi_index(tuple(np.indices((CUTS,) * ndim) // 2), (2,) * ndim).ravel()
    return Banded.dense(np.arange(math.prod((2,) * ndim))[:, None] == halves, np.float32)
