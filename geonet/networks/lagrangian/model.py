"""The Lagrangian GeONet as a torch module, for training."""

import torch
from torch import Tensor, nn

from geonet.grid import Grid
from geonet.grids.poisson import solve_poisson
from geonet.networks.lagrangian.network import (
    LagrangianConfig,
    LagrangianNetwork,
    first_potential,
    unsolved,
)
from geonet.networks.lagrangian.stages import weight_shapes
from geonet.networks.operator import Operator
from geonet.networks.recipe import Recipe
from geonet.routes.midpoint.cropping import Crop
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.traits import densities_of

__all__ = ["LagrangianConfig", "LagrangianGeONet", "recipe"]

SMOOTH_WEIGHT = 15
"""The weight of the residual's H^-1 norm, which sees mass that is misplaced by a long way."""
SMALL_RESIDUAL = 1e-3
"""Below this size the loss is linear in the residual, and above it logarithmic."""
LAST_STAGE_WEIGHT = 0.3


def _new_stage(width: int) -> nn.ParameterDict:
    """Return weights with which a stage is close to a damped classical step."""
    shapes = weight_shapes(width)
    weights = {
        "filters": torch.eye(1, shapes["filters"][1]).repeat(2, 1),
        "local": 0.4 * torch.randn(shapes["local"]),
        "context": 0.4 * torch.randn(shapes["context"]),
        "bias": 0.5 * torch.randn(shapes["bias"]),
        "gates": torch.zeros(shapes["gates"]),
        "gate_bias": torch.tensor([[-1.2], [-1.2], [-2.5]]),
    }
    return nn.ParameterDict(list(weights.items()))


class LagrangianGeONet(Operator):
    def __init__(self, config: LagrangianConfig) -> None:
        super().__init__()
        self.config = config
        self.stages = nn.ModuleList(_new_stage(config.width) for _ in range(config.stages))

    def network(self) -> LagrangianNetwork:
        """Return the network on the present weights, through which gradients reach them."""
        return LagrangianNetwork(self.config, dict(self.named_parameters()), fixed=False)

    @torch.no_grad()
    def flow(self, ends: Tensor, grid: Grid) -> MidpointFlow:
        """Return the geodesics of each pair's best stage, on the whole grid."""
        given = Ends(densities_of(ends)[0], grid)
        found = self.network().start(given, unsolved(first_potential(given)), [0.0] * len(ends))
        return MidpointFlow(ends, Crop.of_whole(grid, len(ends)), given, found.potential)

    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the log of the residual's L1 norm plus its weighted H^-1 norm on the unit box.

        The logarithm gives easy and hard pairs an equal say. Folds are part of the residual.
        """
        given, side, terms = Ends(densities_of(ends)[0], grid), max(grid.lengths), []
        first = first_potential(given)
        for potential, pulled in self.network().unroll(given, first, given.pull_back(first)):
            if potential.requires_grad:
                potential.register_hook(_limit_outliers)
            residual = pulled.residual
            energy = (solve_poisson(residual, grid) * residual).flatten(1).mean(1)
            smooth = SMOOTH_WEIGHT / side * (energy.relu() + 1e-14 * side**2).sqrt()
            terms.append(((pulled.misfit_sums[:, 0] + smooth) / SMALL_RESIDUAL).log1p().mean())
        return {
            "last_stage": LAST_STAGE_WEIGHT * terms[-1],
            "all_stages": torch.stack(terms[1:]).mean(),
        }


def _limit_outliers(gradient: Tensor) -> Tensor:
    """Hold each pair's gradient to three times the median, so no hard pair drowns the rest."""
    norms = gradient.flatten(1).norm(dim=1)
    scale = (3 * norms.median() / (norms + 1e-30)).clamp_max(1)
    return gradient * scale.view(-1, *(1,) * (gradient.ndim - 1))


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    # In 1-D the stages start from u = 0, far from the answer, and a higher rate diverges.
    stages, batch, rate = {1: (8, 64, 1e-3), 2: (8, 16, 6e-3), 3: (6, 6, 6e-3)}[ndim]
    return Recipe(LagrangianConfig(ndim, stages), batch=batch, learning_rate=rate)
