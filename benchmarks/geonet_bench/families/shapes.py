"""Uniform shapes on an empty background, moved piecewise by the gradient of a convex function."""

from dataclasses import dataclass

import numpy as np

from geonet.data.streams import rotations
from geonet_bench.families.pair import ClosedForm, Shape

_VERTICES = 1024  # to a half circle: its area is then right to 2e-6


@dataclass(frozen=True, eq=False)
class Polygons(ClosedForm):
    """Pieces ``(pieces, vertices, 2)`` that move affinely, all with the same change of area."""

    lengths: tuple[float, ...]
    start: np.ndarray
    end: np.ndarray

    def frame(self, t: float, shape: Shape) -> np.ndarray:
        pieces = ((1 - t) * self.start + t * self.end) * np.divide(shape, self.lengths)
        areas = np.sum([_coverage(piece, shape) for piece in pieces], axis=0)
        return areas / areas.sum()

    def distance(self) -> float:
        # A fan of signed triangles; the mean at the edges' midpoints is exact for a quadratic.
        spokes = self.start - self.start[:, :1]
        areas = np.linalg.det(np.stack([spokes, np.roll(spokes, -1, axis=1)], axis=-1))
        moves = self.end - self.start
        hub, following = moves[:, :1], np.roll(moves, -1, axis=1)
        sums = np.array([hub + moves, moves + following, following + hub])
        squares = ((sums / 2) ** 2).sum(axis=-1).mean(axis=0)
        return float(np.average(squares, weights=areas) ** 0.5)


def draw_discs(rng: np.random.Generator, lengths: tuple[float, ...]) -> Polygons:
    """Return a disc that moves to the opposite quarter of the box and changes its radius."""
    circle = np.concatenate([_arc(0)[:-1], _arc(np.pi)[:-1]])[None]
    corner = rng.choice([-1, 1], 2)
    start, end = (
        (0.5 + side * corner * rng.uniform(0.18, 0.3, 2)) * lengths
        + rng.uniform(0.1, 0.18) * min(lengths) * circle
        for side in (1, -1)
    )
    return Polygons(lengths, start, end)


def draw_torn(rng: np.random.Generator, lengths: tuple[float, ...]) -> Polygons:
    """Return a ring under x -> A x + b + gap * sign(n . x) n, with A symmetric and positive."""
    side, angle = min(lengths), rng.uniform(0, np.pi)
    halves = draw_ring(rng, side, angle)
    axes = rotations(rng, (), 2)
    shear = axes * [rng.uniform(1.05, 1.25), rng.uniform(0.75, 0.95)] @ axes.T
    normal = np.array([-np.sin(angle), np.cos(angle)])
    torn = halves @ shear + rng.uniform(0.05, 0.1) * side * np.array([[normal], [-normal]])
    start = halves + rng.uniform(0.35, 0.65, 2) * lengths
    return Polygons(lengths, start, torn + rng.uniform(0.45, 0.55, 2) * lengths)


def draw_ring(rng: np.random.Generator, side: float, angle: float) -> np.ndarray:
    """Return the two halves, cut at ``angle``, of a ring about 0 that suits a box of this side."""
    outer = rng.uniform(0.21, 0.25) * side
    inner = rng.uniform(0.4, 0.48) * outer
    arcs = (_arc(angle), _arc(angle + np.pi))
    return np.array([np.concatenate([outer * arc, inner * arc[::-1]]) for arc in arcs])


def _arc(angle: float) -> np.ndarray:
    angles = angle + np.linspace(0, np.pi, _VERTICES + 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _coverage(polygon: np.ndarray, shape: Shape) -> np.ndarray:
    """Return the exact area in each unit cell of a polygon ``(vertices, 2)`` inside the grid."""
    ring = np.concatenate([polygon, polygon[:1]])
    vertices = np.arange(len(ring))
    # Cut the outline wherever it crosses a grid line, so that each segment lies in one cell.
    cuts = [vertices.astype(float)]
    for x in ring.T:
        lines = np.floor(x).astype(int)
        counts = abs(np.diff(lines))
        edge = np.repeat(vertices[:-1], counts)
        rank = np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        crossed = np.minimum(lines[edge], lines[edge + 1]) + 1 + rank
        cuts.append(edge + (crossed - x[edge]) / (x[edge + 1] - x[edge]))
    points = np.array([np.interp(np.sort(np.concatenate(cuts)), vertices, x) for x in ring.T])
    middles, heights = (points[:, 1:] + points[:, :-1]) / 2, np.diff(points[0])
    rows, columns = middles.astype(int)
    # A segment shades the part of its cell on its right, and the rest of its row in full.
    steps = np.zeros((shape[0], shape[1] + 1))
    np.add.at(steps, (rows, columns), heights * (columns + 1 - middles[1]))
    np.add.at(steps, (rows, columns + 1), heights * (middles[1] - columns))
    areas = abs(steps.cumsum(axis=1)[:, :-1])
    return np.where(areas > 1e-11, areas, 0)
