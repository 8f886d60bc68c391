"""The three methods of `geonet.geodesic`, called as a user calls them."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

import geonet
from geonet.grids.reconstruction import resample
from geonet_baselines.protocol import Masses, Query, Solution, Solve, Status
from geonet_bench.solvers.spec import Deferred

STRICT = ConfigDict(strict=True)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Classical:
    method: ClassVar[str] = "classical"

    tol: Annotated[float, Field(gt=0)] | None = None
    enlarge: bool = False
    """Draw the frames on the input grid and enlarge them, as the classical peers do."""
    batch: Annotated[int, Field(ge=1, le=4096)] = 1
    """Pairs in one call of `geonet.geodesics`. The first is the one that is scored."""

    def options(self) -> dict[str, Any]:
        return {"method": self.method, "tol": self.tol}

    def prepare(self, query: Query) -> Solve:
        entry = geonet.geodesic if self.batch == 1 else geonet.geodesics
        options = self.options()
        options.update(spacing=query.input_grid.spacing, device=query.device)
        shape = query.output_grid.shape

        def solve(source: Masses, target: Masses) -> Solution:
            status, message = Status.OK, ""
            try:
                path = entry(source, target, **options)
            except geonet.ConvergenceError as error:
                path, status, message = error.path, Status.NOT_CONVERGED, str(error)
            if self.enlarge:
                frames = resample(path.frames(query.times), shape)
            else:
                frames = np.asarray(path.frames(query.times, shape=shape))

            def details() -> dict[str, Any]:
                names = ("distance", "steps", "residual", "route")
                return {name: np.ravel(getattr(path, name))[0] for name in names}

            first = frames if self.batch == 1 else frames[0]
            return Deferred(first, status, message=message, details=details)

        return solve


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Auto(Classical):
    method: ClassVar[str] = "auto"

    model: str | None = None

    def options(self) -> dict[str, Any]:
        return super().options() | {"model": self.model}


@dataclass(frozen=True, kw_only=True, config=STRICT)
class NetworkAlone(Auto):
    method: ClassVar[str] = "operator"
