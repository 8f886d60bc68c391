"""Tables of the mass in a cell-sized window, wherever it is centred."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from geonet.grid import Grid
from geonet.transport import jets
from geonet.transport.banded import Separable
from geonet.transport.spline import Intervals, interval_matrices, slope_matrix
from geonet.transport.tables import cached

TABLE_BUDGET = 2**17
"""Windows are tabulated at quarter cells while a table stays within this size, else at halves."""


def _centres(size: int, steps: int) -> np.ndarray:
    """Return ``steps`` nodes a cell from one ghost centre to the other, held inside the walls."""
    return np.clip(np.arange((size + 1) * steps + 1) / steps - 0.5, 0, size)


@cached
def _windows(size: int, width: float, steps: int, axis: int, device: torch.device) -> Intervals:
    centres = _centres(size, steps)
    return Intervals(size, centres - width / 2, centres + width / 2, axis, torch.float32, device)


@cached
def _bends(shape: tuple[int, ...], steps: int, device: torch.device) -> Separable:
    """Return the map from cells to the windows' second derivative on each axis, last axis first."""

    def line(size: int, bent: bool) -> csr_array:
        def window(offset: float) -> csr_array:
            centres = _centres(size, steps) + offset
            of_masses, of_slopes = interval_matrices(size, centres - 0.5, centres + 0.5)
            return of_masses + of_slopes @ slope_matrix(size)

        return (window(0.5) - 2 * window(0) + window(-0.5)) * 4 if bent else window(0)

    channels = [[line(n, j == k) for j, n in enumerate(shape)] for k in range(len(shape))]
    return Separable(channels[::-1], torch.float32, device)


@cached
def _half_extents(nodes: torch.Size, device: torch.device) -> Tensor:
    halves = torch.tensor([(n - 1) / 2 for n in reversed(nodes)], device=device)
    return halves.view(-1, *(1,) * len(nodes))


class Windows:
    """Each end's mass in a window ``1 / fineness`` of a cell wide, as one look-up anywhere."""

    def __init__(self, masses: Tensor, grid: Grid, fineness: int) -> None:
        self.grid, self.fineness = grid, fineness
        self.steps = 4 if grid.cells * 4**grid.ndim <= TABLE_BUDGET else 2
        # The offset keeps every later product clear of subnormal numbers, which are slow.
        self.cells = (masses * grid.cells).float().add_(1e-9).flatten(0, 1).unsqueeze(1)
        self.table = self.cells
        for axis in range(-1, -grid.ndim - 1, -1):
            windows = _windows(grid.shape[axis], 1 / fineness, self.steps, axis, masses.device)
            self.table = windows(self.table)

    def read_stretched(self, points: Tensor, stretches: Tensor) -> Tensor:
        """Return the mean mass of windows stretched along each axis; both have the last axis first.

        The second derivative corrects for the stretch, and for the blur of linear interpolation.
        """
        nodes = _half_extents(self.table.shape[2:], points.device)
        offsets = torch.addcmul(nodes, points, nodes).frac_()
        spread = (stretches * stretches).clamp_max_(4).sub_(1)
        blur = offsets.addcmul(offsets, offsets, value=-1)
        spread.sub_(blur, alpha=12 * (self.fineness / self.steps) ** 2)
        bends = _bends(self.grid.shape, self.steps // 2, points.device)(self.cells)
        change = spread.mul_(jets.sample(bends, points)).sum(1, keepdim=True)
        masses = jets.sample(self.table, points)
        # At a sharp edge the expansion fails, and must not put mass in an empty window.
        limit = masses / 3
        change.mul_(1 / 24 / self.fineness ** (2 + self.grid.ndim)).clamp_(-limit, limit)
        return masses.add_(change)
