"""A source of training pairs, cut into batches that depend on the seed and the step alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from geonet.data.streams import Split, stream
from geonet.grid import Grid

Shape = tuple[int, ...]
Draw = Callable[[np.random.Generator, int, Shape], np.ndarray]
"""``(rng, count, shape)`` to the masses of ``count`` pairs, ``(count, 2, *shape)``."""

# Batches are drawn ahead of need, up to this many and this many cells of their sources.
_BATCHES_AHEAD = 32
_CELLS_AHEAD = 2**23


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    grids: dict[Shape, float]
    """The grids that batches come on, with their odds. The first is the usual one."""
    draw: Draw
    held_out: Draw | None = None
    """Draws validation pairs, where ``draw`` has only a finite set of images to choose from."""
    note: str = ""
    """What the user should know about how the data was read."""
    reuse: int = 1
    """If above 1, each drawn density serves about this many steps, with another partner in each.

    That saves most of the cost of drawing. It needs one grid, and independent sources and targets.
    """

    @property
    def shape(self) -> Shape:
        return next(iter(self.grids))

    def batch(self, split: Split, seed: int, step: int, size: int) -> tuple[Tensor, Grid]:
        """Return float32 masses ``(pairs, 2, *grid.shape)`` and their grid.

        The batch has about as many cells as ``size`` pairs on the usual grid. Validation stays on
        that grid.
        """
        rng = stream(split, seed, self.name, step)
        ahead = min(_BATCHES_AHEAD, math.ceil(_CELLS_AHEAD / (size * math.prod(self.shape))))
        if split != "train":
            ends = (self.held_out or self.draw)(rng, size, self.shape)
        elif len(self.grids) > 1:
            ends = _block(self, seed, step // ahead, size, ahead)[step % ahead].copy()
        elif self.reuse > 1:
            pool = _pool(self, seed, step // (self.reuse * ahead), size, ahead)
            ends = pool[rng.integers(len(pool), size=(size, 2)), [0, 1]]
        else:
            ends = self.draw(rng, size, self.shape)
        ends = np.ascontiguousarray(ends, dtype=np.float32)
        return torch.from_numpy(ends), Grid.unit(ends.shape[2:])


@lru_cache(maxsize=1)
def _block(source: Source, seed: int, index: int, size: int, batches: int) -> list[np.ndarray]:
    """Return batches on random grids. Those on one grid share a draw, whose cost is per call."""
    rng = stream("train", seed, source.name, index, "block")
    block: list[np.ndarray] = []
    for shape, repeats in zip(source.grids, shares(rng, source.grids, batches), strict=True):
        count = max(1, round(size * math.prod(source.shape) / math.prod(shape)))
        if repeats:
            block += np.split(rng.permutation(source.draw(rng, repeats * count, shape)), repeats)
    return [block[position] for position in rng.permutation(batches)]


@lru_cache(maxsize=1)
def _pool(source: Source, seed: int, index: int, size: int, batches: int) -> np.ndarray:
    rng = stream("train", seed, source.name, index, "pool")
    return np.concatenate([source.draw(rng, size, source.shape) for _ in range(batches)])


def shares(rng: np.random.Generator, weights: dict, total: int) -> list[int]:
    """Split ``total`` in proportion to the values of ``weights``, rounding up or down at random."""
    sums = np.cumsum([0, *weights.values()])
    return np.diff(np.floor(sums / sums[-1] * total + rng.random())).astype(int).tolist()


def in_pairs(densities: Draw) -> Draw:
    """Turn a generator of densities ``(count, *shape)`` into one of independent pairs."""
    return lambda rng, count, shape: densities(rng, 2 * count, shape).reshape(count, 2, *shape)
