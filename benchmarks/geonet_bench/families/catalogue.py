"""The families by name, and their seeded draws."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geonet.data import mixtures
from geonet.data.cifar import HOW_TO_ADD
from geonet.data.streams import Split, stream
from geonet.grid import Grid
from geonet_baselines.protocol import Goal
from geonet_bench.families import stacks
from geonet_bench.families.balls import draw_balls
from geonet_bench.families.dotmark import HOW_TO_ADD_DOTMARK
from geonet_bench.families.pair import Pair, Shape
from geonet_bench.families.pictures import draw_photos
from geonet_bench.families.product import Product, draw_product
from geonet_bench.families.rough import draw_digits, draw_stars, draw_text
from geonet_bench.families.shapes import draw_discs, draw_torn
from geonet_bench.families.warp import draw_warp

CIFAR, DOTMARK = "cifar", "dotmark"
BORROWED = {CIFAR: HOW_TO_ADD, DOTMARK: HOW_TO_ADD_DOTMARK}
"""The families whose images the user supplies, and how. No frame of theirs is ever saved."""


@dataclass(frozen=True)
class Family:
    shape: Shape  # the input grid, unless a suite gives another
    dimensions: tuple[int, ...]
    closed_form: bool = False
    any_box: bool = False  # otherwise the box is a square or a cube
    side: float = 1.0  # of its own box, in whose units the squared L2 error is given
    largest_output: int | None = None  # a side, where less than numerical references serve
    goal: Goal = Goal.GEODESIC


FAMILIES = {
    **{
        name: Family(law.shape, (len(law.shape),), len(law.shape) == 1, side=law.side)
        for name, law in mixtures.FAMILIES.items()
    },
    CIFAR: Family((32, 32), (2,)),
    "photos": Family((32, 32), (2,), any_box=True),
    "digits": Family((28, 28), (2,)),
    "text": Family((64, 64), (2,)),
    "stars": Family((64, 64), (2,)),
    DOTMARK: Family((32, 32), (2,), largest_output=96),
    "warp": Family((32, 32), (1, 2, 3), closed_form=True, any_box=True),
    "product": Family((32, 32), (1, 2, 3), closed_form=True, any_box=True),
    "discs": Family((32, 32), (2,), closed_form=True, any_box=True),
    "torn": Family((32, 32), (2,), closed_form=True, any_box=True),
    "balls": Family((32, 32, 32), (3,), closed_form=True, any_box=True),
    "barycenter-warp": Family((64, 64), (1, 2, 3), True, True, goal=Goal.BARYCENTER),
    "barycenter-rings": Family((64, 64), (2,), True, True, goal=Goal.BARYCENTER),
    "matrix-mnist": Family((28, 28), (2,), goal=Goal.DISTANCES),
    "matrix-digits": Family((28, 28), (2,), goal=Goal.DISTANCES),
}

_DRAWS: dict[str, Callable[[np.random.Generator, tuple[float, ...]], Pair]] = {
    "photos": draw_photos,
    "digits": draw_digits,
    "text": draw_text,
    "stars": draw_stars,
    "warp": draw_warp,
    "product": draw_product,
    "discs": draw_discs,
    "torn": draw_torn,
    "balls": draw_balls,
    "barycenter-warp": stacks.draw_warped_mean,
    "barycenter-rings": stacks.draw_ring_mean,
}


@dataclass(frozen=True, eq=False)
class Mixtures(Pair):
    pair: mixtures.Mixture  # a batch of two
    variant: str = ""

    def ends(self, shape: Shape) -> np.ndarray:
        return self.pair.masses(shape)


def draw(family: str, index: int, shape: Shape, seed: int = 0, split: Split = "test") -> Pair:
    """Return pair ``index`` of a generated family, in a box with the proportions of ``shape``.

    Only the "test" split is scored. Warm up and tune on "validation", which shares no pair with it.
    """
    rng = stream(split, seed, "benchmark", family, index)
    if family in _DRAWS:
        return _DRAWS[family](rng, Grid.unit(shape).lengths)
    if FAMILIES[family].goal == Goal.DISTANCES:
        places = range(stacks.CHECKED_DISTANCES * index, stacks.CHECKED_DISTANCES * (index + 1))
        checked = [stream(split, seed, "benchmark", "digits", place) for place in places]
        # Both families hold the same digits.
        rng = stream(split, seed, "benchmark", "matrix", index)
        return stacks.draw_digit_stack(rng, checked, raw=family == "matrix-mnist")
    law = mixtures.FAMILIES[family]
    k0, k1 = law.components[index % len(law.components)]
    pair = law.draw(rng, 1, (k0, k1))[0]
    if len(law.shape) == 1:
        return Product((1.0,), ((pair[0], pair[1]),))
    return Mixtures(pair, f"k0={k0},k1={k1}" if len(law.components) > 1 else "")
