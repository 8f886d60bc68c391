"""Where each form of the networks meets its residuals: at scattered points, or on a lattice."""

from dataclasses import dataclass

import torch
from torch import Tensor

from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.deeponet import DeepONet
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.loss import boundary_losses, draw_points, misfit_losses
from geonet.networks.paper.separable import SeparableDeepONet


@dataclass(frozen=True)
class Scatter:
    """A draw is the points themselves."""

    config: PaperConfig

    def draw(self, ends: Tensor, generator: torch.Generator) -> Tensor:
        return draw_points(self.config, ends, generator)

    def jet(self, net: DeepONet, coefficients: Tensor, draw: Tensor, laplacian: bool) -> Jet:
        return net.jet(coefficients, draw, laplacian)

    def boundary(
        self, net: DeepONet, coefficients: Tensor, ends: Tensor, draw: Tensor
    ) -> dict[str, Tensor]:
        return boundary_losses(self.config, lambda at: net.values(coefficients, at), ends, draw)


@dataclass(frozen=True)
class Lattice:
    """A draw is one shift (x, y, t), which leaves each point of a lattice uniform in its own box.

    The boundary losses take the centre of every cell.
    """

    config: PaperConfig

    def draw(self, ends: Tensor, generator: torch.Generator) -> Tensor:
        shift = torch.rand(3, generator=generator, device=generator.device).to(ends)
        return shift / ends.new_tensor(self._counts())

    def jet(self, net: DeepONet, coefficients: Tensor, draw: Tensor, laplacian: bool) -> Jet:
        assert isinstance(net, SeparableDeepONet)
        axes = [
            torch.arange(count).to(coefficients) / count + shift
            for count, shift in zip(self._counts(), draw, strict=True)
        ]
        return net.lattice_jet(coefficients, axes, laplacian)

    def boundary(
        self, net: DeepONet, coefficients: Tensor, ends: Tensor, draw: Tensor
    ) -> dict[str, Tensor]:
        assert isinstance(net, SeparableDeepONet)
        centres = (torch.arange(self.config.cells).to(ends) + 0.5) / self.config.cells
        frames = net.lattice_values(coefficients, (centres, centres, ends.new_tensor([0, 1])))
        return misfit_losses(self.config, frames - ends)

    def _counts(self) -> tuple[int, int, int]:
        return self.config.cells, self.config.cells, self.config.lattice_times


COLLOCATIONS: dict[str, type[Scatter] | type[Lattice]] = {"dense": Scatter, "separable": Lattice}
