"""Velocities and potentials at the cell centres, at any time.

Each kernel's ``lattice`` holds, for each pair, t - 1/2 and the distance between two points, and
then a number for each axis: the first point's position or, for a potential, the crop's travel.
"""

from typing import Any

import numpy as np

from geonet.arrays.formulas import (
    Field,
    Numbers,
    Sums,
    Vector,
    dot,
    maximum,
    minimum,
    where,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, as_single, beside, joined, to_host
from geonet.grids.deposit import deposit
from geonet.grids.differences import gradient_and_hessian
from geonet.grids.interpolation import sample
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.tracing import trace

NEAR_AN_END = 0.1
"""Within this time of an end, many particles of empty space may share the point of a real one."""
TRUSTED_RADIUS = 1.0
"""A traced particle is the real one if it is within so many cells of where the mass comes from."""


def _lattice(t: float, width: float, by_axis: np.ndarray) -> np.ndarray:
    lattice = np.empty((len(by_axis), 2 + by_axis.shape[1]), np.float32)
    lattice[:, :2], lattice[:, 2:] = (t - 0.5, width), by_axis
    return lattice


def velocity_at(
    ends: Ends,
    potential: Array,
    tables: list[Array],
    t: float,
    first: np.ndarray,
    width: float,
    sizes: tuple[int, ...],
) -> tuple[Array, Array]:
    """Return the velocity ``(batch, ndim, *sizes)`` at the points ``first + index * width``.

    ``first`` is ``(batch, ndim)``. Velocities and points are in the cells of ``ends``.
    The second result counts each pair's lost particles.
    """
    batch, lattice = len(first), _lattice(t, width, first)
    guide = None
    if min(t, 1 - t) < NEAR_AN_END:
        guide = _mean_velocities(ends, potential, lattice, sizes)
    return _trace_centres((batch, *sizes), *tables, lattice, ends.rates, guide)


def _mean_velocities(
    ends: Ends, potential: Array, lattice: np.ndarray, sizes: tuple[int, ...]
) -> Array:
    """Return the mass and momentum that the cells at t = 1/2 bring to each point."""
    particles = _particles(
        ends.shape, potential, ends.pull_back(potential).masses, lattice, ends.rates
    )
    places, loads = (to_host(part).reshape(*part.shape[:2], -1) for part in particles)
    fields = np.zeros((*loads.shape[:2], int(np.prod(sizes))), np.float32)
    for pair, field in enumerate(fields):
        deposit(field, np.array(sizes), places[pair], loads[pair])
    return beside(potential, fields.reshape(*loads.shape[:2], *sizes))


@kernel
def _particles(
    cell: Vector, potential: Field, masses: Field, lattice: Numbers, rates: Numbers
) -> tuple[Vector, Vector]:
    gradient, _ = gradient_and_hessian(potential, rates, len(cell))
    velocity = [slope * rates[k] for k, slope in enumerate(gradient)]
    places = [
        (cell[k] + lattice[0] * v - lattice[2 + k]) / lattice[1] for k, v in enumerate(velocity)
    ]
    mass = maximum(minimum(masses(0), masses(1)), 0.0)
    return places, [mass, *(mass * v for v in velocity)]


@kernel
def _trace_centres(cell: Vector, *arguments: Any) -> tuple[Vector, Sums]:
    *tables, lattice, rates, guide = arguments
    lead, point = lattice[0], [lattice[2 + k] + index * lattice[1] for k, index in enumerate(cell)]
    if guide is None:
        velocity, lost = trace(point, point, lead, tables, rates)
        return velocity, Sums([lost])
    means = [guide(1 + k) / maximum(guide(0), 1e-30) for k in range(len(cell))]
    start = [x - lead * mean for x, mean in zip(point, means, strict=True)]
    velocity, lost = trace(point, start, lead, tables, rates)
    strays = [lead * (v - mean) for v, mean in zip(velocity, means, strict=True)]
    # Where no mass arrives the velocity has no meaning, so no particle is missed.
    use_mean = (guide(0) > 1e-30) & ((dot(strays, strays) > TRUSTED_RADIUS**2) | (lost > 0))
    return [where(use_mean, a, b) for a, b in zip(means, velocity, strict=True)], Sums(
        [~(dot(velocity, velocity) >= 0)]
    )


def end_potential(
    ends: Ends,
    potential: Array,
    tables: list[Array],
    end: int,
    travel: np.ndarray,
    width: float,
    sizes: tuple[int, ...],
) -> tuple[Array, Array]:
    """Return d(W2^2 / 2) / d(mass) at the centres of cells ``width`` wide, in one input's crop.

    ``travel`` is the crop's, in cells. The second result counts each pair's lost particles.
    """
    lattice = _lattice(end, width, travel)
    for axis in [k for k, n in enumerate(ends.grid.shape, 2) if n == 1]:
        potential = joined([potential, potential], axis)  # Interpolation needs two nodes.
    return _end_potential((len(travel), *sizes), as_single(potential), lattice, ends.rates, *tables)


@kernel
def _end_potential(
    cell: Vector, potential: Field, lattice: Numbers, rates: Numbers, *tables: Field
) -> tuple[Vector, Sums]:
    """Along a particle's line the Hamilton-Jacobi potential is u + (t - 1/2) |grad u|^2 / 2."""
    lead, point, axes = (
        lattice[0],
        [(index + 0.5) * lattice[1] - 0.5 for index in cell],
        range(len(cell)),
    )
    velocity, lost = trace(point, point, lead, tables, rates)
    middle = sample(potential, 0, [point[k] - lead * velocity[k] for k in axes])
    speed, travel = (
        [v[k] / rates[k] for k in axes] for v in (velocity, [lattice[2 + k] for k in axes])
    )
    work = dot(travel, [point[k] / rates[k] for k in axes])
    return [2 * lead * (middle + work) + (dot(speed, speed) + dot(travel, travel)) * 0.25], Sums(
        [lost]
    )
