"""The three methods of `geonet.geodesic` and its siblings, called as a user calls them."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

import geonet
from geonet_baselines.protocol import (
    Masses,
    Query,
    Solution,
    Solve,
    SolveDistances,
    Status,
    UnsupportedError,
)
from geonet_bench.solvers.spec import OTHER_TIMES, UNTRAINED, Deferred

STRICT = ConfigDict(strict=True)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Classical:
    method: ClassVar[str] = "classical"

    tol: Annotated[float, Field(gt=0)] | None = None
    reconstruction: str | None = None
    enlarge: bool = False
    """Draw the frames on the input grid, and enlarge each by this method's own reconstruction."""
    batch: Annotated[int, Field(ge=1, le=4096)] = 1
    """Pairs in one call of `geonet.geodesics`. The first is the one that is scored."""
    other_times: bool = False
    """Time the frames at `OTHER_TIMES`. Those that are scored are then drawn off the clock."""

    def options(self, query: Query) -> dict[str, Any]:
        return {
            "method": self.method,
            "tol": self.tol,
            "reconstruction": _network(self.reconstruction, "reconstruction", query),
            "spacing": query.input_grid.spacing,
            "device": query.device,
        }

    def prepare(self, query: Query) -> Solve:
        entry: Any = geonet.geodesic if self.batch == 1 else geonet.geodesics
        options, shape = self.options(query), query.output_grid.shape
        reading = {name: options[name] for name in ("method", "reconstruction")}

        def draw(path: Any, times: tuple[float, ...]) -> Masses:
            if self.enlarge:
                coarse = path.frames(times).reshape(-1, *query.input_grid.shape)
                return np.array([geonet.resample(x, shape, **reading) for x in coarse])[
                    : len(times)
                ]
            frames = np.asarray(path.frames(times, shape=shape))
            return frames if self.batch == 1 else frames[0]

        def solve(source: Masses, target: Masses) -> Solution:
            path, status, message = _best_effort(entry, source, target, options)
            frames = draw(path, OTHER_TIMES if self.other_times else query.times)

            def details() -> dict[str, Any]:
                names = ("distance", "steps", "residual", "route")
                found = {name: np.ravel(getattr(path, name))[0] for name in names}
                return found | {"masses": draw(path, query.times) if self.other_times else frames}

            return Deferred(frames, status, message=message, details=details)

        return solve

    def prepare_barycenter(self, query: Query) -> Solve:
        self._refuse()
        options = self.options(query)

        def solve(densities: Masses, weights: Masses) -> Solution:
            mean, status, message = _best_effort(geonet.barycenter, densities, weights, options)
            return Deferred(
                np.asarray(mean.density(query.output_grid.shape))[None],
                status,
                message=message,
                details=lambda: {"residual": mean.residual, "route": mean.route},
            )

        return solve

    def prepare_distances(self, query: Query) -> SolveDistances:
        self._refuse("tol", "reconstruction")
        options = {name: value for name, value in self.options(query).items() if value is not None}
        return lambda densities: Solution(np.asarray(geonet.distances(densities, **options)))

    def _refuse(self, *settings: str) -> None:
        """Refuse the network alone, the settings that only a geodesic has, and these."""
        if self.method == "operator":
            raise UnsupportedError("the network alone gives only geodesics")
        for name in ("enlarge", "batch", "other_times", *settings):
            if getattr(self, name) != getattr(Classical(), name):
                raise UnsupportedError(f"the setting {name} has no meaning in this study")


def _network(name: str | None, kind: str, query: Query) -> str | None:
    if name != UNTRAINED:
        return name
    if kind == "reconstruction" and query.input_grid.ndim == 1:
        raise UnsupportedError("a line has no learned reconstruction")
    # Imported here so that torch does not count against a solver's memory unless it is used.
    from geonet_bench.solvers.models import untrained

    return untrained(f"{kind}-{query.input_grid.ndim}d")


def _best_effort(
    entry: Callable[..., Any], first: Masses, second: Masses, options: dict[str, Any]
) -> tuple[Any, Status, str]:
    """Return the result of a call, converged or not, with its status and message."""
    try:
        return entry(first, second, **options), Status.OK, ""
    except geonet.ConvergenceError as error:
        return error.path, Status.NOT_CONVERGED, str(error)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Auto(Classical):
    method: ClassVar[str] = "auto"

    model: str | None = None

    def options(self, query: Query) -> dict[str, Any]:
        return super().options(query) | {"model": _network(self.model, "lagrangian", query)}


@dataclass(frozen=True, kw_only=True, config=STRICT)
class NetworkAlone(Auto):
    method: ClassVar[str] = "operator"
