"""What `Geodesic.transport` does: moving the caller's points along each pair's flow."""

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array, empty, moved_beside
from geonet.arrays.threads import each
from geonet.interface import arguments
from geonet.interface.conversion import as_array
from geonet.interface.layout import Layout
from geonet.routes.flow import Attempt

POINTS_AT_ONCE = 2**15
"""On a CPU, points are moved in chunks that stay in cache."""


def transported(
    attempts: list[Attempt], layout: Layout, masses: Array, points: ArrayLike, t: float
) -> Array:
    """Return where the source ``points`` are at time ``t``, in the caller's units and kind."""
    grid, given = layout.grid, moved_beside(masses, as_array(points, "points"))
    places, shape = arguments.checked_points(given, grid, len(masses), layout.batched)
    count, moved = places.shape[1], empty(masses, (len(masses), *places.shape[1:]))
    size = POINTS_AT_ONCE if type(masses) is np.ndarray else max(count, 1)

    def move_pairs(attempt: Attempt) -> None:
        pairs, mover = attempt.pairs, attempt.flow.mover(t, count)
        rows = pairs if len(pairs) < len(masses) else slice(None)

        def move_chunk(first: int) -> None:
            part = slice(first, first + size)
            chunk = empty(masses, (len(pairs), grid.ndim, min(size, count - first)))
            chunk[:] = places[pairs if len(places) > 1 else slice(None), part].swapaxes(1, 2)
            arguments.require_inside(chunk, grid)
            cells = empty(masses, (len(pairs), len(layout.axes), chunk.shape[2]))
            for k, axis in enumerate(layout.axes):
                cells[:, k] = chunk[:, axis] * (1 / grid.spacing[axis])
            cells = moved_beside(masses, mover(cells))
            for k, axis in enumerate(layout.axes):
                chunk[:, axis] = cells[:, k].clip(-0.5, grid.shape[axis] - 0.5) * grid.spacing[axis]
            for axis in range(grid.ndim):
                moved[rows, part, axis] = chunk[:, axis]

        each(move_chunk, range(0, count, size), masses)

    each(move_pairs, attempts, masses)
    return layout.handed_back(moved.reshape(len(moved), *shape))
