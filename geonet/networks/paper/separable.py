"""The DeepONets for pictures: a convolutional branch and a cosine trunk."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from geonet.networks.operator import plain_precision
from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.cosines import (
    CosineTrunk,
    at_points,
    end_polynomials,
    falling_polynomials,
    on_lattice,
)
from geonet.networks.paper.deeponet import DeepONet
from geonet.networks.paper.flow import PaperFlow
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.pyramid import Pyramid

SMOOTHING_MODE = 2
"""Below this mode, the potential's branch stops enlarging its output as 1 / k^2."""


class CosineBranch(nn.Module):
    """Both pictures less 1, ``(batch, 2 cells^2)``, to the coefficients of a `CosineTrunk`.

    The pyramid draws a field for each polynomial of t, and its cosine modes are multiplied by
    ``gains``. A linear path adds the pictures' own modes, times ``path_gains`` and a learnt factor
    for each mode, mixed by the learnt matrix ``mixing``, ``(polynomials, 2)``.
    """

    analysis: Tensor
    gains: Tensor
    path_gains: Tensor

    def __init__(
        self, config: PaperConfig, mixing: Tensor, gains: Tensor, path_gains: Tensor
    ) -> None:
        super().__init__()
        cells = config.cells
        self.pyramid = Pyramid(cells, config.branch_width, config.branch_depth, len(mixing))
        self.mixing = nn.Parameter(mixing)
        self.factors = nn.Parameter(torch.ones(cells * cells))
        modes = torch.arange(cells).float()[:, None]
        analysis = (
            (math.pi * modes * (modes.T + 0.5) / cells).cos() * (1 + (modes > 0).float()) / cells
        )
        for name, value in {"analysis": analysis, "gains": gains, "path_gains": path_gains}.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, readings: Tensor) -> Tensor:
        pictures = readings.unflatten(1, (2, *self.gains.shape))
        path = (self._modes(pictures + 1) * self.path_gains).flatten(2) * self.factors
        learnt = (self._modes(self.pyramid(pictures)) * self.gains).flatten(2)
        return (learnt + self.mixing @ path).flatten(1)

    def _modes(self, fields: Tensor) -> Tensor:
        return self.analysis @ (fields @ self.analysis.T)


class SeparableDeepONet(DeepONet):
    """Sums over one axis at a time, so that its thousands of basis functions are never formed."""

    trunk: CosineTrunk

    @classmethod
    def for_density(cls, config: PaperConfig) -> SeparableDeepONet:
        """Return C, whose linear path starts as the cross-fade."""
        ones = torch.ones(config.cells, config.cells)
        branch = CosineBranch(config, torch.eye(config.time_degree + 1, 2), ones, ones)
        return cls([branch], CosineTrunk(config.cells, end_polynomials(config.time_degree)), 1.0)

    @classmethod
    def for_potential(cls, config: PaperConfig) -> SeparableDeepONet:
        """Return H, whose linear path starts at -Lap H = (target - source) / 2."""
        trunk = CosineTrunk(config.cells, falling_polynomials(config.time_degree - 1))
        squares = trunk.rates[:, None] ** 2 + trunk.rates**2
        mixing = torch.eye(config.time_degree, 1) * torch.tensor([-0.5, 0.5])
        gains = 1 / (squares + (math.pi * SMOOTHING_MODE) ** 2)
        inverse_laplacian = (squares > 0) / squares.clamp_min(1)
        return cls([CosineBranch(config, mixing, gains, inverse_laplacian)], trunk, 1.0)

    def values(self, coefficients: Tensor, points: Tensor) -> Tensor:
        return self.trunk.values(at_points(self._by_axis(coefficients)), points.unbind(-1))

    def jet(self, coefficients: Tensor, points: Tensor, laplacian: bool) -> Jet:
        return self.trunk.jet(at_points(self._by_axis(coefficients)), points.unbind(-1), laplacian)

    def lattice_values(self, coefficients: Tensor, axes: Sequence[Tensor]) -> Tensor:
        """Return the field ``(batch, t, x, y)`` at every combination of ``axes``: x, y and t."""
        return self.trunk.values(on_lattice(self._by_axis(coefficients)), axes)

    def lattice_jet(self, coefficients: Tensor, axes: Sequence[Tensor], laplacian: bool) -> Jet:
        """Return `lattice_values` with its derivatives."""
        return self.trunk.jet(on_lattice(self._by_axis(coefficients)), axes, laplacian)

    def _by_axis(self, coefficients: Tensor) -> Tensor:
        modes = len(self.trunk.rates)
        return coefficients.unflatten(1, (-1, modes, modes))


class SeparableFlow(PaperFlow):
    """A `PaperFlow` that needs no tables of trunk values, because a grid is a lattice."""

    @torch.no_grad()
    @plain_precision()
    def _on_grid(
        self,
        net: DeepONet,
        times: tuple[float, ...],
        shape: tuple[int, ...],
        gradient: bool = False,
    ) -> Tensor:
        assert isinstance(net, SeparableDeepONet)
        coefficients = net.coefficients(self.readings)
        x = self.placement.centres((shape[0], 1), (0.0,), coefficients)[:, 0]
        y = self.placement.centres((1, shape[1]), (0.0,), coefficients)[:, 1]
        axes = (x, y, coefficients.new_tensor(times))
        if gradient:
            return net.lattice_jet(coefficients, axes, laplacian=False).gradient.to(self.ends)
        return net.lattice_values(coefficients, axes).to(self.ends)
