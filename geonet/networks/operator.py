"""What the trainer, the checkpoints and `geodesic` need of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from geonet.grid import Grid
from geonet.routes.flow import Flow


@contextmanager
def plain_precision() -> Iterator[None]:
    """Compute in the weights' own precision, even inside a caller's autocast."""
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


class Model(nn.Module, ABC):
    """A network that can be trained and saved.

    ``ends`` is always ``(batch, 2, *grid.shape)``: the source's and the target's cell masses,
    each of mass 1. ``config`` is a frozen dataclass of JSON values, with at least ``ndim``, and is
    the constructor's only argument.
    """

    config: Any

    @abstractmethod
    def losses(self, ends: Tensor, grid: Grid, generator: torch.Generator) -> dict[str, Tensor]:
        """Return the weighted scalar terms whose sum is the training loss."""


class Operator(Model):
    """A network from end points to their geodesic."""

    @abstractmethod
    def flow(self, ends: Tensor, grid: Grid) -> Flow:
        """Return the predicted geodesics."""

    @plain_precision()
    def plain_flow(self, ends: Tensor, grid: Grid) -> Flow:
        """Return `flow`, whatever autocast the caller has set."""
        return self.flow(ends, grid)
