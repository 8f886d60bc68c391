"""The published GeONet: a density DeepONet C and a potential DeepONet H."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from geonet.grid import Grid
from geonet.networks.operator import Operator
from geonet.networks.paper.collocation import COLLOCATIONS
from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.cube import Placement
from geonet.networks.paper.deeponet import DeepONet
from geonet.networks.paper.flow import PaperFlow
from geonet.networks.paper.loss import continuity_residual, hamilton_jacobi_residual, pde_losses
from geonet.networks.paper.recipes import recipe
from geonet.networks.paper.separable import SeparableDeepONet, SeparableFlow

__all__ = ["PaperConfig", "PaperGeONet", "recipe"]


class PaperGeONet(Operator):
    """C(x, t) and H(x, t) on the unit cube, learnt from end points and PDE residuals alone."""

    config: PaperConfig
    like: Tensor
    """Empty, with the weights' device and precision."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("like", torch.empty(0), persistent=False)
        self.density: DeepONet
        self.potential: DeepONet | None = None
        if config.form == "separable":
            self.density = SeparableDeepONet.for_density(config)
            self.potential = SeparableDeepONet.for_potential(config)
            return
        self.density = DeepONet.dense(config, config.density_basis, 1.0, wall_modes=0)
        if config.potential_basis:
            self.potential = DeepONet.dense(
                config, config.potential_basis, config.potential_scale, config.wall_modes
            )

    def sense(self, densities: Tensor) -> Tensor:
        """Return the branches' input ``(batch, 2, sensors^ndim)`` from densities on the cube."""
        windows = _window_means(self.config.cells, self.config.sensors)
        return read_sensors(densities, torch.from_numpy(windows).to(densities)) - 1

    def flow(self, ends: Tensor, grid: Grid) -> PaperFlow:
        ends = ends.detach()
        placement = Placement.of(grid, self.config.cells)
        densities = placement.densities(ends).to(self.like)
        kind = SeparableFlow if self.config.form == "separable" else PaperFlow
        return kind(self.density, self.potential, self.sense(densities), ends, grid, placement)

    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the terms of Algorithm 1, each a mean over pairs and collocation points."""
        config, potential_net = self.config, self.potential
        if potential_net is None:
            raise ValueError("potential_basis is 0, but training needs a potential network.")
        densities = Placement.of(grid, config.cells).densities(ends)
        readings = self.sense(densities)
        of_density = self.density.coefficients(readings)
        of_potential = potential_net.coefficients(readings)
        collocation = COLLOCATIONS[config.form](config)

        def residuals(draw: Tensor) -> tuple[Tensor, Tensor]:
            density = collocation.jet(self.density, of_density, draw, config.epsilon > 0)
            potential = collocation.jet(potential_net, of_potential, draw, True)
            return (
                continuity_residual(density, potential, config.epsilon),
                hamilton_jacobi_residual(potential, config.epsilon),
            )

        draw = collocation.draw(densities, generator)
        inside = pde_losses(config, residuals, draw, generator)
        return inside | collocation.boundary(self.density, of_density, densities, draw)


def read_sensors(densities: Tensor, matrix: Tensor) -> Tensor:
    """Apply ``matrix``, ``(sensors, cells)``, along each axis of ``(batch, 2, cells, ...)``."""
    for _ in range(densities.ndim - 2):
        densities = functional.linear(densities, matrix).movedim(-1, 2)
    return densities.flatten(2)


@lru_cache
def _window_means(cells: int, sensors: int) -> np.ndarray:
    """Return the matrix whose row i averages the cells, or parts of cells, under window i."""
    edges = np.linspace(0, cells, sensors + 1)[:, None]
    return np.diff((edges - np.arange(cells)).clip(0, 1), axis=0) * (sensors / cells)
