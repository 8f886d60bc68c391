"""Everything that defines a published GeONet and its loss, as flat JSON values."""

import math
from dataclasses import dataclass, fields

from geonet.networks.paper.jet import ACTIVATIONS


@dataclass(frozen=True)
class PaperConfig:
    """Lengths are those of the unit cube, and densities have mean 1 on it."""

    ndim: int
    cells: int = 32
    """Inputs are resampled to this many cells a side."""
    sensors: int = 10
    """The branches read the mean density in this many windows a side."""

    branches: str = "joint"
    """``joint``: one branch reads both inputs. ``product``: one each, multiplied."""
    branch_gated: bool = False
    branch_width: int = 256
    branch_depth: int = 3
    branch_activation: str = "silu"
    branch_shortcut: bool = True
    """Add a linear map of the sensors to the branch's output."""

    trunk_gated: bool = False
    trunk_width: int = 64
    trunk_depth: int = 3
    trunk_activation: str = "sin"
    trunk_activated: bool = True
    """Apply the activation to the trunk's output too."""
    frequency: float = 5.0
    """The spread of a trunk's first weights on x at the start."""
    wall_modes: int = 4
    """The potential's trunk sees x as cos(k pi x), k = 1..wall_modes, so that no mass crosses a
    wall. With 0 it sees x itself."""

    density_basis: int = 192
    potential_basis: int = 96
    """With 0 there is no potential network, and only frames can be drawn."""
    potential_scale: float = 0.03

    points: int = 256
    """N, the collocation points for each pair."""
    shared_points: bool = True
    """One draw for the whole batch, so that the trunks run once."""
    even_points: bool = True
    """Spread a draw's points evenly (a Sobol set), which takes noise out of the gradient."""
    alpha1: float = 1.0
    alpha2: float = 2e4
    beta0: float = 10.0
    beta1: float = 10.0
    epsilon: float = 0.0
    """The diffusion of the Schroedinger bridge (ER)."""
    gradient_weight: float = 0.0
    """The weight of each residual's squared gradient, relative to the residual's own (GE)."""

    def __post_init__(self) -> None:
        choices = {
            "ndim": (1, 2, 3),
            "branches": ("joint", "product"),
            "branch_activation": tuple(ACTIVATIONS),
            "trunk_activation": tuple(ACTIVATIONS),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} is {getattr(self, name)!r}; choose one of {allowed}.")
        for field in fields(self):
            if field.type in (int, float):
                name, value = field.name, getattr(self, field.name)
                least = int(field.type is int and name not in ("wall_modes", "potential_basis"))
                if not least <= value < math.inf:
                    raise ValueError(f"{name} is {value}; give a finite number, {least} or more.")
