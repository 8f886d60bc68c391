"""The inputs as densities, and the few figures by which a route is chosen for them."""

from functools import reduce
from typing import NamedTuple

from geonet.arrays.formulas import Field, Sums, Value, Vector, minimum, single, where
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host
from geonet.grids.differences import along

NEARLY_EMPTY = 0.05
"""A cell with less than this share of its neighbour's mass is nearly empty."""
LEAST_DENSITY = 1e-9
"""Added everywhere. It keeps later products clear of subnormal numbers, which are slow."""


class Traits(NamedTuple):
    """What a pair's inputs are like, as fractions of the mass."""

    roughness: float
    """The L1 norm of an input's second differences, as a mean over the inputs."""
    difference: float
    """The L1 distance between the inputs."""
    exposure: float
    """The mass in cells beside a nearly empty one, in the input that has more of it."""


def densities_of(masses: Array) -> tuple[Array, list[Traits]]:
    """Return the densities of ``(batch, 2, *shape)``, and each pair's traits."""
    densities, sums = _densities((len(masses), *masses.shape[2:]), masses)
    return densities, [Traits(a, b, max(rest)) for a, b, *rest in to_host(sums).tolist()]


def own_traits(masses: Array) -> tuple[Array, list[Traits]]:
    """Return the densities ``(count, *shape)`` of single inputs, and each one's traits."""
    densities, traits = densities_of(masses[:, None][:, [0, 0]])
    return densities[:, 0], traits


def cell_count(field: Field) -> Value:
    count = field.sizes[0]
    for size in field.sizes[1:]:
        count = count * size
    return count


@kernel
def _densities(cell: Vector, masses: Field) -> tuple[Vector, Sums]:
    ndim, roughness, exposed = len(cell), 0.0, []
    for end in (0, 1):
        near = [masses(end, along(ndim, k, side)) for k in range(ndim) for side in (-1, 1)]
        exposed.append(where(reduce(minimum, near) < NEARLY_EMPTY * masses(end), masses(end), 0.0))
    for k, size in enumerate(masses.sizes):
        up, down = along(ndim, k), along(ndim, k, -1)
        bends = [abs(masses(end, up) + masses(end, down) - 2 * masses(end)) for end in (0, 1)]
        roughness += (bends[0] + bends[1]) * 0.5 * single((cell[k] > 0) & (cell[k] < size - 1))
    densities = [single(masses(end) * cell_count(masses)) + LEAST_DENSITY for end in (0, 1)]
    return densities, Sums([roughness, abs(masses(1) - masses(0)), *exposed])
