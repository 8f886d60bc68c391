"""The one primitive: how much of the source and of the target lies in a warped cell.

The particle at z at t = 1/2 is at z + (t - 1/2) grad u(z) at time t. A cell carried to either end
holds the mass of a cell-sized window at its new centre, times the determinant of the map.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport import jets
from geonet.transport.calculus import jet_map
from geonet.transport.tables import cached
from geonet.transport.windows import Windows

FOLD_PENALTY = 0.3
"""The density with which a folded cell is charged even where there is no mass."""
DEEPEST_FOLD, LEAST_TOTAL = 4.0, 0.05
"""Bounds that keep the residual of a hopeless potential, and so the next step, finite."""


@cached
def _half_steps(ndim: int, device: torch.device) -> Tensor:
    return torch.tensor([-0.5, 0.5], device=device).view(2, *(1,) * (ndim + 1))


@dataclass(frozen=True)
class PullBack:
    """The cells at t = 1/2 carried to both ends. The geodesic has m0 = m1 with no cell folded."""

    masses: Tensor
    """m0 and m1, ``(batch, 2, *shape)``, of mean 1; negative in folded cells."""
    residual: Tensor
    """m1 - m0, ``(batch, 1, *shape)``."""
    misfit: Tensor
    """The residual's L1 norm as a fraction of the mass, ``(batch,)``."""
    densities: Tensor
    matrix: tuple[Tensor, ...]

    def mobility(self) -> Tensor:
        """Return the mass that a unit shift carries along each axis, ``(batch, ndim, *shape)``.

        It is the sum over both ends, so about twice the density.
        """
        each = jets.cofactors(self.matrix).clamp_min(0.3) * self.densities
        return each[0::2] + each[1::2]


class Ends:
    """Source and target masses, ``(batch, 2, *grid.shape)``, ready to be read in warped cells."""

    def __init__(self, masses: Tensor, grid: Grid) -> None:
        self.masses, self.grid, self.device = masses, grid, masses.device
        self.axes = tuple(range(-grid.ndim, 0))

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.masses, self.grid, 1)

    def jet(self, potential: Tensor) -> Tensor:
        """Return the gradient and Hessian of ``potential``, ``(batch, 1, *shape)``."""
        return jet_map(self.grid, self.device)(potential).float()

    def pull_back(self, jet: Tensor) -> PullBack:
        ndim, shape = self.grid.ndim, self.grid.shape
        base = jets.identity(shape, 1, jet.shape[1], self.device)
        maps = torch.addcmul(base, jet.unsqueeze(1), _half_steps(ndim, self.device)).flatten(0, 1)
        densities = jets.sample(self.windows.table, maps[:, :ndim])
        matrix = jets.entries(maps, ndim)
        masses = densities * jets.determinant(matrix)
        if jets.may_fold(maps, ndim):
            # A determinant does not grow with the matrix once it folds; the least eigenvalue does,
            # which keeps the equation elliptic and pushes folds back out.
            lowest = jets.lowest_eigenvalue(matrix).clamp_min(-DEEPEST_FOLD)
            masses = torch.where(lowest > 0, masses, (densities + FOLD_PENALTY) * lowest)
        masses = masses.view(-1, 2, *shape)
        masses = masses / masses.relu().mean(self.axes, keepdim=True).clamp_min(LEAST_TOTAL)
        m0, m1 = masses.unsafe_split(1, 1)
        residual = m1 - m0
        return PullBack(masses, residual, residual.abs().flatten(1).mean(1), densities, matrix)
