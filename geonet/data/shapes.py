"""Sharp shapes on empty backgrounds, in 1 to 3 dimensions."""

import math

import numpy as np

from geonet.data.cells import centres, normalise
from geonet.data.fields import gaussian_fields
from geonet.data.streams import log_uniform, rotations


def solids(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of one to three discs or boxes, some of them hollow."""
    ndim = len(shape)
    parts = rng.choice([1, 2, 3], count, p=[0.55, 0.3, 0.15])
    total = int(parts.sum())
    size = np.maximum(log_uniform(rng, 0.05, 0.33, (total, 1)) * _side(shape), 1)
    is_box = rng.random((total, 1)) < 0.4
    upright = rng.random((total, 1, 1)) < 0.5
    distances = _box_distances(
        shape,
        middles=rng.uniform(-0.36, 0.36, (total, ndim)) * shape,
        axes=np.where(upright, np.eye(ndim), rotations(rng, (total,), ndim)),
        halves=is_box * size * rng.uniform(0.4, 1, (total, ndim)),
    ) - (~is_box * size).astype(np.float32)
    # The rim of a shape wider than the box might miss the box altogether.
    hollow = (rng.random((total, 1)) < 0.25) & (size < min(shape) / 2)
    rim = np.maximum(size * rng.uniform(0.1, 0.3, (total, 1)), 0.6).astype(np.float32)
    distances = np.where(hollow, np.abs(distances + rim) - rim, distances)
    heights = log_uniform(rng, 0.4, 1, (total, 1)).astype(np.float32)
    return _union(_coverage(distances) * heights, parts, shape)


def strokes(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of a pen's trace through two to five points."""
    ndim = len(shape)
    parts = rng.integers(1, 5, count)
    points = rng.uniform(-0.4, 0.4, (count, 5, ndim)) * shape
    drawn = np.arange(4) < parts[:, None]
    starts, spans = points[:, :-1][drawn], np.diff(points, axis=1)[drawn]
    offsets = centres(shape) - starts[..., None].astype(np.float32)
    spans = spans[..., None].astype(np.float32)
    along = (spans.mT @ offsets) / (spans.mT @ spans + 1e-6)
    distances = np.linalg.norm(offsets - along.clip(0, 1) * spans, axis=1)
    widths = np.maximum(log_uniform(rng, 0.015, 0.06, count) * _side(shape), 0.6)
    widths = np.repeat(widths, parts)[:, None].astype(np.float32)
    return _union(_coverage(distances - widths), parts, shape)


def blobs(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(count, *shape)`` of a smooth field's peaks, flat-topped or rounded."""
    fields = gaussian_fields(rng, count, shape, (5, 9), (3, 10)).reshape(count, -1)
    peaks = fields.max(axis=1, keepdims=True)
    level = rng.uniform(0.1, 0.7, (count, 1)).astype(np.float32)
    steepness = log_uniform(rng, 1, 30, (count, 1)).astype(np.float32)
    values = ((fields / peaks - level) * steepness).clip(0, 1)
    return normalise(values, 1).reshape(count, *shape)


def _side(shape: tuple[int, ...]) -> float:
    return math.prod(shape) ** (1 / len(shape))


def _box_distances(
    shape: tuple[int, ...], middles: np.ndarray, axes: np.ndarray, halves: np.ndarray
) -> np.ndarray:
    """Return signed distances ``(boxes, cells)`` in cells from each cell centre to each box."""
    middles, axes, halves = (a.astype(np.float32) for a in (middles, axes, halves))
    beyond = np.abs(axes @ (centres(shape) - middles[..., None])) - halves[..., None]
    return np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)


def _coverage(distances: np.ndarray) -> np.ndarray:
    """Return about how much of each cell a shape covers, from its centre's signed distance."""
    return (0.5 - distances).clip(0, 1)


def _union(layers: np.ndarray, parts: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return masses ``(len(parts), *shape)``, the i-th made of the next ``parts[i]`` layers."""
    groups = np.split(layers, np.cumsum(parts)[:-1])
    return normalise(np.stack([group.max(axis=0) for group in groups]), 1).reshape(-1, *shape)
