"""The difference between the caller's arrays and the problem that the routes see."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from geonet.arrays.kinds import Array, empty, zeros
from geonet.grid import Grid
from geonet.interface.arguments import checked_shape
from geonet.interface.hints import ShapeLike
from geonet.memory import require_frames_memory
from geonet.routes.flow import Shape

if TYPE_CHECKING:
    from geonet.interface.tensors import Tensors


@dataclass(frozen=True, slots=True)
class Layout:
    """Routes see the ``inner`` grid: the ``axes`` along which mass moves, at most 1 a cell."""

    grid: Grid
    axes: tuple[int, ...]
    inner: Grid
    unit: float
    """The inner grid's length of 1, in the caller's units."""
    batched: bool
    tensors: Tensors | None

    @classmethod
    def of(
        cls, grid: Grid, axes: tuple[int, ...], batched: bool, tensors: Tensors | None
    ) -> Layout:
        unit = max([grid.spacing[k] for k in axes])
        shape, spacing = zip(*[(grid.shape[k], grid.spacing[k] / unit) for k in axes], strict=True)
        return cls(grid, axes, Grid(shape, spacing), unit, batched, tensors)

    def drawn(
        self, draw: Callable[[Shape], Array], shape: ShapeLike | None, count: int = 1
    ) -> Array:
        """Return new cell masses ``(batch, frames, *shape)``; by default on the inputs' grid.

        ``draw`` makes them, ``count`` in all, for the part of ``shape`` along the inner grid's
        axes. They are spread evenly along the others.
        """
        shape = self.grid.shape if shape is None else checked_shape(shape, self.grid.ndim)
        require_frames_memory(count, shape)
        if len(self.axes) == len(shape):
            return draw(shape)
        inner = tuple([shape[k] for k in self.axes])
        return self._widened(draw(inner) * (math.prod(inner) / math.prod(shape)), shape)

    def _widened(self, values: Array, shape: Shape) -> Array:
        """Return ``(batch, channels, *shape)`` by repeating values given along the inner axes."""
        sizes = [n if k in self.axes else 1 for k, n in enumerate(shape)]
        result = empty(values, (*values.shape[:2], *shape))
        result[:] = values.reshape(*values.shape[:2], *sizes)
        return result

    def vectors(self, cells: Array) -> Array:
        """Return a field of vectors in the inner grid's cells as the caller's; it is used up."""
        grid = self.grid
        for k, axis in enumerate(self.axes):
            if grid.spacing[axis] != 1:
                cells[:, k] *= grid.spacing[axis]
        if len(self.axes) == len(grid.shape):
            return cells
        result = zeros(cells, (len(cells), grid.ndim, *grid.shape))
        result[:, list(self.axes)] = self._widened(cells, grid.shape)
        return result

    def handed_back(self, values: Array) -> Array:
        """Return a batch of new results in the caller's kind of array."""
        values = values if self.batched else values[0]
        return values if self.tensors is None else self.tensors.handed_back(values)

    def numbers(self, values: Array) -> Array:
        """Return `handed_back` for numbers; NumPy's lone number becomes a float."""
        result = self.handed_back(values)
        return float(result) if isinstance(result, np.floating) else result
