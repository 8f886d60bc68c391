"""The photographs inside scikit-image's wheel: seven for scoring, the others for training."""

from functools import cache
from importlib.resources import files
from importlib.util import find_spec

import numpy as np
from PIL import Image

from geonet.data.cells import normalise
from geonet.data.fields import gaussian_fields
from geonet.data.streams import log_uniform

SCORED = {
    "astronaut": "astronaut.png",
    "camera": "camera.png",
    "chelsea": "chelsea.png",
    "coffee": "coffee.png",
    "coins": "coins.png",
    "moon": "moon.png",
    "rocket": "rocket.jpg",
}

# Training reads these files and no others. The number is how often each is drawn: most often the
# everyday scenes, since the rest are textures, print and micrographs.
TRAINING = {
    "motorcycle_left.png": 6,
    "motorcycle_right.png": 6,
    "ihc.png": 2,
    "brick.png": 1,
    "cell.png": 1,
    "clock_motion.png": 1,
    "grass.png": 1,
    "gravel.png": 1,
    "page.png": 1,
    "retina.jpg": 1,
    "text.png": 1,
}


def scored_photo(name: str) -> np.ndarray:
    """Return the full-resolution float64 luma, from 0 to 255, of one of `SCORED`."""
    return np.asarray(_read_luma(SCORED[name]), dtype=np.float64)


def photo_crops(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of crops of the `TRAINING` photographs.

    Eleven pictures are few, so crops vary in scale, orientation and tone, and half of them show
    a patch of another crop in front, as an object stands before its background.
    """
    crops = _crops(rng, count, shape)
    covered = count // 2
    if covered:
        outline = gaussian_fields(rng, covered, shape, (2.5, 4), (2, 5))
        mask = ((outline - rng.random((covered, 1, 1), dtype=np.float32)) * 6).clip(0, 1)
        crops[:covered] += mask * (_crops(rng, covered, shape) - crops[:covered])
    return normalise(rng.permutation(crops), 2)


def _crops(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return positive float32 crops ``(count, *shape)``, no brighter than about 1."""
    images, odds = _views(max(shape))
    rows, columns = shape
    crops = np.empty((count, rows, columns), np.float32)
    choices = rng.choice(len(images), count, p=odds)
    for crop, choice, draws in zip(crops, choices, rng.random((count, 5)).tolist(), strict=True):
        down, across, turn, flip, mirror = draws
        image = images[choice].T if turn < 0.5 else images[choice]
        image = image[:: 1 if flip < 0.5 else -1, :: 1 if mirror < 0.5 else -1]
        top = int(down * (image.shape[0] - rows + 1))
        left = int(across * (image.shape[1] - columns + 1))
        crop[:] = image[top : top + rows, left : left + columns]
    each = (count, 1, 1)
    crops = np.where(rng.random(each) < 0.25, 1 - crops, crops)
    black = crops.min(axis=(1, 2), keepdims=True) * rng.random(each, dtype=np.float32)
    crops = (crops - black).clip(0) + 1 / 255
    crops /= crops.max(axis=(1, 2), keepdims=True)
    crops **= log_uniform(rng, 0.6, 1.8, each).astype(np.float32)
    return crops * rng.uniform(0.35, 1, each).astype(np.float32)


@cache
def _views(side: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the reduced training photographs that hold a crop of ``side``, and their odds."""
    images, odds = [], []
    for file, weight in TRAINING.items():
        levels = [level for level in _pyramid(file) if min(level.shape) >= side]
        images += levels
        odds += [weight / len(levels) for _ in levels]
    return images, np.divide(odds, sum(odds))


@cache
def _pyramid(file: str) -> list[np.ndarray]:
    """Return a photograph from 0 to 1, averaged over squares from 1.4 pixels wide upwards."""
    luma = _read_luma(file)
    sizes = [
        (round(luma.width / 2 ** (k / 2)), round(luma.height / 2 ** (k / 2))) for k in range(1, 9)
    ]
    return [np.asarray(luma.resize(size, Image.Resampling.BOX)) / 255 for size in sizes]


def _read_luma(file: str) -> Image.Image:
    if find_spec("skimage") is None:
        raise ValueError(
            "The photographs come with scikit-image, which is not installed. "
            "Install geonet-bench[train]."
        )
    with (files("skimage") / "data" / file).open("rb") as handle, Image.open(handle) as image:
        # Pillow's mode F is 0.299 R + 0.587 G + 0.114 B, unrounded.
        return image.convert("RGB").convert("F")
