"""The distance that a midpoint potential gives, and how far that can be trusted."""

import math
from functools import cached_property

import torch
from torch import Tensor

from geonet.transport import jets
from geonet.transport.calculus import calculus, sampling_unit
from geonet.transport.warp import Ends


class Energy:
    """All figures are ``(batch,)``, in the units of the grid of ``ends``."""

    def __init__(self, ends: Ends, potential: Tensor) -> None:
        grid, jet = ends.grid, ends.jet(potential)
        self.ends, self.pulled = ends, ends.pull_back(jet)
        units = jet.new_tensor([[sampling_unit(grid, k)] for k in reversed(range(grid.ndim))])
        centres = jets.identity(grid.shape, 1, jet.shape[1], ends.device)[:, : grid.ndim].flatten(2)
        self.drift = (ends.masses.diff(1, 1).flatten(2).float() * centres).sum(2) * units.T
        velocity = jet[:, : grid.ndim].flatten(2) * units
        momentum = velocity * (
            self.pulled.masses.flatten(2).sum(1, keepdim=True) / (2 * grid.cells)
        )
        self.momentum, self.kinetic = momentum.sum(2), (momentum * velocity).sum((1, 2))
        self.potential = potential

    @cached_property
    def distance(self) -> Tensor:
        """W2 from the dual value, which errs by the square of the residual.

        The move of the centre of mass is a lower bound, however poor the potential is.
        """
        centred = self.potential - self.potential.mean(self.ends.axes, keepdim=True)
        dual = self.kinetic + 2 * (centred * self.pulled.residual).flatten(1).mean(1)
        return torch.maximum(dual, self.drift.square().sum(1)).sqrt()

    def doubt(self) -> Tensor:
        """Return a length by which the distance or the mean velocity may be out.

        An L1 misfit cannot tell: a faint speck may have far to go. So carry the residual by its
        Poisson flux f, at a cost of f^2 / density, or of |f| x the box's size across empty cells.
        """
        operators, size = (
            calculus(self.ends.grid, self.ends.device),
            math.hypot(*self.ends.grid.lengths),
        )
        flux = operators.gradient(operators.cosines.solve_poisson(self.pulled.residual)).abs_()
        density = self.pulled.masses.sum(1, keepdim=True).relu_().add_(1e-12)
        costs = (flux * flux).div_(torch.add(density, flux, alpha=2 / size))
        missing = costs.flatten(1).sum(1) * (2 / self.ends.grid.cells)
        astray = (self.momentum - self.drift).norm(dim=1)
        return torch.maximum((self.distance**2 + missing).sqrt() - self.distance, astray)
