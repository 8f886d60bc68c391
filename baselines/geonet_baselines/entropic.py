"""What the Sinkhorn solvers share: the meaning of epsilon, and the choice of domain."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from geonet.grid import Grid
from geonet_baselines.protocol import Masses, Query, Solution, Solve, Status, UnsupportedError
from geonet_baselines.same_grid import SameGridSolver, on_output_grid

FLOOR = 1e-30
"""The least mass of a cell. Exact zeros give 0 / 0 in POT, and wrong sums in OTT's log domain."""

BREAKDOWN = 0.05
"""A frame's mass or a marginal that is out by this much is broken, not just short of iterations."""


@dataclass(frozen=True, kw_only=True)
class EntropicSolver(SameGridSolver):
    """A method with the kernel exp(-|x - y|^2 / epsilon), in a box whose longest side is 1.

    Products with the kernel are many times faster than log-sum-exp, and on most pairs they work
    even where its far entries underflow. So ``domain="auto"`` tries them first, and repeats in the
    log domain only a solve that broke down.
    """

    epsilon: float = 1e-3
    tolerance: float = 1e-3
    max_iterations: int = 5000
    domain: Literal["auto", "kernel", "log"] = "auto"

    @abstractmethod
    def prepare_domain(self, grid: Grid, times: tuple[float, ...], device: str, log: bool) -> Solve:
        """Return the solve in one domain. The longest side of ``grid`` is 1."""

    def prepare_inner(self, grid: Grid, times: tuple[float, ...], device: str) -> Solve:
        return self.in_domain(grid, lambda unit, log: self.prepare_domain(unit, times, device, log))

    def in_domain(self, grid: Grid, prepare: Callable[[Grid, bool], Solve]) -> Solve:
        """Return the solve that ``domain`` asks for, given ``prepare(unit grid, log)``."""
        unit = Grid(grid.shape, tuple(h / max(grid.lengths) for h in grid.spacing))
        first = prepare(unit, self.domain == "log")
        if self.domain != "auto":
            return first

        in_log_domain = cache(lambda: prepare(unit, True))

        def solve(source: Masses, target: Masses) -> Solution:
            solution = first(source, target)
            if not _broke_down(solution):
                return solution
            try:
                solution = in_log_domain()(source, target)
            except UnsupportedError as error:
                message = f"The kernel broke down. In the log domain: {error}"
                return replace(solution, status=Status.NOT_CONVERGED, message=message)
            return replace(solution, message=solution.message or "repeated in the log domain")

        return solve


@dataclass(frozen=True, kw_only=True)
class BarycenterSolver(EntropicSolver):
    """An entropic method that also averages more than two inputs."""

    @abstractmethod
    def prepare_mean(self, grid: Grid, device: str, log: bool) -> Solve:
        """Return ``solve(densities, weights)`` in one domain, as `prepare_domain` does."""

    def prepare_barycenter(self, query: Query) -> Solve:
        grid, before, after = self.regridding(query)
        mean = self.in_domain(grid, lambda unit, log: self.prepare_mean(unit, query.device, log))
        return lambda stack, weights: on_output_grid(mean(before(stack), weights), after, query)


def _broke_down(solution: Solution) -> bool:
    totals = solution.masses.reshape(len(solution.masses), -1).sum(1)
    misfit = 0.0 if solution.status is Status.OK else solution.residual
    # Written so that NaN counts as broken.
    return not (np.abs(totals - 1).max() < BREAKDOWN and misfit is not None and misfit < BREAKDOWN)
