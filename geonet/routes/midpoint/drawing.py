"""Frames of the flow of a midpoint potential.

Each corner of the drawn grid is traced to its particle, and from there to both ends. The cell's
frame is (1 - t) x its source mass + t x its target mass, so the end frames are exact and most of
the residual cancels.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np

from geonet.arrays.formulas import (
    Field,
    Numbers,
    Sums,
    Value,
    Vector,
    clip,
    floor,
    maximum,
    single,
    total,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, as_double, to_host
from geonet.grids import windows
from geonet.grids.matrices import determinant
from geonet.grids.sharpening import resample
from geonet.routes.flow import Shape, Times
from geonet.routes.midpoint.cropping import Crop, pasted
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.tracing import trace
from geonet.routes.midpoint.traits import cell_count

SHORT_ROW = 100
LEAST_MASS = 1e-20
"""Keeps a frame from being 0 / 0 when a hopeless potential leaves nothing in it."""


class Versions(NamedTuple):
    """Each input's version of each frame. Every member has ``batch * times`` items."""

    masses: Array
    sums: Array
    """The versions' totals, and then the negative masses that were left out of them."""
    lost: Array
    lattices: np.ndarray
    origins: np.ndarray | None
    """Where a crop's first drawn cell lies."""


class Drawing(NamedTuple):
    """Each member is ``(batch, times, ...)``."""

    frames: Array
    gaps: np.ndarray
    """The L1 distance between a frame's source and target versions, plus their negative mass."""
    lost: np.ndarray
    """The corners whose particles were not found."""

    def widest_gaps(self) -> np.ndarray:
        """Return each pair's widest gap; it is the most possible if a particle was lost."""
        return np.fmin((self.gaps + 2 * self.lost).max(1), 2)


def draw(
    table: Array,
    velocities: list[Array],
    crop: Crop,
    ends: Ends,
    times: Times,
    fineness: int,
    shape: Shape,
) -> Drawing:
    """Draw on the cells of ``crop`` cut ``fineness`` times, for which ``table`` has the windows."""
    drawn = draw_versions(table, velocities, crop, ends.rates, times, fineness)
    batch, versions = len(table), drawn.masses
    whole = tuple([fineness * n for n in crop.whole.shape])
    coarser = any(map(int.__lt__, shape, whole, strict=True))
    if coarser:  # The gap is that of the frames as they are returned.
        versions = as_double(placed(versions, drawn, whole))
        versions = resample(versions, tuple(map(min, shape, whole, strict=True)), None)
    frames, gaps = _blend(
        (len(versions), *versions.shape[2:]), versions, drawn.sums, drawn.lattices
    )
    frames = frames if coarser else placed(frames, drawn, whole)
    if crop.overhangs:  # A trace of the mass may have strayed past a wall.
        frames /= frames.sum(tuple(range(1, frames.ndim)), keepdims=True)
    frames = resample(frames, shape, ends.sharpen).reshape(batch, -1, *shape)
    return Drawing(frames, to_host(gaps).reshape(batch, -1), to_host(drawn.lost).reshape(batch, -1))


def placed(values: Array, drawn: Versions, whole: Shape) -> Array:
    """Return ``values`` on the cells that were drawn, within the ``whole`` grid."""
    return values if drawn.origins is None else pasted(values, drawn.origins.astype(int), whole)


