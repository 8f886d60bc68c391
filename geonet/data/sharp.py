"""Densities with detail finer than a cell, from which the reconstruction learns.

Lengths are in the sub-cells of these grids, four to a cell. No font, digit or sky is among them.
"""

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from geonet.data.cells import normalise
from geonet.data.fields import gaussian_fields, log_normal_fields
from geonet.data.photos import photo_crops
from geonet.data.shapes import solids, strokes
from geonet.data.source import Shape, Source, in_pairs, shares
from geonet.data.streams import log_uniform
from geonet.grids.reconstruction import resample

GRIDS = {2: (132, 132), 3: (52, 52, 52)}
# The share of densities, in percent, that each ingredient has in each dimension.
INGREDIENTS = {
    2: {
        "solids": 15,
        "outlines": 12,
        "marks": 29,
        "specks": 22,
        "photos": 6,
        "fields": 6,
        "hills": 10,
    },
    3: {"solids": 36, "outlines": 22, "strokes": 10, "specks": 12, "fields": 8, "hills": 12},
}
SHADED, BLURRED, NOISY = 0.2, 0.12, 0.08
"""The shares of the shapes that are varied in each way."""
OVERSAMPLING = 4


def sharp_source(ndim: int) -> Source:
    return Source(f"sharp-{ndim}d", {GRIDS[ndim]: 1}, in_pairs(_mixed), reuse=4**ndim // 2)


def rough_densities(rng: np.random.Generator, count: int, shape: Shape) -> np.ndarray:
    """Return masses ``(count, *shape)`` of such densities, with two sub-cells to a cell."""
    return resample(_mixed(rng, count, tuple(2 * n for n in shape)), shape)


def _mixed(rng: np.random.Generator, count: int, shape: Shape) -> np.ndarray:
    ingredients, densities = INGREDIENTS[len(shape)], []
    for name, share in zip(ingredients, shares(rng, ingredients, count), strict=True):
        for _ in range(share):
            density = _DRAWS[name](rng, shape).astype(np.float32)
            is_shape = name not in ("specks", "photos", "fields", "hills")
            densities.append(_varied(rng, density) if is_shape else density)
    stack = rng.permutation(densities)
    stack[~stack.reshape(count, -1).any(1)] = 1
    return normalise(stack, len(shape))


def _field(rng: np.random.Generator, shape: Shape, length: float) -> np.ndarray:
    """Return a smooth field of variance 1 whose hills are about ``length`` wide."""
    corner = max(shape) / length
    return gaussian_fields(rng, 1, shape, (7, 14), (corner, 1.5 * corner))[0]


def _varied(rng: np.random.Generator, density: np.ndarray) -> np.ndarray:
    if rng.random() < SHADED:
        density *= np.exp(rng.uniform(0.1, 0.8) * _field(rng, density.shape, rng.uniform(8, 40)))
    if rng.random() < BLURRED:
        density = gaussian_filter(density, rng.uniform(0.6, 2.5), truncate=2.5)
    if rng.random() < NOISY:
        noise = rng.standard_normal(density.shape, np.float32) + rng.uniform(-1, 2)
        density = (density + density.max() * log_uniform(rng, 0.002, 0.1, 1).item() * noise).clip(0)
    return density


def _outlines(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Return where a smooth field is high, or near one level, perhaps cut by another field."""

    def depth(length: float, level: float) -> np.ndarray:
        field = _field(rng, shape, length)
        return (field - level) / (np.linalg.norm(np.gradient(field), axis=0) + 1e-6)

    inside = depth(log_uniform(rng, 4, 30, 1).item(), rng.uniform(-0.3, 1))
    if rng.random() < 0.35:
        inside = rng.uniform(1.5, 7) - np.abs(inside)
    if rng.random() < 0.5:
        inside = np.minimum(inside, depth(rng.uniform(15, 60), -0.5))
    return (0.5 + inside).clip(0, 1)


def _marks(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Return clusters of bars and arcs of one pen, as if printed or written by hand."""
    size = np.multiply(shape, OVERSAMPLING)
    picture = Image.new("L", tuple(size[::-1].tolist()))
    draw, by_hand = ImageDraw.Draw(picture), rng.random() < 0.5
    thinnest, thickest = (5, 16) if by_hand else (3.5, 11)
    pen = log_uniform(rng, thinnest, thickest, 1).item() * OVERSAMPLING
    for middle in rng.uniform(0.15, 0.85, (rng.integers(1, 4), 2)) * size:
        turn = np.exp(2j * np.pi * rng.random())
        radius = max(rng.uniform(16, 44) * OVERSAMPLING, 3.5 * pen)
        for _ in range(rng.integers(2, 4)):
            line = _line(rng, by_hand) * radius * turn + complex(*middle)
            width = pen * rng.uniform(0.8, 1.15) / 2
            if by_hand:
                first, last = rng.uniform(0, 9, 2)
                width = width * (1 + 0.25 * np.sin(np.linspace(first, last, len(line))))
            side = 1j * width * np.exp(1j * np.angle(np.gradient(line)))
            outline = np.concatenate([line + side, (line - side)[::-1]])
            draw.polygon(outline.view(float).tolist(), 255)
    ink = np.asarray(picture.reduce(OVERSAMPLING), np.float32) / 255
    if not by_hand:
        return ink
    # A pen rounds the ends and fills the corners, and paper roughens the edges.
    blur = rng.uniform(1, 2.2)
    level = 0.5 + rng.uniform(0, 0.08) * _field(rng, shape, rng.uniform(1.2, 4))
    return (0.5 + 2.5 * blur * (gaussian_filter(ink, blur) - level.clip(0.25, 0.75))).clip(0, 1)


def _line(rng: np.random.Generator, by_hand: bool) -> np.ndarray:
    """Return the complex points of a bar or an arc within about the unit disc."""
    along, middle = np.linspace(-1, 1, 40), complex(*rng.uniform(-0.55, 0.55, 2))
    if rng.random() < 0.45:
        angles = rng.uniform(0, 2 * np.pi) + along * rng.uniform(1, 3.14)
        radii = rng.uniform(0.3, 0.7, 2)
        return middle + radii[0] * np.cos(angles) + 1j * radii[1] * np.sin(angles)
    upright = not by_hand and rng.random() < 0.7
    direction = 1j ** rng.integers(2) if upright else np.exp(2j * np.pi * rng.random())
    bend = 1j * by_hand * rng.uniform(-0.4, 0.4) * along**2
    return middle + direction * rng.uniform(0.4, 1) * (along + bend)


def _specks(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Return blurred points of many sizes and brightnesses over noise, less a background."""
    values, ndim, finest = np.zeros(shape, np.float32), len(shape), rng.uniform(0.7, 2.4)
    crowding, tail = log_uniform(rng, 1e-3, 1e-2, 1).item(), rng.uniform(0.5, 1.2)
    for growth in (1, 1.6, 2.5, 4):
        count = rng.poisson(crowding * values.size / (finest * growth**2 * 4 ** (ndim - 2)))
        points, widths = np.zeros_like(values), finest * growth * rng.uniform(0.75, 1.3, ndim)
        points.flat[rng.integers(values.size, size=count)] = rng.lognormal(0, tail, count)
        values += gaussian_filter(points * np.prod(2.5 * widths), widths)
    if rng.random() < 0.6:  # A camera saturates.
        ceiling = log_uniform(rng, 1, 6, 1).item()
        values = ceiling * np.tanh(values / ceiling)
    noise = gaussian_filter(rng.standard_normal(shape, np.float32), rng.uniform(0.4, 1.1))
    floor = log_uniform(rng, 0.005, 0.2, 1).item()
    return (values + floor * (noise / noise.std() - rng.uniform(0.5, 4))).clip(0)


def _hills(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Return a smooth density with steep slopes, which may rise towards a wall."""
    logs = log_uniform(rng, 0.5, 8, 1).item() * _field(
        rng, shape, log_uniform(rng, 10, 80, 1).item()
    )
    return np.exp((logs - logs.max()).clip(-40))


def _less_background(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    if rng.random() < 0.3:
        return values
    return (values - np.quantile(values.ravel()[::7], rng.uniform(0.2, 0.9))).clip(0)


_DRAWS = {
    "solids": lambda rng, shape: solids(rng, 1, shape)[0],
    "strokes": lambda rng, shape: strokes(rng, 1, shape)[0],
    "outlines": _outlines,
    "marks": _marks,
    "specks": _specks,
    "hills": _hills,
    "photos": lambda rng, shape: _less_background(rng, photo_crops(rng, 1, shape)[0]),
    "fields": lambda rng, shape: _less_background(rng, log_normal_fields(rng, 1, shape)[0]),
}
