"""A user's densities cut into tiles at their own resolution, for training a reconstruction."""

from itertools import product

import numpy as np

from geonet.data.cells import normalise

LONGEST_SIDE = {2: 128, 3: 48}
SHORTEST_SIDE = 16
MOST_TILES = 64
"""A larger density gives this many, spread evenly over those that have mass."""


def cut(masses: np.ndarray, name: str) -> list[np.ndarray]:
    """Return float32 tiles of mass 1. They overlap where the sides do not come out even."""
    if masses.ndim not in LONGEST_SIDE or min(masses.shape) < SHORTEST_SIDE:
        raise ValueError(
            f"{name} has the shape {masses.shape}. A reconstruction learns from densities of 2 or "
            f"3 axes, with at least {SHORTEST_SIDE} cells along each."
        )
    side = LONGEST_SIDE[masses.ndim]
    starts = [np.linspace(0, max(n - side, 0), -(-n // side), dtype=int) for n in masses.shape]
    tiles = [masses[*(slice(a, a + side) for a in corner)] for corner in product(*starts)]
    tiles = [tile for tile in tiles if tile.any()]
    chosen = np.linspace(0, len(tiles) - 1, min(len(tiles), MOST_TILES), dtype=int)
    return [normalise(tiles[k], masses.ndim).astype(np.float32) for k in chosen]


def stacked(tiles: list[np.ndarray]) -> np.ndarray:
    """Return the tiles on one grid. A smaller one is mirrored outward, which keeps its scale."""
    shape = np.max([tile.shape for tile in tiles], 0)
    padded = [np.pad(x, [(0, n) for n in np.subtract(shape, x.shape)], "symmetric") for x in tiles]
    return normalise(np.stack(padded), len(shape))
