"""The broad mixes that the general models are trained on."""

from functools import partial

import numpy as np

from geonet.data.fields import cosine_series, log_normal_fields
from geonet.data.mixtures import FAMILIES, broad_mixtures
from geonet.data.photos import photo_crops
from geonet.data.shapes import blobs, solids, strokes
from geonet.data.sharp import rough_densities
from geonet.data.source import Draw, Shape, Source, in_pairs, shares

# The share of pairs, in percent, that each ingredient has in each dimension.
INGREDIENTS: dict[int, dict[str, float]] = {
    1: {"gmm1d": 25, "mixtures": 35, "log-normal": 15, "cosines": 8, "solids": 12, "blobs": 5},
    2: {
        "gmm2d": 14,
        "gmm2d-poster": 9,
        "gmm2d-sparse": 12,
        "mixtures": 10,
        "log-normal": 10,
        "cosines": 5,
        "photos": 28,
        "solids": 4,
        "strokes": 2,
        "blobs": 2,
        "rough": 4,
    },
    3: {
        "gmm3d": 30,
        "mixtures": 25,
        "log-normal": 15,
        "cosines": 15,
        "solids": 7,
        "strokes": 2,
        "blobs": 3,
        "rough": 3,
    },
}

# The share of batches, in percent, on each grid. The batch size refers to the first.
# fmt: off
GRIDS: dict[int, dict[Shape, float]] = {
    1: {(100,): 35, (32,): 10, (48,): 10, (64,): 15, (128,): 10, (180,): 10, (256,): 10},
    2: {
        (32, 32): 56, (16, 16): 4, (24, 24): 4, (28, 28): 4, (48, 48): 5, (64, 64): 8,
        (24, 40): 3, (40, 24): 3, (16, 48): 2, (48, 16): 2, (32, 64): 2, (64, 32): 2,
        (96, 96): 2, (128, 128): 3,
    },
    3: {
        (16, 16, 16): 40, (12, 12, 12): 10, (20, 20, 20): 10, (24, 24, 24): 12,
        (12, 16, 24): 6, (24, 12, 16): 6, (16, 24, 12): 6, (32, 32, 32): 10,
    },
}
# fmt: on

# The share of pairs whose target is swapped for another pair's, so its ends differ in kind.
CROSSED = 0.05


def _family_pairs(name: str, rng: np.random.Generator, count: int, shape: Shape) -> np.ndarray:
    return FAMILIES[name].draw(rng, count).quick_masses(shape)


DRAWS: dict[str, Draw] = {name: partial(_family_pairs, name) for name in FAMILIES} | {
    "mixtures": in_pairs(broad_mixtures),
    "log-normal": in_pairs(log_normal_fields),
    "cosines": in_pairs(cosine_series),
    "photos": in_pairs(photo_crops),
    "solids": in_pairs(solids),
    "strokes": in_pairs(strokes),
    "blobs": in_pairs(blobs),
    "rough": in_pairs(rough_densities),
}


def mixed_source(ndim: int) -> Source:
    return Source(f"mixed-{ndim}d", GRIDS[ndim], _mixed_pairs)


def _mixed_pairs(rng: np.random.Generator, count: int, shape: Shape) -> np.ndarray:
    ingredients = INGREDIENTS[len(shape)]
    counts = shares(rng, ingredients, count)
    ends = np.concatenate(
        [DRAWS[name](rng, n, shape) for name, n in zip(ingredients, counts, strict=True) if n]
    )
    crossed = np.flatnonzero(rng.random(count) < CROSSED)
    ends[crossed, 1] = ends[rng.integers(count, size=len(crossed)), 1]
    return ends
