"""What all classical solvers share: they solve on one grid, and only at the inner times."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal, get_args, get_origin

import numpy as np

from geonet.grid import Grid
from geonet.memory import require_within
from geonet.settings import require, require_choice, require_positive
from geonet_baselines.protocol import Masses, Query, Solution, Solve, Status, UnsupportedError

MEMORY_LIMIT = 3 * 2**30
"""Bytes. A job that is estimated to need more is refused before it starts."""

Regrid = Callable[[Masses], Masses]


@dataclass(frozen=True, kw_only=True)
class SameGridSolver(ABC):
    """Turns a method whose frames lie on the grid of its inputs into a ``Solver``.

    When the query's grids differ, ``solve_on="input"`` solves on the input grid and enlarges the
    frames, and ``solve_on="output"`` enlarges the inputs and solves at full size. ``refine``
    cuts each cell of that grid into so many parts a side, which buys accuracy with time.
    With ``sum_back`` the frames are summed into whole cells again before they are enlarged, which
    averages out the noise of an exact plan.
    With ``reconstruction="learned"`` the inputs are enlarged by `geonet.resample`, on the clock.
    """

    solve_on: Literal["input", "output"] = "input"
    refine: int = 1
    sum_back: bool = False
    reconstruction: Literal["spline", "learned"] = "spline"

    def __post_init__(self) -> None:
        for field in fields(self):
            _check_setting(field.name, field.type, getattr(self, field.name))

    @abstractmethod
    def prepare_inner(self, grid: Grid, times: tuple[float, ...], device: str) -> Solve:
        """Return a solve with inputs and frames on ``grid``, for ``times`` inside (0, 1)."""

    def regridding(self, query: Query) -> tuple[Grid, Regrid, Regrid]:
        """Return the grid to solve on, and the maps of a stack to it and from it."""
        whole = query.input_grid if self.solve_on == "input" else query.output_grid
        grid = whole.with_shape(tuple(self.refine * n for n in whole.shape))
        before = _regridder(query.input_grid, grid, self.reconstruction == "learned")
        drawn = whole if self.sum_back else grid
        summed, enlarged = _regridder(grid, drawn), _regridder(drawn, query.output_grid)
        return grid, before, lambda frames: enlarged(summed(frames))

    def prepare(self, query: Query) -> Solve:
        grid, before, after = self.regridding(query)
        times = np.array(query.times)
        inner = (times > 0) & (times < 1)
        # A query for end frames alone still has a distance and a status, which take a solve.
        solve_inner = self.prepare_inner(grid, tuple(times[inner].tolist()) or (0.5,), query.device)
        is_target = (times >= 1).astype(int)

        def solve(source: Masses, target: Masses) -> Solution:
            ends = before(np.array([source, target]))
            solution = solve_inner(ends[0], ends[1])
            frames = ends[is_target]
            frames[inner] = solution.masses
            return on_output_grid(replace(solution, masses=frames), after, query)

        return solve


def on_output_grid(solution: Solution, regrid: Regrid, query: Query) -> Solution:
    if not math.isfinite(solution.masses.sum()):
        shape = (len(solution.masses), *query.output_grid.shape)
        message = f"the solver returned NaN or infinity; {solution.message}".rstrip("; ")
        return Solution(np.full(shape, np.nan), Status.INVALID, message=message)
    return replace(solution, masses=regrid(solution.masses))


def iterated(
    masses: Masses, steps: int, residual: float, tolerance: float, distance: float | None = None
) -> Solution:
    """Return the solution of an iteration that stopped at ``residual``, with an honest status."""
    if residual <= tolerance:
        return Solution(masses, Status.OK, distance, steps=steps, residual=residual)
    message = f"residual {residual:.2g} after {steps} iterations; the tolerance is {tolerance:g}"
    return Solution(masses, Status.NOT_CONVERGED, distance, message, steps, residual)


def require_memory(needed: float, purpose: str) -> None:
    """Refuse a job that needs more than ``MEMORY_LIMIT`` bytes."""
    require_within(purpose, needed, MEMORY_LIMIT, "Use a coarser grid.", UnsupportedError)


def _regridder(old: Grid, new: Grid, learned: bool = False) -> Regrid:
    if old.shape == new.shape:
        return lambda masses: masses
    # Imported here so that Numba does not count against a solver's memory unless it is used.
    import geonet
    from geonet.grids.reconstruction import resample

    if learned:
        return lambda masses: np.array([geonet.resample(x, new.shape) for x in masses])
    return lambda masses: resample(masses, new.shape)


def _check_setting(name: str, kind: object, value: object) -> None:
    if get_origin(kind) is Literal:
        require_choice(name, value, get_args(kind))
    elif kind is bool:
        require(name, value, isinstance(value, bool), "true or false")
    elif kind is int:
        require(name, value, type(value) is int and value > 0, "a positive whole number")
    else:
        require_positive(name, value, ["auto"] if Literal["auto"] in get_args(kind) else [])
