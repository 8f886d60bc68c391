"""The one protocol that every solver follows."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from geonet.grid import Grid

Masses = NDArray[np.floating]


class Status(StrEnum):
    OK = "ok"
    NOT_CONVERGED = "not_converged"
    INVALID = "invalid"
    UNSUPPORTED = "unsupported"
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    CRASHED = "crashed"


class Goal(StrEnum):
    """What is asked for. A solver serves the last two with ``prepare_barycenter(query)`` and
    ``prepare_distances(query)``, if it has them. Their inputs lie along the first axis."""

    GEODESIC = "geodesic"
    BARYCENTER = "barycenter"  # solve(densities, weights) gives masses (1, *output shape)
    DISTANCES = "distances"  # solve(densities) gives, in place of masses, the matrix of W2


class UnsupportedError(Exception):
    """Raised by ``prepare`` for a query that the method cannot answer."""


class UnavailableError(Exception):
    """Raised by ``prepare`` when something that the solver needs is not on this machine."""


@dataclass(frozen=True)
class Query:
    """A job without its densities, so that no work on a pair escapes the clock."""

    input_grid: Grid
    output_grid: Grid
    times: tuple[float, ...]
    device: str = "cpu"
    goal: Goal = Goal.GEODESIC


@dataclass(frozen=True)
class Solution:
    """Cell masses ``(len(times), *output_grid.shape)``, and W2 in units of the spacing if known."""

    masses: Masses
    status: Status = Status.OK
    distance: float | None = None
    message: str = ""
    steps: int | None = None
    residual: float | None = None


Solve = Callable[[Masses, Masses], Solution]
SolveDistances = Callable[[Masses], Solution]


class Solver(Protocol):
    def prepare(self, query: Query) -> Solve:
        """Return ``solve(source, target)``, for float64 cell masses of total 1."""
