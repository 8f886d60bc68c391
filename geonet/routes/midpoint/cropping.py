"""Solving only where there is mass, in a box that travels with it.

Moving one input by a whole number of cells moves the geodesic's frames by their share of it, and
changes nothing else. So empty margins, and the part of the shift that they allow, cost nothing.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import Array, marginals, to_host, zeros
from geonet.grid import Grid
from geonet.grids.support import LEFT_OUT, extent
from geonet.routes.flow import Shape

MARGIN, SIZE_STEP = 2, 4
"""Empty cells left around the mass, and what sizes are rounded to so that crops share tables."""


@dataclass(frozen=True)
class Crop:
    """Boxes of one ``shape`` within the ``whole`` grid, which lie elsewhere in each input."""

    whole: Grid
    shape: tuple[int, ...]
    origins: np.ndarray
    """The index of each box's first cell, ``(batch, 2, ndim)``. A box may reach past the walls."""
    is_whole: bool = False

    @classmethod
    def of_whole(cls, grid: Grid, batch: int) -> Crop:
        return cls(grid, grid.shape, np.zeros((batch, 2, grid.ndim), int), True)

    @property
    def grid(self) -> Grid:
        return self.whole if self.is_whole else Grid(self.shape, self.whole.spacing)

    @property
    def overhangs(self) -> bool:
        if self.is_whole:
            return False
        return bool(self.origins.min() < 0 or (self.origins + self.shape > self.whole.shape).any())

    @property
    def travel(self) -> np.ndarray:
        """How far each box moves, in cells, ``(batch, ndim)``."""
        return self.origins[:, 1] - self.origins[:, 0]

    def of(self, pairs: list[int]) -> Crop:
        return Crop(self.whole, self.shape, self.origins[pairs], self.is_whole)

    def doubled(self) -> Crop:
        """Return the same boxes with every cell halved."""
        whole = self.whole.with_shape(tuple(2 * n for n in self.whole.shape))
        return Crop(whole, tuple(2 * n for n in self.shape), 2 * self.origins, self.is_whole)

    def origins_at(self, times: tuple[float, ...]) -> np.ndarray:
        """Return where the boxes' first cells are, ``(batch * len(times), ndim)``."""
        moved = self.origins[:, :1] + np.array(times)[:, None] * self.travel[:, None]
        return moved.reshape(-1, len(self.shape))

    def cut(self, masses: Array) -> Array:
        if self.is_whole:
            return masses
        out = zeros(masses, (*masses.shape[:2], *self.shape))
        for pair, ends in enumerate(self.origins.tolist()):
            for end, origin in enumerate(ends):
                of_box, of_whole = _overlap(origin, self.shape, self.whole.shape)
                out[pair, end, *of_box] = masses[pair, end, *of_whole]
        return out


def pasted(values: Array, origins: np.ndarray, shape: Shape) -> Array:
    """Return ``(items, channels, *shape)``, zero but for each item's ``values`` at its origin."""
    out = zeros(values, (*values.shape[:2], *shape))
    for item, origin in enumerate(origins.tolist()):
        of_box, of_whole = _overlap(origin, values.shape[2:], shape)
        out[item, :, *of_whole] = values[item, :, *of_box]
    return out


def _overlap(origin: list[int], box: Shape, whole: Shape) -> tuple[list[slice], list[slice]]:
    """Return the cells that a ``box`` at ``origin`` shares with the ``whole``, as each counts."""
    sizes = list(zip(origin, box, whole, strict=True))
    of_box = [slice(max(0, -first), min(n, size - first)) for first, n, size in sizes]
    return of_box, [slice(max(0, first), min(first + n, size)) for first, n, size in sizes]


def fills_grid(masses: Array) -> np.ndarray:
    """Return whether each of ``(count, *shape)`` has mass in its first and its last cell."""
    cells = masses.reshape(len(masses), -1)
    return to_host(cells[:, :: max(1, cells.shape[1] - 1)]).min(1) > LEFT_OUT


def find_crops(masses: Array, grid: Grid) -> list[tuple[list[int], Crop]]:
    """Return the pairs of ``(batch, 2, *shape)`` in groups whose crops have one shape."""
    if fills_grid(masses.reshape(-1, grid.cells)).all():
        return [(list(range(len(masses))), Crop.of_whole(grid, len(masses)))]
    boxes = np.empty((len(masses), 3, len(grid.shape)), np.int64)
    for axis, lines in enumerate(marginals(masses)):
        _fit_boxes(lines, axis, boxes)
    groups = defaultdict(list)
    for pair, (*origins, shape) in enumerate(boxes.tolist()):
        groups[tuple(shape), tuple(shape) == grid.shape and not np.any(origins)].append(pair)
    return [
        (pairs, Crop(grid, shape, boxes[pairs, :2], whole))
        for (shape, whole), pairs in groups.items()
    ]


def common_crop(masses: Array, weights: np.ndarray, grid: Grid) -> Crop:
    """Return boxes of one shape for ``(1, inputs, *shape)``, which align their centres of mass."""
    origins, shape = np.zeros((1, len(weights), grid.ndim), int), list(grid.shape)
    for axis, (lines,) in enumerate(marginals(masses)):
        size, centres = lines.shape[1], (lines * np.arange(lines.shape[1])).sum(1)
        shifts = np.rint(centres - weights @ centres).astype(int)
        firsts, stops = np.array([extent(line)[:2] for line in lines]).T - shifts
        if (length := _with_margins(stops.max() - firsts.min())) < size:
            origins[0, :, axis] = shifts + (firsts.min() + stops.max() - length) // 2
            shape[axis] = int(length)
    return Crop(grid, tuple(shape), origins, tuple(shape) == grid.shape)


@compiled
def _with_margins(length: int) -> int:
    return -((-length - 2 * MARGIN) // SIZE_STEP) * SIZE_STEP


@compiled
def _fit_boxes(lines: np.ndarray, axis: int, boxes: np.ndarray) -> None:
    """Set each pair's two origins and its size along ``axis``, from the inputs' marginals."""
    size = lines.shape[2]
    for pair in range(len(lines)):
        (a_first, a_stop, _), (b_first, b_stop, _) = extent(lines[pair, 0]), extent(lines[pair, 1])
        drift = 0.0
        for i in range(size):
            drift += i * (lines[pair, 1, i] - lines[pair, 0, i])
        travel = round(drift)
        travel = max(min(travel, b_first, size - a_stop), -a_first, b_stop - size)
        # Mass at a wall is best left there, unless the box can make the whole of its move.
        if travel != round(drift) and min(a_first, b_first, size - a_stop, size - b_stop) == 0:
            travel = 0
        first, stop = min(a_first, b_first - travel), max(a_stop, b_stop - travel)
        length = _with_margins(stop - first)
        first = (first + stop - length) // 2
        # A box that travels has a margin even past a wall, so no cell of a frame is cut in two.
        if travel == 0:
            length = min(length, size)
            first = max(min(first, size - length), 0)
        boxes[pair, 0, axis], boxes[pair, 1, axis] = first, first + travel
        boxes[pair, 2, axis] = length
