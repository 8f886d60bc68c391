"""The geodesics that a potential u at t = 1/2 describes."""

from functools import cached_property

import torch
from torch import Tensor

from geonet.transport import jets
from geonet.transport.drawing import draw, shift_table, trace
from geonet.transport.energy import Energy
from geonet.transport.paths import CHECK_TIMES, carry, with_exact_ends
from geonet.transport.warp import Ends
from geonet.transport.windows import Windows

CELLS_AT_ONCE = 2**17


class MidpointFlow:
    """``potential`` is ``(batch, 1, *shape)`` on the grid of ``ends``.

    ``masses`` are the inputs as given, on that grid or on a coarser one over the same box.
    """

    def __init__(self, ends: Ends, potential: Tensor, masses: Tensor) -> None:
        self.ends, self.potential, self.masses = ends, potential, masses
        self.grid = ends.grid.with_shape(tuple(masses.shape[2:]))

    @cached_property
    def _shifts(self) -> Tensor:
        return shift_table(self.potential, self.ends.grid)

    def _draw(
        self, times: tuple[float, ...], fineness: int, shape: tuple[int, ...]
    ) -> tuple[Tensor, Tensor]:
        grid = self.ends.grid
        windows = self.ends.windows if fineness == 1 else Windows(self.ends.masses, grid, fineness)
        count = max(1, CELLS_AT_ONCE // (len(self.masses) * grid.cells * fineness**grid.ndim))
        parts = [
            draw(windows, self._shifts, times[k : k + count], shape)
            for k in range(0, len(times), count)
        ]
        if len(parts) == 1:
            return parts[0]
        frames, gaps = zip(*parts, strict=True)
        return torch.cat(frames, 1), torch.cat(gaps, 1)

    @cached_property
    def _checked(self) -> tuple[Tensor, Tensor]:
        return self._draw(CHECK_TIMES, 1, self.grid.shape)

    def _inner_frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        if times == CHECK_TIMES and shape == self.grid.shape:
            return self._checked[0]
        finer = self.ends.grid.with_shape(shape).cells >= 2**self.grid.ndim * self.ends.grid.cells
        return self._draw(times, 2 if finer else 1, shape)[0]

    def frames(self, times: tuple[float, ...], shape: tuple[int, ...]) -> Tensor:
        return with_exact_ends(self.masses, times, shape, self._inner_frames)

    def residual(self) -> Tensor:
        return self._checked[1].amax(1).nan_to_num(2.0).clamp(0, 2)

    def gap_near_ends(self) -> Tensor:
        """Return the gap at t = 0.05 and 0.95, where thin features are hardest to draw."""
        return self._draw((0.05, 0.95), 1, self.grid.shape)[1].amax(1)

    def distance(self) -> Tensor:
        return Energy(self.ends, self.potential).distance

    def _trace(self, t: float) -> tuple[Tensor, Tensor]:
        """Return the cell centres and the velocity there, in half sides, last axis first."""
        device = self.potential.device
        lines = [(2 * torch.arange(n, device=device) + 1) / n - 1 for n in self.grid.shape]
        centres = jets.lattice(lines)
        return centres, trace(self._shifts, centres, (t,), max(self.ends.grid.shape))[:, :, 0]

    def _in_lengths(self, vectors: Tensor) -> Tensor:
        halves = vectors.new_tensor(self.grid.lengths).view(-1, *(1,) * self.grid.ndim) / 2
        return vectors.flip(1) * halves

    def velocity(self, t: float) -> Tensor:
        return self._in_lengths(self._trace(t)[1])

    def transport(self, points: Tensor, t: float) -> Tensor:
        return carry(points, t, self.velocity(0.0), self.grid)

    def potentials(self) -> Tensor:
        """Along a particle's line the Hamilton-Jacobi potential is u + (t - 1/2) |grad u|^2 / 2."""
        ndim, sides = self.grid.ndim, []
        walled = torch.nn.functional.pad(self.potential, (1, 1) * ndim, mode="replicate")
        to_ghosts = [n / (n + 1) for n in reversed(self.ends.grid.shape)]
        for t in (0.0, 1.0):
            centres, velocity = self._trace(t)
            middle = (centres + (0.5 - t) * velocity).to(walled)
            u = jets.sample(walled, middle * middle.new_tensor(to_ghosts).view(-1, *(1,) * ndim))
            energy = self._in_lengths(velocity).square().sum(1, keepdim=True)
            sides.append((2 * t - 1) * u + energy / 4)
        return torch.cat(sides, 1)
