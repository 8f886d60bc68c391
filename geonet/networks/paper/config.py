"""Everything that defines a published GeONet and its loss, as flat JSON values."""

from dataclasses import dataclass, fields

from geonet.networks.paper.jet import ACTIVATIONS
from geonet.networks.paper.pyramid import COARSENING
from geonet.settings import require_choice, require_range

# The settings that one form reads and the other does not.
_ONLY_FOR = {
    "dense": (
        *("branches", "branch_gated", "branch_activation", "branch_shortcut"),
        *("trunk_gated", "trunk_width", "trunk_depth", "trunk_activation", "trunk_activated"),
        *("frequency", "wall_modes", "density_basis", "potential_basis", "potential_scale"),
        *("points", "shared_points", "even_points"),
    ),
    "separable": ("time_degree", "lattice_times"),
}


@dataclass(frozen=True)
class PaperConfig:
    """Lengths are those of the unit cube, and densities have mean 1 on it."""

    ndim: int
    cells: int = 32
    """Inputs are resampled to this many cells a side."""
    sensors: int = 10
    """The branches read the mean density in this many windows a side."""

    form: str = "dense"
    """``dense``: branches and trunks are MLPs. ``separable``, in 2-D: each branch is convolutional
    and reads every cell, and each trunk is polynomials of t times cosines of x and y."""
    time_degree: int = 4
    """The degree in t of a separable density. The potential's is one less."""
    lattice_times: int = 3
    """The separable form's collocation points are a lattice of the cells at this many times."""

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
        choices: dict[str, tuple[object, ...]] = {
            "ndim": (1, 2, 3),
            "form": tuple(_ONLY_FOR),
            "branches": ("joint", "product"),
            "branch_activation": tuple(ACTIVATIONS),
            "trunk_activation": tuple(ACTIVATIONS),
        }
        for name, allowed in choices.items():
            require_choice(name, getattr(self, name), allowed)
        for field in fields(self):
            if field.type in (int, float):
                name, value = field.name, getattr(self, field.name)
                least = int(field.type is int and name not in ("wall_modes", "potential_basis"))
                require_range(name, value, least)
        self._check_form()

    def _check_form(self) -> None:
        for field in fields(self):
            for form, names in _ONLY_FOR.items():
                changed = field.name in names and getattr(self, field.name) != field.default
                if changed and form != self.form:
                    raise ValueError(
                        f"{field.name} has no effect when form is {self.form}. "
                        f"Leave it at {field.default!r}, or set form={form}."
                    )
        if self.form == "separable" and (
            self.ndim != 2 or self.cells % COARSENING or self.sensors != self.cells
        ):
            raise ValueError(
                f"form is separable, which needs 2-D data, cells a multiple of {COARSENING} and as "
                f"many sensors, not {self.ndim}-D with cells={self.cells} and "
                f"sensors={self.sensors}. Change them, or set form=dense."
            )
