"""The exact geodesic on a line: every quantile moves at constant speed."""

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.monotone import couple, interpolate
from geonet.transport.paths import with_exact_ends
from geonet.transport.spline import resample

PIECES = 2**13
MOST_PIECES_PER_CELL = 12
"""The reconstruction is cut into constant pieces, for which the coupling is exact."""


class QuantileFlow:
    """``masses`` is ``(batch, 2, cells)`` in float64."""

    def __init__(self, masses: Tensor, grid: Grid) -> None:
        self.masses, self.grid = masses, grid
        fineness = min(MOST_PIECES_PER_CELL, max(1, PIECES // grid.cells))
        self.levels, start, end = couple(resample(masses, (grid.cells * fineness,)))
        width = grid.spacing[0] / fineness
        self.start, self.shift = start * width, (end - start) * width

    def _lattice(self, count: int, cells: int, offset: float, *leading: int) -> Tensor:
        steps = torch.arange(count, dtype=self.start.dtype, device=self.start.device) + offset
        return (steps * (self.grid.lengths[0] / cells)).repeat(len(self.start), *leading, 1)

    def _inner_frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        frames = []
        for t in (
            self.start.new_tensor(times).view(-1, 1).split(max(1, 2**20 // self.start.numel()))
        ):
            places = torch.addcmul(self.start.unsqueeze(1), t, self.shift.unsqueeze(1))
            faces = self._lattice(shape[0] + 1, shape[0], 0, len(t))
            frames.append(interpolate(places, self.levels.unsqueeze(1).expand_as(places), faces))
        return torch.cat(frames, 1).diff().relu_()

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        return with_exact_ends(self.masses, times, shape, self._inner_frames)

    def residual(self) -> Tensor:
        return self.masses.new_zeros(len(self.masses))

    def distance(self) -> Tensor:
        left, right = self.shift[:, :-1], self.shift[:, 1:]
        return (self.levels.diff() * (left**2 + left * right + right**2) / 3).sum(1).sqrt()

    def _at_centres(self, values: Tensor, t: float) -> Tensor:
        centres = self._lattice(self.grid.cells, self.grid.cells, 0.5)
        return interpolate(self.start + t * self.shift, values, centres).unsqueeze(1)

    def velocity(self, t: float) -> Tensor:
        return self._at_centres(self.shift, t)

    def transport(self, points: Tensor, t: float) -> Tensor:
        places = points[..., 0] + self.grid.spacing[0] / 2
        return points + t * interpolate(self.start, self.shift, places).unsqueeze(-1)

    def potentials(self) -> Tensor:
        """Integrate the shift along each end's positions."""
        sides = []
        for t in (0.0, 1.0):
            work = torch.cumulative_trapezoid(self.shift, self.start + t * self.shift)
            sides.append((2 * t - 1) * self._at_centres(torch.nn.functional.pad(work, (1, 0)), t))
        return torch.cat(sides, 1)