def draw_versions(
    table: Array,
    velocities: list[Array],
    crop: Crop,
    rates: np.ndarray,
    times: Times,
    fineness: int,
) -> Versions:
    """A ``table`` of one input gives only the target's version."""
    batch, sizes = len(table), tuple([fineness * n for n in crop.shape])
    items, origins = batch * len(times), None
    walls = [n - 0.5 for n in crop.shape]
    lattices = np.array(
        [[t, 1 / fineness, *walls, *[-0.5] * len(walls)] for t in times] * batch, np.float32
    )
    if not crop.is_whole:
        # The crop has travelled by a fraction of a cell, so it may reach into one cell more.
        origins, fractions = np.divmod(crop.origins_at(times) * fineness, 1)
        lattices[:, -len(walls) :] -= fractions / fineness
        sizes = tuple(np.add(sizes, fractions.any(0)).tolist())
    # Rows of corners are one longer than a vector's multiple, so short ones are traced end to end.
    counts = [n + 1 for n in sizes]
    joined_rows = len(counts) > 1 and counts[-1] < SHORT_ROW and counts[-2] < 2**15
    lines = (*counts[:-2], counts[-2] * counts[-1]) if joined_rows else counts
    row = np.array([counts[-1:]], np.float32) if joined_rows else None
    corners, lost = _trace_corners((items, *lines), *velocities, lattices, rates, row)
    corners = corners.reshape(items, -1, *counts)
    versions, sums = _versions((items, *sizes), corners, table, lattices, (0, 1)[-table.shape[1] :])
    return Versions(versions, sums, lost, lattices, origins)


def _corner(lattice: Numbers, ndim: int, axis: int, index: Value) -> Value:
    """Return a corner's position. ``lattice`` has t, a cell's width, walls and first corners."""
    return clip(lattice[2 + ndim + axis] + index * lattice[1], -0.5, lattice[2 + axis])


@kernel
def _trace_corners(corner: Vector, *arguments: Any) -> tuple[Vector, Sums]:
    *tables, lattice, rates, row_length = arguments
    if row_length is not None:
        row = floor((corner[-1] + 0.5) / row_length[0])
        corner = [*corner[:-1], row, corner[-1] - row * row_length[0]]
    point = [_corner(lattice, len(corner), k, index) for k, index in enumerate(corner)]
    velocity, lost = trace(point, point, lattice[0] - 0.5, tables, rates)
    return velocity, Sums([lost])


@kernel
def _versions(
    cell: Vector, corners: Field, table: Field, lattice: Numbers, ends: tuple[int, ...]
) -> tuple[Vector, Sums]:
    ndim, axes = len(cell), range(len(cell))
    low, high = ([_corner(lattice, ndim, k, cell[k] + side) for k in axes] for side in (0, 1))
    offsets, means, rises = list(product((0, 1), repeat=ndim)), [], list[list[Value]]()
    for j in axes:
        values = [corners(j, offset) for offset in offsets]
        means.append(total(values) * 0.5**ndim)
        rises.append([])
        for k in axes:
            below, above = (
                [v for v, at in zip(values, offsets, strict=True) if at[k] == side]
                for side in (0, 1)
            )
            rises[j].append(
                total(b - a for a, b in zip(below, above, strict=True)) * 0.5 ** (ndim - 1)
            )
    signed, steps = [], windows.nodes_per_cell(table, lattice[2] + 0.5)
    for channel, end in enumerate(ends):
        lead = end - lattice[0]
        centre = [(low[k] + high[k]) * 0.5 + lead * means[k] for k in axes]
        edges = [[lead * rise for rise in row] for row in rises]
        for k in axes:
            edges[k][k] = edges[k][k] + (high[k] - low[k])
        density = windows.read_stretched(table, channel, centre, steps, edges, lattice[1])
        signed.append(density * determinant(edges))
    inside = single(total(single(b <= a) for a, b in zip(low, high, strict=True)) < 1)
    masses = [maximum(mass, LEAST_MASS) * inside for mass in signed]
    return masses, Sums([*masses, *(maximum(-mass, 0.0) for mass in signed)])


@kernel
def _blend(cell: Vector, versions: Field, sums: Numbers, lattice: Numbers) -> tuple[Vector, Sums]:
    source, target = (versions(end) * (1 / sums[end]) for end in (0, 1))
    negative = (sums[2] / sums[0] + sums[3] / sums[1]) / cell_count(versions)
    return [source + lattice[0] * (target - source)], Sums([abs(target - source) + negative])
