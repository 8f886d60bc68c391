"""The geodesic from a density to itself."""

from dataclasses import dataclass

import torch
from torch import Tensor

from geonet.transport.spline import resample


@dataclass(frozen=True)
class StillFlow:
    """``masses`` is ``(batch, 2, *shape)``, with both ends equal."""

    masses: Tensor

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        return resample(self.masses[:, :1], shape).repeat_interleave(len(times), 1)

    def residual(self) -> Tensor:
        return self.masses.new_zeros(len(self.masses))

    def distance(self) -> Tensor:
        return self.masses.new_zeros(len(self.masses))

    def potentials(self) -> Tensor:
        return torch.zeros_like(self.masses)

    def velocity(self, t: float) -> Tensor:
        batch, _, *shape = self.masses.shape
        return self.masses.new_zeros(batch, len(shape), *shape)

    def transport(self, points: Tensor, t: float) -> Tensor:
        return points.clone()
