"""Linear maps along one axis of a tensor."""

from collections.abc import Callable

import torch
from torch import Tensor

LineMap = Callable[[Tensor], Tensor]
"""A function that acts on the last axis."""


def along(line_map: LineMap, values: Tensor, axis: int) -> Tensor:
    """Apply ``line_map`` to the (negative) ``axis`` of ``values``."""
    if axis == -1:
        return line_map(values)
    return line_map(values.transpose(axis, -1)).transpose(axis, -1)


def pad_edges(values: Tensor) -> Tensor:
    """Repeat the first and last entry of the last axis: a mirror at each wall."""
    return torch.cat([values[..., :1], values, values[..., -1:]], -1)
