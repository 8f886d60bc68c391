"""Finding the particle that is at x at time t: the z with z + (t - 1/2) grad u(z) = x.

That z minimises |z - x|^2 / 2 + (t - 1/2) u(z), which is convex unless the flow is folded. Newton's
method finds it, with each step halved until it goes downhill.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from geonet.arrays.banded import Banded, along_each
from geonet.arrays.caches import cached
from geonet.arrays.formulas import (
    Field,
    Numbers,
    Value,
    Vector,
    dot,
    either,
    minimum,
    repeat,
    single,
    sqrt,
    where,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array
from geonet.grids.differences import along
from geonet.grids.interpolation import cubic_matrix, cubic_weights, enclosing, linear
from geonet.grids.matrices import Matrix, determinant, is_positive, lowest_eigenvalue, solved
from geonet.grids.windows import node_position
from geonet.routes.midpoint.ends import Ends

TOLERANCE = 0.02
"""How far a particle may miss its point, in cells."""
LAST_STEP = 0.25
"""A Newton step shorter than this many cells is taken without reading the table again."""
MOST_STEPS = 400
STIFFNESS = 1e-3
"""Added to the Jacobian, which is singular where empty space is squeezed to nothing."""
NODES_PER_CELL = 2


def velocity_tables(ends: Ends, potential: Array) -> list[Array]:
    """Return each component of grad u in cells, in a table that runs from wall to wall."""
    faces = _face_velocities(ends.shape, potential, ends.rates)
    faces = faces if len(ends.grid.shape) > 1 else [faces]
    return list(map(along_each, _cubics(ends.grid.shape), faces, strict=True))


@kernel
def _face_velocities(cell: Vector, potential: Field, rates: Numbers) -> tuple[Vector, ...]:
    return tuple(
        [single(potential(0, along(len(cell), k)) - potential()) * (rates[k] * rates[k])]
        for k in range(len(cell))
    )


@cached
def _cubics(shape: tuple[int, ...]) -> list[tuple[Banded, ...]]:
    return [tuple(_cubic(n, j == k) for j, n in enumerate(shape)) for k in range(len(shape))]


@cached
def _cubic(size: int, from_faces: bool) -> Banded:
    """Return cubic interpolation to a table's nodes, from the centres or from the upper faces."""
    nodes = np.arange(size * NODES_PER_CELL + 1) / NODES_PER_CELL
    if not from_faces:
        return cubic_matrix(size, nodes - 0.5, np.float32)
    near, weights = cubic_weights(nodes - 1)
    near %= 2 * size
    # The flux through a wall is zero, and changes sign in the mirror. The last face is a wall.
    faces = np.where(near < size, near, np.maximum(2 * size - 2 - near, 0))
    signs = np.where(near < size, 1, -1.0 * (near < 2 * size - 1))
    return Banded.of(faces, weights * signs, np.float32)


def trace(
    point: Vector, start: Vector, lead: Value, tables: Sequence[Field], rates: Numbers
) -> tuple[Vector, Value]:
    """Return the velocity of the particle at ``point`` at t = 1/2 + ``lead``, and 1 if it is lost.

    The search begins at ``start``. ``rates`` are the grid's cells per length.
    """
    ndim, steps = len(point), NODES_PER_CELL
    axes, areas = range(ndim), [1 / (rates[k] * rates[k]) for k in range(ndim)]

    def attempt(state: Vector) -> tuple[Vector, Value]:
        base, step, (slope, *_) = state[:ndim], state[ndim : 2 * ndim], state[2 * ndim :]
        place = [a + b for a, b in zip(base, step, strict=True)]
        patch, weights = enclosing(tables[0], node_position(place, steps))
        jets = [linear(patch.of(table), weights, 0, slopes=True) for table in tables]
        miss = [point[k] - place[k] - lead * jets[k][0] for k in axes]
        pull = [a * b for a, b in zip(miss, areas, strict=True)]
        jacobian = [[jets[j][1 + k] * (lead * steps) + (j == k) for k in axes] for j in axes]
        added = _stiffening(jacobian, rates)
        for k in axes:
            jacobian[k][k] = jacobian[k][k] + added
        newton, error = solved(jacobian, miss), dot(miss, miss)
        length = dot(newton, newton)
        # No step is much longer than the last one and the miss.
        scale = sqrt(minimum((4 * dot(step, step) + 16 * error) / (length + 1e-30), 1.0))
        ahead = [x * scale for x in newton]
        # The trapezoid rule estimates whether the step went downhill.
        downhill = slope + dot(pull, step) >= 0.2 * slope
        short = (added < 2 * STIFFNESS) & (length < LAST_STEP * LAST_STEP)
        found = short | (error < TOLERANCE * TOLERANCE)
        velocity = [jet[0] + where(short, dot(jet[1:], newton) * steps, 0.0) for jet in jets]
        return [
            *(where(downhill, a, b) for a, b in zip(place, base, strict=True)),
            *(where(downhill, a, 0.5 * b) for a, b in zip(ahead, step, strict=True)),
            where(downhill, dot(pull, ahead), 0.5 * slope),
            *velocity,
            single(~found),
        ], ~found

    zero = start[0] * 0
    *_, lost = state = repeat(attempt, [*start, *[zero] * (2 * ndim + 2)], MOST_STEPS)
    return state[-1 - ndim : -1], lost


def _stiffening(jacobian: Matrix, rates: Numbers) -> Value:
    """Return what to add to the diagonal for Newton's step to go downhill, even in a fold."""
    even = [list(row) for row in jacobian]
    for j, k in combinations(range(len(even)), 2):
        ratio = rates[k] / rates[j]
        even[j][k] = even[k][j] = (jacobian[j][k] * ratio + jacobian[k][j] / ratio) * 0.5
    folded = ~is_positive(even, determinant(even))
    return either(folded, lambda: -2 * lowest_eigenvalue(even), even[0][0] * 0) + STIFFNESS
