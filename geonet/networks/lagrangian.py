"""The Lagrangian GeONet: a network from two densities to their potential at t = 1/2.

The trunk is the cosine basis, so the answer has no flow through the walls and exists on any grid.
The branch is a stack of stages. Each reads m0 and m1 under the potential so far and adds to its
cosine coefficients; an easy pair leaves the stack early. Swapping the inputs flips the sign.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from geonet.grid import Grid
from geonet.networks.operator import Operator
from geonet.networks.recipe import Recipe
from geonet.transport.calculus import calculus, potential_dtype
from geonet.transport.levels import coarsened, prolong
from geonet.transport.midpoint import MidpointFlow
from geonet.transport.monotone import marginal_potential
from geonet.transport.standards import standards
from geonet.transport.steps import Best
from geonet.transport.tables import cached
from geonet.transport.warp import Ends, PullBack

LARGEST_GRID = 2**16
"""Larger inputs reach the network pooled to this many cells; frames still use every cell."""
BANDS = (15.0, 60.0, 250.0, 1000.0)
"""Eigenvalues of minus the Laplacian on the unit box, at which the learned filters may bend."""
LOCAL_FEATURES, GLOBAL_FEATURES, GATES = 3, 2, 3


@dataclass(frozen=True)
class LagrangianConfig:
    ndim: int
    stages: int = 8
    width: int = 16


@cached
def _filter_basis(grid: Grid, device: torch.device) -> Tensor:
    """Return smooth functions of frequency, each over the eigenvalue, ``(functions, cells)``."""
    inverse = calculus(grid, device).cosines.inverse_eigenvalues.flatten()
    scales = [band / max(grid.lengths) ** 2 for band in BANDS] + [2 / min(grid.spacing) ** 2]
    low_passes = [inverse * scale / (1 + inverse * scale) for scale in scales]
    return torch.stack([torch.ones_like(inverse), *low_passes]) * inverse


class Stage(nn.Module):
    """Two learned spectral filters, around a pointwise network that gates the flux between them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.filters = nn.Parameter(torch.eye(1, len(BANDS) + 2).repeat(2, 1))
        self.local = nn.Parameter(0.4 * torch.randn(1, width, LOCAL_FEATURES))
        self.context = nn.Parameter(0.4 * torch.randn(GLOBAL_FEATURES, width))
        self.bias = nn.Parameter(0.5 * torch.randn(width))
        self.gates = nn.Parameter(torch.zeros(1, GATES, width))
        self.gate_bias = nn.Parameter(torch.tensor([[-1.2], [-1.2], [-2.5]]))

    def forward(self, features: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """Return the gates in (0, 1), each ``(batch, faces)``."""
        batch = len(features)
        bias = torch.addmm(self.bias, context, self.context).unsqueeze(-1)
        hidden = torch.baddbmm(bias, self.local.expand(batch, -1, -1), features).relu_()
        gates = torch.baddbmm(self.gate_bias, self.gates.expand(batch, -1, -1), hidden)
        return gates.sigmoid_().unbind(1)


class LagrangianGeONet(Operator):
    def __init__(self, config: LagrangianConfig) -> None:
        super().__init__()
        self.config = config
        self.stages = nn.ModuleList(Stage(config.width) for _ in range(config.stages))

    def unroll(self, ends: Ends) -> Iterator[tuple[Tensor, PullBack]]:
        """Yield the start and each stage's potential, each with its pull-back."""
        grid, batch = ends.grid, len(ends.masses)
        operators, basis = calculus(grid, ends.device), _filter_basis(grid, ends.device)
        cosines, side = operators.cosines, max(grid.lengths)
        if grid.ndim == 1:  # The marginal start would be the exact answer, with nothing learned.
            potential = torch.zeros_like(ends.masses[:, :1], dtype=potential_dtype(grid))
        else:
            potential = marginal_potential(ends.masses, grid).to(potential_dtype(grid))
        flux = before = basis.new_zeros(batch, grid.ndim * grid.cells)
        for stage in self.stages:
            assert isinstance(stage, Stage)
            pulled = ends.pull_back(ends.jet(potential))
            yield potential, pulled
            inner, outer = (stage.filters @ basis).view(2, *grid.shape).unbind()
            field = operators.gradient(cosines.synthesise(cosines.analyse(pulled.residual) * inner))
            push, mobility = field.flatten(1), operators.to_faces(pulled.mobility()).flatten(1)
            with torch.no_grad():
                features, context = _features(push, before, flux, mobility, pulled.misfit, side)
            gain, floor, memory = stage(features, context)
            mobility = torch.addcmul(mobility, floor, floor, value=16).add_(0.02)
            flux, before = torch.addcdiv(memory * flux, gain * push, mobility, value=6), push
            source = operators.convergence(flux.view_as(field))
            potential = potential + cosines.synthesise(cosines.analyse(source) * outer)
        yield potential, ends.pull_back(ends.jet(potential))

    def start(self, ends: Ends, goals: list[float]) -> tuple[Tensor, PullBack | None]:
        """Return each pair's potential from the first stage that meets its goal for the misfit.

        A pair that never does gets its best one. The pull-back comes too if it is at hand.
        """
        best = Best(goals)
        for potential, pulled in self.unroll(ends):
            best.offer(potential, pulled.misfit.tolist(), best.short())
            if not best.short():
                break
        chosen = best.potential()
        return chosen, pulled if chosen is potential else None

    def flow(self, ends: Tensor, grid: Grid) -> MidpointFlow:
        given = Ends(ends, grid)
        seen = coarsened(given, LARGEST_GRID)
        potential, _ = self.start(seen, [limit.goal for limit in standards(seen.masses, None)])
        return MidpointFlow(given, prolong(potential, grid), ends)

    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the log of the residual's L1 norm plus 15 times its H^-1 norm on the unit box.

        The logarithm gives easy and hard pairs an equal say. Folds are part of the residual.
        """
        operators, side = calculus(grid, ends.device), max(grid.lengths)
        terms = []
        for potential, pulled in self.unroll(Ends(ends, grid)):
            if potential.requires_grad:
                potential.register_hook(_limit_outliers)
            residual = pulled.residual
            energy = (operators.cosines.solve_poisson(residual) * residual).flatten(1).mean(1)
            size = pulled.misfit + 15 / side * (energy.relu() + 1e-14 * side**2).sqrt()
            terms.append((size / 1e-3).log1p().mean())
        return {"last_stage": 0.3 * terms[-1], "all_stages": torch.stack(terms[1:]).mean()}


def _features(
    push: Tensor, before: Tensor, flux: Tensor, mobility: Tensor, misfit: Tensor, side: float
) -> tuple[Tensor, Tensor]:
    """Return what a stage sees at each face and of the whole pair; none depends on the direction.

    At a face: the mobility, the push's size, and its agreement with the last stage's push. Of the
    pair: the misfit, and the share of the last push that is left along the flux that answered it.
    """
    power = (push * push).add_((1e-5 * side) ** 2)
    agreement = (push * before).div_(power.addcmul(before, before)).mul_(3)
    size = power.log_().sub_(2 * math.log(3e-3 * side)).mul_(0.2)
    features = torch.stack([(mobility + 0.04).log_().mul_(0.6), size, agreement], 1)
    left = torch.linalg.vecdot(push, flux).div_(torch.linalg.vecdot(before, flux).add_(1e-20))
    return features, torch.stack([(misfit + 1e-4).log_().add_(3).mul_(0.6), left.tanh_() * 2], 1)


def _limit_outliers(gradient: Tensor) -> Tensor:
    """Hold each pair's gradient to three times the median, so no hard pair drowns the rest."""
    norms = gradient.flatten(1).norm(dim=1)
    scale = (3 * norms.median() / (norms + 1e-30)).clamp_max(1)
    return gradient * scale.view(-1, *(1,) * (gradient.ndim - 1))


def recipe(kind: str, ndim: int, data: str) -> Recipe:
    # In 1-D the stages start from u = 0, far from the answer, and a higher rate diverges.
    stages, batch, rate = {1: (8, 64, 1e-3), 2: (8, 16, 6e-3), 3: (6, 6, 6e-3)}[ndim]
    return Recipe(LagrangianConfig(ndim, stages), batch=batch, learning_rate=rate)
