"""The difference between the caller's arrays and the problem that the solvers see."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.inputs import Array


@dataclass(frozen=True)
class Layout:
    """The solvers see only the ``axes`` along which mass can move, with the widest cell 1 wide."""

    grid: Grid
    axes: tuple[int, ...]
    batched: bool
    like: tuple[torch.device, torch.dtype] | None
    """Where tensors go back to; None for NumPy."""

    @cached_property
    def unit(self) -> float:
        return max(self.grid.spacing[k] for k in self.axes)

    @cached_property
    def inner(self) -> Grid:
        spacing = tuple(self.grid.spacing[k] / self.unit for k in self.axes)
        return Grid(self.reduced(self.grid.shape), spacing)

    def reduced(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(shape[k] for k in self.axes)

    def widened(self, values: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Return ``values``, ``(batch, channels, *reduced(shape))``, repeated on other axes."""
        if len(self.axes) == len(shape):
            return values
        sizes = [n if k in self.axes else 1 for k, n in enumerate(shape)]
        return values.reshape(*values.shape[:2], *sizes).expand(-1, -1, *shape).contiguous()

    def handed_back(self, values: Tensor) -> Array:
        """Return a batch of results in the caller's kind of array."""
        values = values if self.batched else values[0]
        if self.like is None:
            return values.to("cpu", torch.float64).numpy()
        # A copy made outside inference mode is an ordinary tensor.
        return values.to(*self.like, copy=True)
