"""Seeded hard pairs whose geodesic is known: shifts, dilations and products of lines."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.random import Generator

import geonet
from hard_inputs import KINDS, HardPair, Shape

SHAPES = [(32, 32), (32, 32), (28, 28), (64, 64), (9, 31), (37, 101), (3, 200), (16, 16, 16)]
TIMES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class KnownPair(HardPair):
    frames: np.ndarray
    """At `TIMES`."""
    shifts: np.ndarray
    """How far each source cell's centre moves, ``(3, ndim, *shape)`` in cells.

    The first and the last are for points a quarter of a cell below and above it on each axis.
    """
    velocity: np.ndarray
    """At t = 1/2, ``(ndim, *shape)`` in cells."""


def known_pair(seed: int, index: int) -> KnownPair:
    rng = np.random.default_rng([seed, index, 1])
    shape = SHAPES[rng.integers(len(SHAPES))]
    spacing = rng.uniform(0.4, 2.5, len(shape)) if rng.random() < 0.2 else np.ones(len(shape))
    name, frames, shifts, velocity = (_shift, _dilation, _product)[rng.integers(3)](rng, shape)
    label = f"{name} on {shape}"
    return KnownPair(label, frames[0], frames[-1], tuple(spacing), frames[1:-1], shifts, velocity)


Truth = tuple[str, np.ndarray, np.ndarray, np.ndarray]


def _shift(rng: Generator, shape: Shape) -> Truth:
    """Move any hard input by whole cells in each quarter of the time, perhaps over a faint haze."""
    kind = KINDS[rng.integers(len(KINDS))]
    sizes = tuple(int(rng.integers(max(2, n // 4), max(3, 3 * n // 4))) for n in shape)
    room, piece = np.subtract(shape, sizes), kind(rng, sizes)
    step = rng.integers(room // 4 + 1)
    corner = rng.integers(room - 4 * step + 1)
    frames = np.full((5, *shape), 1e-9 / np.prod(shape) * (rng.random() < 0.3))
    for quarter, frame in enumerate(frames):
        first = corner + quarter * step
        frame[*map(slice, first, first + sizes, strict=True)] += piece / piece.sum()
    field = np.broadcast_to(4.0 * step.reshape(-1, *[1] * len(shape)), (len(shape), *shape))
    return f"shifted {kind.__name__}", frames, np.array([field] * 3), field


def _block(rng: Generator, cells: int) -> np.ndarray:
    first, last = np.sort(rng.integers(cells, size=2))
    return 1.0 * (np.abs(np.arange(cells) - (first + last) / 2) <= (last - first) / 2)


def _bump(rng: Generator, cells: int) -> np.ndarray:
    width = max(1.0, rng.uniform(0.03, 0.2) * cells)
    return np.exp(-(((np.arange(cells) - rng.uniform(0.2, 0.8) * cells) / width) ** 2) / 2)


def _slope(rng: Generator, cells: int) -> np.ndarray:
    return np.exp(rng.uniform(-1, 1) * min(20, cells) * np.linspace(0, 1, cells))


def _ripple(rng: Generator, cells: int) -> np.ndarray:
    return rng.uniform(0.3, 1, cells) * (0.2 + _bump(rng, cells))


Line = Callable[[Generator, int], np.ndarray]


def _dilation(rng: Generator, shape: Shape) -> Truth:
    kind: Line = (_block, _bump)[rng.integers(2)]
    return _of_lines(f"dilated {kind.__name__[1:]}", [(kind(rng, n), kind(rng, n)) for n in shape])


def _product(rng: Generator, shape: Shape) -> Truth:
    kinds: list[Line] = [_block, _bump, _slope, _ripple]
    lines = [[kinds[k](rng, n) for k in rng.integers(len(kinds), size=2)] for n in shape]
    return _of_lines("product", lines)


def _of_lines(name: str, lines: list) -> Truth:
    """The geodesic between products is the product of the lines' geodesics, which are exact."""
    paths = [geonet.geodesic(*ends) for ends in lines]
    parts = zip(*(path.frames([0, *TIMES, 1]) for path in paths), strict=True)
    centres = [np.arange(len(ends[0])) for ends in lines]
    shifts = [
        [path.transport(x + offset) - x - offset for path, x in zip(paths, centres, strict=True)]
        for offset in (-0.25, 0, 0.25)
    ]
    velocities = [path.velocity(0.5)[0] for path in paths]
    *shifts, velocity = (np.meshgrid(*lines, indexing="ij") for lines in (*shifts, velocities))
    frames = np.array([reduce(np.multiply.outer, part) for part in parts])
    return name, frames, np.array(shifts), np.array(velocity)
