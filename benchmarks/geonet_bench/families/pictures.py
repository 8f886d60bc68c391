"""Photographs and CIFAR-10 images as continuous densities."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from geonet.data.cells import normalise
from geonet.data.photos import SCORED, scored_photo
from geonet_bench.families.pair import Pair, Shape, pool

_SIDE = 256  # pixels of a crop, and the least cells a side on which the negative part is dropped
_photo = cache(scored_photo)  # crops are views, so that many pairs take no more memory


@dataclass(frozen=True, eq=False)
class Pictures(Pair):
    """The derivative of a cubic spline through each picture's running sums, where positive."""

    pixels: np.ndarray | list[np.ndarray]  # (2, rows, columns)
    variant: str = ""

    def ends(self, shape: Shape) -> np.ndarray:
        masses = np.array(self.pixels, dtype=float)
        factor = math.ceil(_SIDE / max(shape))
        for axis, cells in enumerate(shape, start=1):
            if masses.shape[axis] != factor * cells:
                sums = np.cumulative_sum(masses, axis=axis, include_initial=True)
                spline = CubicSpline(np.linspace(0, 1, sums.shape[axis]), sums, axis=axis)
                masses = np.diff(spline(np.linspace(0, 1, factor * cells + 1)), axis=axis)
        return normalise(pool(masses.clip(0), shape), 2)


def draw_photos(rng: np.random.Generator, lengths: tuple[float, ...]) -> Pictures:
    """Return crops, at full resolution, of two different photographs that no model trains on."""
    rows, columns = (max(2, round(_SIDE * length)) for length in lengths)
    names, crops = rng.choice(list(SCORED), 2, replace=False), []
    for name in names:
        photo = _photo(name)
        top, left = rng.integers(np.subtract(photo.shape, (rows, columns)) + 1)
        crops.append(photo[top : top + rows, left : left + columns])
    return Pictures(crops, " to ".join(names))
