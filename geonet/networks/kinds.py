"""The classes of network that a checkpoint can hold, imported only when one is needed."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from geonet.networks.operator import Model
from geonet.networks.recipe import Recipe
from geonet.settings import unknown


@dataclass(frozen=True)
class Kind:
    module: str
    model_class: str
    config_class: str
    variants: tuple[str, ...]
    """The values of ``geonet train --model`` that train this class."""

    def classes(self) -> tuple[Any, Any]:
        """Return the model's class and its configuration's."""
        module = import_module(self.module)
        return getattr(module, self.model_class), getattr(module, self.config_class)

    def recipe(self, variant: str, ndim: int, data: str) -> Recipe:
        return import_module(self.module).recipe(variant, ndim, data)


KINDS = {
    "lagrangian": Kind(
        "geonet.networks.lagrangian.model", "LagrangianGeONet", "LagrangianConfig", ("lagrangian",)
    ),
    "paper": Kind(
        "geonet.networks.paper.model", "PaperGeONet", "PaperConfig", ("paper", "er", "ge")
    ),
    "reconstruction": Kind(
        "geonet.networks.reconstruction.model",
        "Reconstruction",
        "ReconstructionConfig",
        ("reconstruction",),
    ),
}


def kind_of(model: Model) -> str:
    """Return the name under which a checkpoint stores this model's class."""
    for name, kind in KINDS.items():
        if kind.model_class == type(model).__name__:
            return name
    raise ValueError(f"A checkpoint cannot hold a {type(model).__name__}.")


def kind_for(variant: str) -> Kind:
    """Return the kind that ``geonet train --model variant`` trains."""
    kinds = {name: kind for kind in KINDS.values() for name in kind.variants}
    if variant not in kinds:
        raise ValueError(unknown("model", variant, kinds))
    return kinds[variant]
