"""Distances between many inputs, by the geodesic's routes but with no frame drawn."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from geonet.arrays.kinds import Array, joined, to_host
from geonet.arrays.threads import each
from geonet.grid import Grid
from geonet.grids.support import supports
from geonet.routes import quantile
from geonet.routes.midpoint import route as midpoint
from geonet.routes.midpoint.problem import Inputs
from geonet.routes.midpoint.traits import Traits
from geonet.routes.plan.distances import PlanDistances
from geonet.solve import tolerances
from geonet.solve.choice import differences, pairs_at_once, solve
from geonet.solve.networks import Networks

READY_CELLS = 2**22
"""Inputs with more cells than this in all are made ready a block of the matrix at a time."""


@dataclass(frozen=True)
class Matrix:
    """A job of distances from ``sources`` to ``targets``, or among the sources without them.

    Both are ``(count, *grid.shape)``. If ``exact``, every distance is the geodesic's own.
    """

    sources: Array
    targets: Array | None
    grid: Grid
    networks: Networks
    exact: bool = False

    def solve(self, advance: Callable[[int], object] = lambda pairs: None) -> np.ndarray:
        """Return the matrix. Any thread may call ``advance`` with a count of finished pairs."""
        mirrored = self.targets is None
        targets = self.sources if self.targets is None else self.targets
        result = np.zeros((len(self.sources), len(targets)))
        side = max(8, READY_CELLS // (2 * self.grid.cells))
        for top in range(0, len(self.sources), side):
            for left in range(top if mirrored else 0, len(targets), side):
                rows, columns = slice(top, top + side), slice(left, left + side)
                block, diagonal = result[rows, columns], mirrored and left == top
                self._fill(
                    block, self.sources[rows], None if diagonal else targets[columns], advance
                )
                if mirrored:
                    result[columns, rows] += block.T
        return result

    def _fill(
        self,
        block: np.ndarray,
        rows: Array,
        columns: Array | None,
        advance: Callable[[int], object],
    ) -> None:
        """Fill a block, or without ``columns`` the part of one that lies above the diagonal."""
        masses = rows if columns is None else joined([rows, columns])
        ready, offset = _Ready(masses, self), len(masses) - block.shape[1]
        counts = block.shape[1] - (columns is None) * np.arange(1, len(block) + 1)
        stops = np.cumsum(counts)
        size = pairs_at_once(masses, self.grid, max(int(stops[-1]), 1))

        def fill_chunk(first: int) -> None:
            places = np.arange(first, min(first + size, stops[-1]))
            row = stops.searchsorted(places, "right")
            column = block.shape[1] - (stops[row] - places)
            block[row, column] = ready.between(np.stack([row, column + offset], 1))
            advance(len(places))

        each(fill_chunk, range(0, stops[-1], size), masses)


class _Ready:
    """Inputs ``(count, *shape)``, with what each route keeps of them."""

    def __init__(self, masses: Array, job: Matrix) -> None:
        self.masses, self.grid, self.networks = masses, job.grid, job.networks
        self._lines: dict[tuple[int, ...], quantile.Line] = {}
        if job.grid.ndim > 1:
            self.inputs = Inputs(masses, job.grid)
            broad = [not job.exact and x.roughness < tolerances.THIN for x in self.inputs.traits]
            self.plans = PlanDistances(to_host(masses), job.grid, broad)

    def between(self, pairs: np.ndarray) -> np.ndarray:
        """Return W2 for each of ``pairs``, which are places ``(count, 2)``."""
        ends, result, smooth = self.masses[pairs], np.full(len(pairs), np.nan), {}
        for k, ((a, b), difference) in enumerate(
            zip(pairs.tolist(), differences(ends), strict=True)
        ):
            if difference <= tolerances.EQUAL:
                result[k] = 0.0
            elif self.grid.ndim == 1:
                result[k] = self._along_line(a, b, to_host(ends[k]))
            elif any(tolerances.is_rough(self.inputs.traits_of(x, x, difference)) for x in (a, b)):
                # With no frame to check, one rough input is reason enough for a plan.
                result[k] = self.plans.between(a, b, tolerances.plan_goal(difference, None))
            else:
                smooth[k] = self.inputs.traits_of(a, b, difference)
        if smooth:
            self._by_midpoint(pairs, ends, smooth, result)
        if left := np.flatnonzero(~(result >= 0)).tolist():
            for attempt in solve(ends[left], self.grid, None, self.networks):
                result[[left[k] for k in attempt.pairs]] = to_host(attempt.flow.distance())
        return result

    def _along_line(self, first: int, second: int, ends: np.ndarray) -> float:
        lines = []
        for index, box in zip((first, second), supports(ends), strict=True):
            key = (index, *box.origin, len(box.masses))
            if key not in self._lines:
                self._lines[key] = quantile.Line.of(box, ends.shape[1])
            lines.append(self._lines[key])
        return self.grid.spacing[0] * math.sqrt(quantile.coupled(*lines)[1])

    def _by_midpoint(
        self, pairs: np.ndarray, ends: Array, smooth: dict[int, Traits], result: np.ndarray
    ) -> None:
        for problem in self.inputs.problems(pairs, ends, smooth):
            limits = [tolerances.midpoint_limits(problem, k) for k in range(len(problem.pairs))]
            result[problem.pairs] = midpoint.distances(problem, limits, self.networks.start)
