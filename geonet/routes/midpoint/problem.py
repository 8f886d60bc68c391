"""Pairs made ready for the midpoint route, in groups whose crops have one shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from geonet.arrays.kinds import Array, marginals
from geonet.grid import Grid
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import find_boxes
from geonet.routes.midpoint.cropping import Crop, find_crops
from geonet.routes.midpoint.ends import Ends, Traits, densities_of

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

    def of(self, chosen: list[int]) -> "Problem":
        """Return the problem of some of the pairs."""
        if len(chosen) == len(self.pairs):
            return self
        pairs, traits = [self.pairs[k] for k in chosen], [self.traits[k] for k in chosen]
        ends = self.ends.of(chosen)
        return Problem(pairs, self.masses[chosen], self.crop.of(chosen), ends, traits)

    def read_by(self, sharpen: Sharpen) -> "Problem":
        """Return the same problem under a learned reconstruction."""
        return replace(self, ends=Ends(self.ends.densities, self.ends.grid, None, sharpen))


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
