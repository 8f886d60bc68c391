"""What the trainer, the checkpoints and `geodesic` need of a network."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from geonet.grid import Grid
from geonet.transport.flow import Flow


class Operator(nn.Module, ABC):
    """A network from end points to their geodesic.

    ``ends`` is always ``(batch, 2, *grid.shape)``: the source's and the target's cell masses,
    each of mass 1. ``config`` is a frozen dataclass of JSON values, with at least ``ndim``, and is
    the constructor's only argument.
    """

    config: Any

    @abstractmethod
    def flow(self, ends: Tensor, grid: Grid) -> Flow:
        """Return the predicted geodesics."""

    @abstractmethod
    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the weighted scalar terms whose sum is the training loss."""
