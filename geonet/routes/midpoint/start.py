"""The first potential: the sum over the axes of the exact one between the marginals."""

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import Array, beside
from geonet.grid import Grid
from geonet.grids.coupling import couple, sweep

TAIL = 1e-6
"""So small a share of the mass, at either end of a line, counts as an empty margin."""
APRON = 2.0
"""The shift stays constant for this many cells into a margin, so that an edge has no kink."""


def potential_between(marginals: list[np.ndarray], t: float, grid: Grid, like: Array) -> Array:
    """Return ``(batch, 1, *shape)`` in float64, on the cells at time ``t`` and beside ``like``.

    Each axis has its ``marginals`` ``(batch, 2, size)``. It is exact for a shift and for a product.
    """
    potential = None
    for axis, lines in enumerate(marginals):
        line = np.empty((len(lines), lines.shape[2]))
        _line_potentials(lines, t, grid.spacing[axis] ** 2, line)
        view = line.reshape(len(line), 1, *[1] * axis, -1, *[1] * (len(grid.shape) - 1 - axis))
        part = beside(like, view)
        potential = part if potential is None else potential + part
    return potential


@compiled
def _line_potentials(lines: np.ndarray, t: float, scale: float, out: np.ndarray) -> None:
    corners = np.empty((3, 2 * lines.shape[2]))
    for pair in range(len(lines)):
        couple(lines[pair, 0], lines[pair, 1], corners)
        for side in range(2):
            _ease_margin(corners, side * (corners.shape[1] - 1), 1 - 2 * side)
        line, total = out[pair], 0.0
        sweep(corners, corners[2], t, -0.5, 1.0, line)
        for i in range(len(line)):
            total += line[i] * scale
            line[i] = total


@compiled
def _ease_margin(corners: np.ndarray, wall: int, inward: int) -> None:
    """Stretch a margin evenly. The exact coupling squeezes it to a point, all but folding it."""
    edge = wall
    while abs(corners[0, edge + inward] - corners[0, wall]) <= TAIL:
        edge += inward
    room = inward * (corners[1, edge] - corners[1, wall]) + min(inward * corners[2, edge], 0.0)
    for k in range(wall + inward, edge, inward):
        corners[1, k] = corners[1, edge] - inward * min(APRON, room / 2)
        corners[2, k] = corners[2, edge]
