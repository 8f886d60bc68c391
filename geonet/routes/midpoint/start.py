"""The first potential: the sum over the axes of the exact one between the marginals."""

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import Array, beside, marginals
from geonet.grids.coupling import couple, sweep
from geonet.routes.midpoint.ends import Ends

TAIL = 1e-6
"""Beyond this share of the mass, the shift falls linearly to zero at the wall."""


def marginal_potential(ends: Ends) -> Array:
    """Return ``(batch, 1, *shape)`` in float64. It is exact for a shift and for a product."""
    grid, potential = ends.grid, None
    for axis, lines in enumerate(marginals(ends.densities)):
        line = np.empty((len(lines), lines.shape[2]))
        _line_potentials(lines, grid.spacing[axis] ** 2, line)
        view = line.reshape(len(line), 1, *[1] * axis, -1, *[1] * (len(grid.shape) - 1 - axis))
        part = beside(ends.densities, view)
        potential = part if potential is None else potential + part
    return potential


@compiled
def _line_potentials(lines: np.ndarray, scale: float, out: np.ndarray) -> None:
    corners = np.empty((3, 2 * lines.shape[2]))
    last = corners.shape[1] - 1
    for pair in range(len(lines)):
        couple(lines[pair, 0], lines[pair, 1], corners)
        # The empty margins are stretched evenly. Squeezed to a point they would be all but folded.
        for k in range(1, last):
            if not TAIL < corners[0, k] < 1 - TAIL:
                wall = 0 if corners[0, k] < 0.5 else last
                corners[1, k], corners[2, k] = corners[1, wall], 0.0
        line, total = out[pair], 0.0
        sweep(corners, corners[2], 0.5, -0.5, 1.0, line)
        for i in range(len(line)):
            total += line[i] * scale
            line[i] = total
