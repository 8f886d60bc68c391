"""A DeepONet: sum over l of branch_l(source, target) * trunk_l(x, t)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.jet import Jet, activate
from geonet.networks.paper.mlp import MLP
from geonet.networks.paper.tables import Tables


class Branch(nn.Module):
    """Sensor readings ``(batch, inputs)`` to coefficients ``(batch, basis)``."""

    def __init__(self, config: PaperConfig, inputs: int, basis: int) -> None:
        super().__init__()
        self.mlp = MLP(
            inputs,
            config.branch_width,
            config.branch_depth,
            basis,
            config.branch_activation,
            config.branch_gated,
        )
        self.shortcut = nn.Linear(inputs, basis, bias=False) if config.branch_shortcut else None
        # A geodesic leaves the cross-fade at second order in its inputs, so the hidden layers
        # start well outside their linear range. The output starts small.
        for layer in [*self.mlp.entries, *self.mlp.hidden]:
            nn.init.normal_(layer.weight, std=1.5 / layer.in_features**0.5)
        for layer in filter(None, [self.mlp.output, self.shortcut]):
            nn.init.normal_(layer.weight, std=0.06 / layer.in_features**0.5)

    def forward(self, readings: Tensor) -> Tensor:
        output = self.mlp(readings)
        return output if self.shortcut is None else output + self.shortcut(readings)


class Trunk(nn.Module):
    """Points (x, t) of the unit cube, ``(..., ndim + 1)``, to basis functions ``(..., basis)``."""

    def __init__(self, config: PaperConfig, basis: int, wall_modes: int) -> None:
        super().__init__()
        self.wall_modes = wall_modes
        self.activated = config.trunk_activated
        self.mlp = MLP(
            config.ndim * max(wall_modes, 1) + 1,
            config.trunk_width,
            config.trunk_depth,
            basis,
            config.trunk_activation,
            config.trunk_gated,
        )
        for layer in [*self.mlp.hidden, self.mlp.output]:
            nn.init.normal_(layer.weight, std=config.trunk_width**-0.5)
        # Falling as 1 / k^2, every wall mode starts with the same Laplacian.
        modes = torch.arange(1, wall_modes + 1).repeat(config.ndim)
        spread = 0.8 / modes**2 if wall_modes else config.frequency
        for entry in self.mlp.entries:
            nn.init.normal_(entry.get_parameter("weight")).data[:, :-1] *= spread
            nn.init.uniform_(entry.get_parameter("bias"), -math.pi, math.pi)

    def forward[Field: (Tensor, Jet)](self, points: Field) -> Field:
        output = self.mlp(self._features(points) if self.wall_modes else points)
        return activate(self.mlp.activation, output) if self.activated else output

    def _features[Field: (Tensor, Jet)](self, points: Field) -> Field:
        """Return cos(k pi x) for each axis and mode, whose slope is 0 at the walls, and sin t."""
        like = points if isinstance(points, Tensor) else points.value
        modes = (
            math.pi
            * torch.arange(1, self.wall_modes + 1, dtype=like.dtype, device=like.device)[None]
        )
        rates = torch.block_diag(*[modes] * (like.shape[-1] - 1), like.new_ones(1, 1))
        phase = torch.full_like(rates[0], math.pi / 2)
        phase[-1] = -0.5
        if isinstance(points, Tensor):
            return activate("sin", points @ rates + phase)
        return activate("sin", points.linear(lambda part: part @ rates, phase))


class DeepONet(nn.Module):
    """One scalar field of (x, t) for each pair of end points."""

    def __init__(self, branches: Sequence[nn.Module], trunk: nn.Module, scale: float) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)
        self.trunk = trunk
        self.scale = scale
        self.tables = Tables()

    @classmethod
    def dense(cls, config: PaperConfig, basis: int, scale: float, wall_modes: int) -> DeepONet:
        """Return the DeepONet whose branches and trunk are MLPs."""
        count = 1 if config.branches == "joint" else 2
        inputs = 2 * config.sensors**config.ndim // count
        branches = [Branch(config, inputs, basis) for _ in range(count)]
        return cls(branches, Trunk(config, basis, wall_modes), scale / math.sqrt(basis))

    def coefficients(self, readings: Tensor) -> Tensor:
        """Return ``(batch, basis)`` from both inputs' sensor readings ``(batch, 2, sensors)``."""
        if len(self.branches) == 1:
            return self.scale * self.branches[0](readings.flatten(1))
        return self.scale * self.branches[0](readings[:, 0]) * self.branches[1](readings[:, 1])

    def values(self, coefficients: Tensor, points: Tensor) -> Tensor:
        """Return the field ``(batch, count)`` at ``points``, ``(batch or 1, count, ndim + 1)``."""
        return expand(coefficients, self.trunk(points))

    def jet(self, coefficients: Tensor, points: Tensor, laplacian: bool) -> Jet:
        """Return `values` with its derivatives."""
        basis = self.trunk(Jet.of_points(points, laplacian))
        return basis.linear(lambda part: expand(coefficients, part))


def expand(coefficients: Tensor, basis: Tensor) -> Tensor:
    """Sum ``(batch, l)`` times ``(..., batch or 1, count, l)`` over l: ``(..., batch, count)``."""
    if basis.shape[-3] == 1:
        return (basis.squeeze(-3) @ coefficients.T).mT
    return (basis @ coefficients[..., None]).squeeze(-1)
