"""The pairs of one run, from whichever generator, data set or module their family has."""

import math
from functools import cache
from pathlib import Path

import numpy as np

from geonet.data.cifar import read_cifar
from geonet.data.streams import Split, stream
from geonet.grid import Grid
from geonet_bench.families.catalogue import CIFAR, DOTMARK, draw
from geonet_bench.families.dotmark import open_dotmark
from geonet_bench.families.outside import draw_outside, is_outside
from geonet_bench.families.pair import Pair, Shape
from geonet_bench.families.pictures import Pictures


class Supply:
    """Draws each pair once, so that all its grids share one object and so one reference solve."""

    def __init__(
        self, seed: int, cifar: Path | None, dotmark: Path | None, modules: tuple[str, ...]
    ) -> None:
        self._seed, self._modules = seed, modules
        self._folders = {CIFAR: cifar, DOTMARK: dotmark}
        self._draw = cache(self._new)
        self._cifar = cache(lambda folder: read_cifar(folder, "test"))
        self._dotmark = cache(open_dotmark)

    def draw(self, family: str, index: int, shape: Shape, split: Split) -> list[Pair]:
        """Return a pair in a box like ``shape``, or nothing if the family's data is missing."""
        if family in self._folders and self._folders[family] is None:
            return []
        return [self._draw(family, index, tuple(n // math.gcd(*shape) for n in shape), split)]

    def _new(self, family: str, index: int, proportions: Shape, split: Split) -> Pair:
        if family == CIFAR:
            return self._cifar_pair(index, split)
        if family == DOTMARK:
            return self._dotmark(self._folders[DOTMARK]).pair(index, split)
        if is_outside(family):
            rng = stream(split, self._seed, "benchmark", family, index)
            return draw_outside(family, rng, Grid.unit(proportions).lengths, self._modules)
        return draw(family, index, proportions, self._seed, split)

    def _cifar_pair(self, index: int, split: Split) -> Pictures:
        """Scored pairs count from the first image; the others from the last, upside down."""
        images = self._cifar(self._folders[CIFAR])
        images = images if split == "test" else np.flip(images)
        if 2 * index + 2 > len(images):
            raise ValueError(
                f"{self._folders[CIFAR]} has {len(images)} test images, too few for this suite. "
                "Use the whole test_batch.bin, or fewer pairs."
            )
        return Pictures(images[2 * index : 2 * index + 2])
