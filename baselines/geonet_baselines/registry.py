"""The classical solvers by name. A solver's library is imported only when it is asked for."""

from pkgutil import resolve_name

from geonet.settings import unknown
from geonet_baselines.protocol import Solver

SOLVERS = {
    "cross-fade": "geonet_baselines.cross_fade:CrossFade",
    "pot-barycenter": "geonet_baselines.pot.barycenter:PotBarycenter",
    "pot-debiased": "geonet_baselines.pot.barycenter:PotDebiased",
    "pot-exact": "geonet_baselines.pot.exact:PotExact",
    "pot-multiscale": "geonet_baselines.pot.multiscale:PotMultiscale",
    "ott-barycenter": "geonet_baselines.ott.barycenter:OttBarycenter",
    "ott-bridge": "geonet_baselines.ott.bridge:OttBridge",
    "benamou-brenier": "geonet_baselines.benamou_brenier.solver:BenamouBrenier",
}


def load_solver(name: str) -> type[Solver]:
    """Return the frozen dataclass called ``name``. Its fields are the solver's settings."""
    if name not in SOLVERS:
        raise ValueError(unknown("solver", name, SOLVERS))
    return resolve_name(SOLVERS[name])
