"""The exact c-transform on a grid, for the cost |x - y|^2 / 2, in linear time on the CPU."""

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.grids.support import NEGLIGIBLE, occupancy


def c_transform(potential: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Return the least of |x - y|^2 / 2 - potential(y) over the cells y, which may hold -inf."""
    values = -potential
    for h in reversed(spacing):
        lines = values.reshape(-1, values.shape[-1])
        values = np.empty((values.shape[-1], *values.shape[:-1]))
        _lower_envelopes(lines, h * h / 2, values.reshape(len(values), -1))
    return values


def completed(potentials: np.ndarray, masses: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Make float64 ``potentials``, ``(batch, 2, *shape)``, exact in empty cells, and return them.

    A flow fixes a potential only where there is mass. Mass added elsewhere would go wherever is
    cheapest, so it costs the c-transform of the other end's potential.
    """
    if masses.min() > NEGLIGIBLE / masses[0, 0].size:
        return potentials
    for pair, ends in zip(potentials, masses, strict=True):
        occupied = [occupancy(end) for end in ends]
        for here, there in ((0, 1), (1, 0)):
            if not occupied[here].all():
                costs = c_transform(np.where(occupied[there], pair[there], -np.inf), spacing)
                np.copyto(pair[here], costs, where=~occupied[here])
    return potentials


@compiled
def _lower_envelopes(lines: np.ndarray, weight: float, out: np.ndarray) -> None:
    """Set ``out[i, line]`` to the least of lines[line, j] + weight (i - j)^2, by a convex hull."""
    size = lines.shape[1]
    hull, begins = np.empty(size, np.int64), np.empty(size)
    for line in range(len(lines)):
        values, top = lines[line], -1
        for j in range(size):
            if values[j] == np.inf:
                continue
            begin = -np.inf
            while top >= 0:
                k = hull[top]
                begin = ((values[j] - values[k]) / (weight * (j - k)) + j + k) / 2
                if top == 0 or begin > begins[top]:
                    break
                top -= 1
            top += 1
            hull[top], begins[top] = j, begin
        k = 0
        for i in range(size):
            while k < top and begins[k + 1] < i:
                k += 1
            out[i, line] = values[hull[k]] + weight * (i - hull[k]) ** 2 if top >= 0 else np.inf
