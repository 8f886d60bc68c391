"""The trivial rival, which moves no mass."""

from dataclasses import dataclass

import numpy as np

from geonet.grid import Grid
from geonet_baselines.protocol import Masses, Solution, Solve
from geonet_baselines.same_grid import SameGridSolver


@dataclass(frozen=True, kw_only=True)
class CrossFade(SameGridSolver):
    """The frame at time t is (1 - t) * source + t * target."""

    def prepare_inner(self, grid: Grid, times: tuple[float, ...], device: str) -> Solve:
        t = np.reshape(times, (-1,) + (1,) * grid.ndim)

        def solve(source: Masses, target: Masses) -> Solution:
            return Solution((1 - t) * source + t * target)

        return solve
