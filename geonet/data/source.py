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

_POOL_BATCHES = 32


@dataclass(frozen=True)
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
        shape = self.shape
        if split != "train":
            ends = (self.held_out or self.draw)(rng, size, shape)
        elif self.reuse > 1:
            key = (seed, self.name, step // (self.reuse * _POOL_BATCHES))
            pool = _pool(self.draw, key, size, shape)
            ends = pool[rng.integers(len(pool), size=(size, 2)), [0, 1]]
        else:
            shape = list(self.grids)[rng.choice(len(self.grids), p=odds(self.grids))]
            count = max(1, round(size * math.prod(self.shape) / math.prod(shape)))
            ends = self.draw(rng, count, shape)
        return torch.from_numpy(np.ascontiguousarray(ends, dtype=np.float32)), Grid.unit(shape)


@lru_cache(maxsize=1)
def _pool(draw: Draw, key: tuple[int, str, int], size: int, shape: Shape) -> np.ndarray:
    rng = stream("train", *key, "pool")
    return np.concatenate([draw(rng, size, shape) for _ in range(_POOL_BATCHES)])


def odds(weights: dict) -> np.ndarray:
    """Return the values of ``weights`` as probabilities."""
    return np.divide(list(weights.values()), sum(weights.values()))


def in_pairs(densities: Draw) -> Draw:
    """Turn a generator of densities ``(count, *shape)`` into one of independent pairs."""
    return lambda rng, count, shape: densities(rng, 2 * count, shape).reshape(count, 2, *shape)
