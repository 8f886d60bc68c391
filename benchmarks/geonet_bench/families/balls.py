"""A solid ball on an empty background that moves, and is stretched into an ellipsoid.

The map x -> A x + b is optimal because A is symmetric and positive: it is the gradient of a convex
function. At every time the density is uniform on an ellipsoid.
"""

import math
from dataclasses import dataclass

import numpy as np

from geonet.data.streams import rotations
from geonet_bench.families.pair import ClosedForm, Shape


@dataclass(frozen=True, eq=False)
class Balls(ClosedForm):
    """The unit ball's point u goes from ``centres[0] + radius u`` to ``centres[1] + axes u``."""

    lengths: tuple[float, ...]
    centres: np.ndarray  # (2, 3)
    radius: float
    axes: np.ndarray  # (3, 3), symmetric and positive
    rays: int = 384  # across the solid, at least, along each of the first two axes

    def frame(self, t: float, shape: Shape) -> np.ndarray:
        cells = np.divide(shape, self.lengths)
        centre = ((1 - t) * self.centres[0] + t * self.centres[1]) * cells
        axes = cells[:, None] * ((1 - t) * self.radius * np.eye(3) + t * self.axes)
        volumes = _coverage(centre, axes @ axes.T, shape, self.rays)
        return volumes / volumes.sum()

    def distance(self) -> float:
        # Each coordinate of the unit ball has the variance 1/5.
        stretch = ((self.axes - self.radius * np.eye(3)) ** 2).sum() / 5
        return math.sqrt(((self.centres[1] - self.centres[0]) ** 2).sum() + stretch)


def draw_balls(rng: np.random.Generator, lengths: tuple[float, ...]) -> Balls:
    """Return a ball that moves to the opposite eighth of the box, stretched and squeezed."""
    side, corner = min(lengths), rng.choice([-1, 1], 3)
    centres = (0.5 + np.outer([1, -1], corner) * rng.uniform(0.1, 0.2, (2, 3))) * lengths
    turn = rotations(rng, (), 3)
    semi_axes = rng.uniform([0.12, 0.17, 0.24], [0.16, 0.23, 0.29]) * side
    return Balls(lengths, centres, rng.uniform(0.17, 0.23) * side, turn * semi_axes @ turn.T)


def _coverage(centre: np.ndarray, spread: np.ndarray, shape: Shape, rays: int) -> np.ndarray:
    """Return, up to a factor, the volume in each unit cell of (x - c)' spread^-1 (x - c) < 1.

    Each ray along the last axis has an exact chord. The rays are evenly spaced within each cell.
    """
    lines = []
    for middle, reach in zip(centre[:2], np.sqrt(spread.diagonal()[:2]), strict=True):
        per_cell = math.ceil(rays / (2 * reach))
        first, last = (math.floor((middle + side * reach) * per_cell) for side in (-1, 1))
        lines.append((np.arange(first, last + 1) + 0.5) / per_cell)
    points = np.reshape(np.meshgrid(*lines, indexing="ij"), (2, -1))
    offsets, shadow = points - centre[:2, None], np.linalg.inv(spread[:2, :2])
    depth = 1 - (offsets * (shadow @ offsets)).sum(axis=0)
    hits, slope = depth > 0, spread[2, :2] @ shadow
    middles = centre[2] + slope @ offsets[:, hits]
    halves = np.sqrt(depth[hits] * (spread[2, 2] - slope @ spread[:2, 2]))
    rows, columns = points[:, hits].astype(int)
    # A ray's entry fills the rest of its cell and all those behind it; its exit empties them.
    steps = np.zeros((*shape[:2], shape[2] + 1))
    for sign, ends in (1, middles - halves), (-1, middles + halves):
        layers = ends.astype(int)
        np.add.at(steps, (rows, columns, layers), sign * (layers + 1 - ends))
        np.add.at(steps, (rows, columns, layers + 1), sign * (ends - layers))
    volumes = steps.cumsum(axis=2)[..., :-1]
    return np.where(volumes > 1e-11 * volumes.max(), volumes, 0)
