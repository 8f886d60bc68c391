"""The geodesic from a density to itself."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geonet.arrays.kinds import Array, zeros
from geonet.grids.points import Mover
from geonet.routes.flow import Shape, Times


@dataclass(frozen=True)
class StillFlow:
    """``masses`` is ``(batch, 2, *shape)``, with both ends equal."""

    masses: Array
    resample: Callable[[Array, Shape], Array]
    """Takes densities ``(batch, *shape)`` to another grid."""

    def frames(self, times: Times, shape: Shape) -> Array:
        return self.resample(self.masses[:, 0], shape)[:, None][:, [0] * len(times)]

    def residual(self) -> Array:
        return np.zeros(len(self.masses))

    def distance(self) -> Array:
        return np.zeros(len(self.masses))

    def potentials(self) -> Array:
        return zeros(self.masses, self.masses.shape)

    def velocity(self, t: float) -> Array:
        batch, _, *shape = self.masses.shape
        return zeros(self.masses, (batch, len(shape), *shape))

    def mover(self, t: float, count: int) -> Mover:
        return lambda points: points
