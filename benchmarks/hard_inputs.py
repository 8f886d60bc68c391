"""Seeded pairs of the kinds that break transport solvers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

Shape = tuple[int, ...]


def _radii(rng: Generator, shape: Shape, centre: np.ndarray | None = None) -> np.ndarray:
    """Return each cell's distance from a point, in units of the longest side."""
    centre = rng.uniform(0, 1, len(shape)) if centre is None else centre
    offsets = [x + 0.5 - c * n for x, c, n in zip(np.indices(shape), centre, shape, strict=True)]
    return np.linalg.norm(offsets, axis=0) / max(shape)


def _ball(rng: Generator, shape: Shape, centre: np.ndarray | None = None) -> np.ndarray:
    radii = _radii(rng, shape, centre)
    return 1.0 * (radii <= max(rng.uniform(0.04, 0.25), radii.min()))


def balls(rng: Generator, shape: Shape) -> np.ndarray:
    return np.sum([rng.uniform(0.2, 1) * _ball(rng, shape) for _ in range(rng.integers(1, 4))], 0)


def corner(rng: Generator, shape: Shape) -> np.ndarray:
    return _ball(rng, shape, rng.integers(0, 2, len(shape)))


def blobs(rng: Generator, shape: Shape) -> np.ndarray:
    exponents = [
        (_radii(rng, shape) / rng.uniform(0.03, 0.2)) ** 2 for _ in range(rng.integers(1, 4))
    ]
    return np.sum([np.exp(exponent.min() - exponent) for exponent in exponents], 0)


def pixel(rng: Generator, shape: Shape) -> np.ndarray:
    masses = np.zeros(shape)
    masses.flat[rng.integers(masses.size)] = 1
    return masses


def scattered(rng: Generator, shape: Shape) -> np.ndarray:
    return np.sum([rng.uniform(0.1, 1) * pixel(rng, shape) for _ in range(rng.integers(2, 12))], 0)


def text(rng: Generator, shape: Shape) -> np.ndarray:
    if len(shape) != 2:
        return scattered(rng, shape)
    page, size = Image.new("L", shape[::-1]), max(8, int(min(shape) * rng.uniform(0.2, 0.8)))
    word = "".join(rng.choice(list("0123456789ABGWaegx"), rng.integers(1, 6)))
    middle = (shape[1] * rng.uniform(0.3, 0.7), shape[0] * rng.uniform(0.3, 0.7))
    ImageDraw.Draw(page).text(middle, word, 255, ImageFont.load_default(size), anchor="mm")
    return np.asarray(page, dtype=float) if page.getbbox() else pixel(rng, shape)


def wall(rng: Generator, shape: Shape) -> np.ndarray:
    masses = np.zeros(shape)
    np.moveaxis(masses, rng.integers(len(shape)), 0)[-rng.integers(2)] = 1
    return masses


def noise(rng: Generator, shape: Shape) -> np.ndarray:
    return rng.random(shape)


def holes(rng: Generator, shape: Shape) -> np.ndarray:
    return noise(rng, shape) * (rng.random(shape) < rng.uniform(0.05, 0.9)) + pixel(rng, shape)


def magnitudes(rng: Generator, shape: Shape) -> np.ndarray:
    return 10 ** rng.uniform(-30, 0, shape)


KINDS: list[Callable[[Generator, Shape], np.ndarray]] = [
    balls, corner, blobs, pixel, scattered, text, wall, noise, holes, magnitudes,
]  # fmt: skip
SHAPES = {
    (32, 32): 30, (16, 16): 10, (28, 28): 10, (2, 3): 5, (5, 7): 5, (9, 31): 6, (1, 50): 4,
    (200,): 4, (37, 101): 6, (64, 64): 6, (6, 7, 11): 10, (16, 16, 16): 3.7, (600, 500): 0.3,
}  # fmt: skip
"""The share of pairs, in percent, on each grid."""


@dataclass(frozen=True)
class HardPair:
    name: str
    source: np.ndarray
    target: np.ndarray
    spacing: tuple[float, ...]


def hard_pair(seed: int, index: int, shape: Shape | None = None) -> HardPair:
    rng = np.random.default_rng([seed, index])
    shares = np.array(list(SHAPES.values()))
    shape = shape or list(SHAPES)[rng.choice(len(SHAPES), p=shares / shares.sum())]
    first, second = (KINDS[k] for k in rng.integers(len(KINDS), size=2))
    source, relation = first(rng, shape), rng.random()
    if relation < 0.1:  # The same density, but for a speck that may have to travel far.
        name, target = (
            "speck",
            source / source.sum() + 10 ** rng.uniform(-4, -1) * pixel(rng, shape),
        )
    else:
        second = first if relation < 0.5 else second
        name, target = second.__name__, second(rng, shape)
    spacing = rng.uniform(0.4, 2.5, len(shape)) if rng.random() < 0.2 else np.ones(len(shape))
    label = f"{first.__name__} to {name} on {shape}"
    return HardPair(label, source, target, tuple(spacing.tolist()))
