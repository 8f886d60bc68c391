"""Wasserstein geodesics, barycenters and distances on regular grids in 1, 2 and 3 dimensions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geonet.interface.api import geodesic, geodesics
    from geonet.interface.matrix import distances
    from geonet.interface.mean import Barycenter, barycenter
    from geonet.interface.path import ConvergenceError, Geodesic
    from geonet.interface.resampling import resample

__all__ = [
    "Barycenter",
    "ConvergenceError",
    "Geodesic",
    "barycenter",
    "distances",
    "geodesic",
    "geodesics",
    "resample",
]
_MODULES = {
    "Barycenter": "mean",
    "ConvergenceError": "path",
    "Geodesic": "path",
    "barycenter": "mean",
    "distances": "matrix",
    "resample": "resampling",
}


# A type checker that saw this would accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import Numba on first use, so that the commands' help appears at once."""
        if name not in __all__:
            raise AttributeError(f"module 'geonet' has no attribute {name!r}")
        module = import_module(f"geonet.interface.{_MODULES.get(name, 'api')}")
        globals()[name] = getattr(module, name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
