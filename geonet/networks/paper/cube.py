"""Where a user's box lies in the unit cube on which the networks are defined."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from geonet.grid import Grid
from geonet.grids.reconstruction import resample


@dataclass(frozen=True)
class Placement:
    """The box covers ``counts[k]`` of the cube's ``cells`` along axis ``k``, in the middle.

    Its longest side spans the cube. The rest of the cube is empty, so a wide box is not stretched.
    """

    cells: int
    counts: tuple[int, ...]

    @classmethod
    def of(cls, grid: Grid, cells: int) -> Placement:
        longest = max(grid.lengths)
        return cls(cells, tuple(max(1, round(cells * side / longest)) for side in grid.lengths))

    @property
    def margins(self) -> tuple[int, ...]:
        """The empty cells before the box along each axis."""
        return tuple((self.cells - count) // 2 for count in self.counts)

    @property
    def corner(self) -> tuple[float, ...]:
        return tuple(margin / self.cells for margin in self.margins)

    @property
    def sides(self) -> tuple[float, ...]:
        return tuple(count / self.cells for count in self.counts)

    def densities(self, masses: Tensor) -> Tensor:
        """Return cell masses over the box as densities on the cube, ``(..., cells, ...)``."""
        ndim = len(self.counts)
        if masses.shape[-ndim:] != self.counts:
            masses = resample(masses, self.counts)
        padding: list[int] = []
        for margin, count in zip(self.margins, self.counts, strict=True):
            padding = [margin, self.cells - count - margin, *padding]
        return functional.pad(masses * self.cells**ndim, padding)

    def centres(self, shape: tuple[int, ...], times: tuple[float, ...], like: Tensor) -> Tensor:
        """Return the points (x, t) at the centres of the box's cells, time by time, in rows."""
        axes = [
            start + side * (torch.arange(n, dtype=like.dtype, device=like.device) + 0.5) / n
            for start, side, n in zip(self.corner, self.sides, shape, strict=True)
        ]
        return torch.cartesian_prod(like.new_tensor(times), *axes).roll(-1, 1)
