"""A residual for networks whose answer cannot check itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.kinds import Array, to_host
from geonet.grid import Grid
from geonet.routes.flow import Attempt, Flow
from geonet.solve.networks import Networks

TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Audited:
    """The ``flow`` of ``masses``, whose residual is its L1 distance from the classical answer."""

    flow: Flow
    masses: Array
    grid: Grid
    solve: Callable[..., list[Attempt]]

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "flow"), name)

    def residual(self) -> np.ndarray:
        errors = to_host(self.flow.frames(TIMES, self.grid.shape)).astype(float)
        for attempt in self.solve(to_host(self.masses), self.grid, None, Networks()):
            errors[attempt.pairs] -= attempt.flow.frames(TIMES, self.grid.shape)
        return np.abs(errors).reshape(len(errors), len(TIMES), -1).sum(2).max(1)
