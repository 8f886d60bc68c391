"""Pairs made ready for the midpoint route, in groups whose crops have one shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from geonet.arrays.kinds import Array, joined, marginals
from geonet.grid import Grid
from geonet.grids import windows
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import find_boxes
from geonet.routes.midpoint.cropping import Crop, fills_grid, find_crops
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.traits import Traits, densities_of, own_traits

LEAST_EXPOSURE = 1e-3
"""With less mass than this beside empty cells, it does not matter how an edge is read."""


@dataclass(frozen=True, slots=True)
class Problem:
    pairs: list[int]
    """Their places in the caller's batch."""
    masses: Array
    """``(batch, 2, *shape)`` in float64, on the whole grid."""
    crop: Crop
    ends: Ends
    traits: list[Traits]
    """Those of the cropped inputs, so that a mere shift makes no difference."""

    def of(self, chosen: list[int]) -> Problem:
        """Return the problem of some of the pairs."""
        if len(chosen) == len(self.pairs):
            return self
        pairs, traits = [self.pairs[k] for k in chosen], [self.traits[k] for k in chosen]
        ends = self.ends.of(chosen)
        return Problem(pairs, self.masses[chosen], self.crop.of(chosen), ends, traits)

    def read_by(self, sharpen: Sharpen) -> Problem:
        """Return the same problem under a learned reconstruction."""
        return replace(self, ends=self.ends.like(self.ends.densities, self.ends.grid, sharpen))


def cropped_problems(masses: Array, grid: Grid, pairs: list[int]) -> Iterator[Problem]:
    """``pairs`` are the places of ``masses``, ``(batch, 2, *shape)``, in the caller's batch."""
    for group, crop in find_crops(masses, grid):
        own = masses if len(group) == len(masses) else masses[group]
        densities, traits = densities_of(cut := crop.cut(own))
        boxes = None
        if any(x.exposure > LEAST_EXPOSURE for x in traits):
            boxes = find_boxes(marginals(cut))
            boxes[[x.exposure <= LEAST_EXPOSURE for x in traits]] = [(0, n) for n in crop.shape]
            boxes = boxes if (boxes[..., 1] - boxes[..., 0] < crop.shape).any() else None
        yield Problem(
            [pairs[k] for k in group], own, crop, Ends(densities, crop.grid, boxes), traits
        )


class Inputs:
    """Inputs ``(count, *shape)`` that meet in many pairs, each of which is tabulated once."""

    def __init__(self, masses: Array, grid: Grid) -> None:
        self.grid, (self.densities, self.traits) = grid, own_traits(masses)
        exposed = np.array([own.exposure > LEAST_EXPOSURE for own in self.traits])
        self._whole = fills_grid(masses) & ~exposed
        self._tables: dict[int, Array] = {}

    def traits_of(self, first: int, second: int, difference: float) -> Traits:
        a, b = self.traits[first], self.traits[second]
        return Traits((a.roughness + b.roughness) / 2, difference, max(a.exposure, b.exposure))

    def problems(
        self, pairs: np.ndarray, masses: Array, chosen: dict[int, Traits]
    ) -> Iterator[Problem]:
        """Yield those of the ``chosen`` among ``pairs``, ``(batch, 2)``, with these ``masses``.

        Inputs with empty margins are cropped for each pair, so their tables are not kept.
        """
        fill = self._whole[pairs].all(1)
        whole, others = ([k for k in chosen if fill[k] == side] for side in (True, False))
        if whole:
            table = joined([self._table(k) for k in pairs[whole].ravel().tolist()])
            table = table.reshape(len(whole), 2, *table.shape[2:])
            ends = Ends(self.densities[pairs[whole]], self.grid, table=table)
            crop = Crop.of_whole(self.grid, len(whole))
            yield Problem(whole, masses[whole], crop, ends, [chosen[k] for k in whole])
        if others:
            yield from cropped_problems(masses[others], self.grid, others)

    def _table(self, index: int) -> Array:
        if index not in self._tables:
            self._tables[index] = windows.tabulate(self.densities[index][None, None])
        return self._tables[index]
