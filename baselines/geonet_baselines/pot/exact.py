"""Frames from POT's exact plan between the cells' centres."""

import itertools
import math
import os
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import ot
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from geonet.grid import Grid
from geonet_baselines.protocol import Masses, Query, Solution, Solve, SolveDistances, Status
from geonet_baselines.same_grid import SameGridSolver, require_memory

BYTES_PER_ARC = 48
"""The dense cost and plan, and the network simplex's own tables."""


@dataclass(frozen=True)
class Transport:
    """Parcels of ``mass`` that go from the cells ``start`` to ``end``, both ``(parcels, ndim)``."""

    start: NDArray[np.intp]
    end: NDArray[np.intp]
    mass: Masses
    warning: str | None  # POT's, if the plan is not optimal


Planner = Callable[[Masses, Masses], Transport]


@dataclass(frozen=True, kw_only=True)
class PotExact(SameGridSolver):
    """The network simplex, or sorting in one dimension. Each parcel moves as a whole cell."""

    max_iterations: int = 10**9

    def planner(self, grid: Grid) -> Planner:
        """Return the function that finds the optimal plan between two arrays on ``grid``."""
        if grid.ndim > 1:
            require_memory(BYTES_PER_ARC * grid.cells**2, "A dense transport plan")
        cells = np.indices(grid.shape).reshape(grid.ndim, -1).T
        points = cells * np.array(grid.spacing)
        cost = ot.dist(points) if grid.ndim > 1 else None

        def plan(source: Masses, target: Masses) -> Transport:
            a, b = source.ravel(), target.ravel()
            # POT needs totals that agree to six decimals, and resampled inputs may not.
            b = b * (a.sum() / b.sum())
            if cost is None:
                flows, record = ot.emd_1d(points, points, a, b, dense=False, log=True)
                (start, end), mass = flows.coords, flows.data
            else:
                flows, record = ot.emd(a, b, cost, numItermax=self.max_iterations, log=True)
                arcs = np.flatnonzero(flows > 0)
                (start, end), mass = np.divmod(arcs, grid.cells), flows.ravel()[arcs]
            return Transport(cells[start], cells[end], mass, record.get("warning"))

        return plan

    def prepare_inner(self, grid: Grid, times: tuple[float, ...], device: str) -> Solve:
        planner = self.planner(grid)

        def solve(source: Masses, target: Masses) -> Solution:
            # POT's warning becomes the solution's status.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                plan = planner(source, target)
            moves = (plan.end - plan.start).astype(float)
            frames = np.array(
                [_deposit(plan.start + t * moves, plan.mass, grid.shape) for t in times]
            )
            if plan.warning:
                return Solution(frames, Status.NOT_CONVERGED, message=plan.warning)
            squares = ((moves * grid.spacing) ** 2).sum(axis=1)
            return Solution(frames, distance=math.sqrt(plan.mass @ squares))

        return solve

    def prepare_distances(self, query: Query) -> SolveDistances:
        """``ot.emd2`` on the lit cells of each two inputs. It frees the GIL, so threads help."""
        grid, before, _ = self.regridding(query)
        threads = int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)

        def solve(densities: Masses) -> Solution:
            clouds = [(np.argwhere(x > 0) * grid.spacing, x[x > 0]) for x in before(densities)]
            most = max(len(masses) for _, masses in clouds)
            require_memory(threads * BYTES_PER_ARC * most**2, "A dense transport plan")

            def squared(row: int, column: int) -> float:
                (x, a), (y, b) = clouds[row], clouds[column]
                cost = cdist(x, y, "sqeuclidean")
                return ot.emd2(a, b, cost, numItermax=self.max_iterations, check_marginals=False)

            upper, matrix = np.triu_indices(len(clouds), 1), np.zeros((len(clouds),) * 2)
            pool = ThreadPoolExecutor(threads)
            with warnings.catch_warnings(record=True, action="always") as caught, pool:
                matrix[upper] = np.sqrt(list(pool.map(squared, *upper)))
            # POT only warns at its iteration cap.
            said = [str(each.message) for each in caught or () if each.category is UserWarning]
            status = Status.NOT_CONVERGED if said else Status.OK
            return Solution(matrix + matrix.T, status, message="".join(said[:1]))

        return solve


def _deposit(positions: NDArray[np.floating], mass: Masses, shape: tuple[int, ...]) -> Masses:
    """Share each parcel among the cells that it overlaps. ``positions`` are in cells."""
    low = positions.astype(int)
    share = positions - low
    frame = np.zeros(math.prod(shape))
    for corner in itertools.product((0, 1), repeat=len(shape)):
        weights = mass * np.where(corner, share, 1 - share).prod(1)
        cells = np.ravel_multi_index(tuple((low + corner).T), shape, mode="clip")
        frame += np.bincount(cells, weights, len(frame))
    return frame.reshape(shape)
