"""A solver with its settings, as plain data that can be sent to a worker."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any

import numpy as np

from geonet.settings import unknown
from geonet_baselines import registry
from geonet_baselines.protocol import Masses, Query, Solution, Solve, Solver

Setting = bool | int | float | str

OTHER_TIMES = (0.0, 0.2, 0.45, 0.7, 1.0)  # as many inner times as are scored, and none of them
UNTRAINED = "untrained"  # in place of a network's name: the shipped one as its training begins

GEONET = {
    "geonet-auto": "geonet_bench.solvers.library:Auto",
    "geonet-operator": "geonet_bench.solvers.library:NetworkAlone",
    "geonet-classical": "geonet_bench.solvers.library:Classical",
    "geonet-paper": "geonet_bench.solvers.published:Published",
    "geonet-er": "geonet_bench.solvers.published:Published",
    "geonet-ge": "geonet_bench.solvers.published:Published",
    "geonet-authors": "geonet_bench.solvers.published:Authors",
}
BUILT_IN = GEONET | registry.SOLVERS


@dataclass(frozen=True)
class Spec:
    target: str  # a built-in name, or "module:name"
    settings: tuple[tuple[str, Setting], ...] = ()
    search: tuple[str, ...] = ()  # folders in which a plug-in's module may lie

    @property
    def name(self) -> str:
        return self.target.rpartition(":")[2]

    @property
    def process(self) -> str:
        """Solvers of one library share a worker; a plug-in has its own."""
        return self.target.split("-")[0] if self.target in BUILT_IN else self.target

    @property
    def batch(self) -> int:
        return int(dict(self.settings).get("batch", 1)) if self.target in GEONET else 1

    def build(self) -> Solver:
        """Import and construct the solver."""
        settings = dict(self.settings)
        if self.target in BUILT_IN:
            kind = resolve_name(BUILT_IN[self.target])
            known = [field.name for field in fields(kind)]
            if others := settings.keys() - known:
                raise ValueError(unknown("setting", min(others), known))
            return kind(**settings)
        sys.path[:0] = [folder for folder in self.search if folder not in sys.path]
        found = resolve_name(self.target)
        if hasattr(found, "prepare"):
            return found(**settings) if isinstance(found, type) else found
        if isinstance(found, type) or not callable(found):
            raise ValueError(
                "it is neither a function (source, target, times, shape) nor a class with `prepare`"
            )
        return Function(found, settings)


@dataclass(frozen=True)
class Function:
    """A plain ``function(source, target, times, shape, **settings) -> array`` as a `Solver`."""

    function: Callable[..., Any]
    settings: dict[str, Setting]

    def prepare(self, query: Query) -> Solve:
        def solve(source: Masses, target: Masses) -> Solution:
            times, shape = np.array(query.times), query.output_grid.shape
            return Solution(
                np.asarray(self.function(source, target, times, shape, **self.settings))
            )

        return solve


@dataclass(frozen=True)
class Deferred(Solution):
    """Frames whose distance and self-check nobody asked for, and so are found off the clock."""

    details: Callable[[], dict[str, Any]] = dict
    route: str = ""
