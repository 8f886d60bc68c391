"""Banded matrices applied along the axes of a batch of fields."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

BLOCK = 64
"""Input cells per dense block. A long axis is cut into blocks, so cost grows with the cells."""


def multiply(matrix: Tensor, values: Tensor, axis: int, ndim: int) -> Tensor:
    """Contract the (negative) ``axis`` of ``values`` with a matrix laid out by ``orient``."""
    if axis == -2:
        return matrix @ values
    if axis == -3:
        return (matrix @ values.flatten(-2)).unflatten(-1, values.shape[-2:])
    if ndim == 2 or matrix.ndim == 2:
        return values @ matrix
    if ndim == 1:
        return (values.unsqueeze(-2) @ matrix).squeeze(-2)
    return (values.flatten(-3, -2) @ matrix).unflatten(-2, values.shape[-3:-1])


def orient(
    matrices: np.ndarray, axis: int, ndim: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """Lay out ``matrices``, ``(channels, outputs, inputs)``, so that one matmul applies them."""
    if axis == -1:
        matrices = matrices.swapaxes(-1, -2)
    if len(matrices) == 1:
        matrices = matrices[0]
    elif (axis, ndim) == (-2, 3):
        matrices = matrices[:, None]
    return torch.tensor(np.ascontiguousarray(matrices), dtype=dtype, device=device)


class AxisMap:
    """One matrix per channel, along one axis of ``(batch, channels or 1, *shape)``.

    A single matrix applies to any leading axes.
    """

    def __init__(
        self,
        matrices: Sequence[csr_array],
        axis: int,
        ndim: int,
        dtype: torch.dtype,
        device: torch.device,
    ) -> None:
        self.axis, self.ndim = axis, ndim
        outputs, inputs = matrices[0].shape
        count = min(outputs, max(1, round(inputs / BLOCK)))
        self.blocks = []
        for rows in np.array_split(np.arange(outputs), count):
            parts = [matrix[rows[0] : rows[-1] + 1] for matrix in matrices]
            used = np.concatenate([part.indices for part in parts])
            start, stop = (used.min(), used.max() + 1) if count > 1 and len(used) else (0, inputs)
            dense = np.stack([part[:, start:stop].toarray() for part in parts])
            self.blocks.append(
                (int(start), int(stop - start), orient(dense, axis, ndim, dtype, device))
            )

    def __call__(self, values: Tensor) -> Tensor:
        axis, ndim = self.axis, self.ndim
        if len(self.blocks) == 1:
            return multiply(self.blocks[0][2], values, axis, ndim)
        parts = [
            multiply(matrix, values.narrow(axis, start, size), axis, ndim)
            for start, size, matrix in self.blocks
        ]
        return torch.cat(parts, axis)


class Separable:
    """Tensor products of banded matrices: ``channels[c][k]`` acts on axis k in channel c."""

    def __init__(
        self, channels: Sequence[Sequence[csr_array]], dtype: torch.dtype, device: torch.device
    ) -> None:
        ndim = len(channels[0])
        self.maps = [
            AxisMap([channel[axis] for channel in channels], axis, ndim, dtype, device)
            for axis in range(-ndim, 0)
        ]

    def __call__(self, values: Tensor) -> Tensor:
        for axis_map in self.maps:
            values = axis_map(values)
        return values


def stencil(size: int, taps: dict[int, float]) -> csr_array:
    """Return ``out[i] = sum(weight * x[i + offset])`` with ``x`` mirrored at both walls."""
    cells = np.arange(size)[:, None] + np.array(list(taps))
    return mirrored(size, cells, np.broadcast_to(list(taps.values()), cells.shape))


def mirrored(size: int, cells: np.ndarray, weights: np.ndarray) -> csr_array:
    """Return the matrix whose row ``i`` puts ``weights[i]`` on ``cells[i]``, mirrored at walls."""
    folded = cells % (2 * size)
    columns = np.minimum(folded, 2 * size - 1 - folded)
    rows = np.broadcast_to(np.arange(len(cells))[:, None], cells.shape)
    return csr_array((weights.ravel(), (rows.ravel(), columns.ravel())), (len(cells), size))
