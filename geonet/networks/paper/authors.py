"""The density networks that GeONet's authors released, loaded into our classes."""

import pickle
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.deeponet import Trunk
from geonet.networks.paper.mlp import MLP
from geonet.networks.paper.model import PaperGeONet, read_sensors

BOX = {1: 10.0, 2: 5.0}
"""The side of the authors' domain in each dimension."""
DEPTH = 7
LAYERS = {
    "hidden_H_1": "entries.0",
    "hidden_U": "entries.1",
    "hidden_V": "entries.2",
    **{f"hidden_Z_{index}": f"hidden.{index - 1}" for index in range(1, DEPTH)},
    f"hidden_Z_{DEPTH}": "output",
}


class AuthorsGeONet(PaperGeONet):
    """Differs from our own models only in where its sensors are, and in their units."""

    def sense(self, densities: Tensor) -> Tensor:
        config = self.config
        nodes = _node_values(config.ndim, config.cells, config.sensors)
        readings = read_sensors(densities, torch.from_numpy(nodes).to(densities)).clamp_min(0)
        if config.ndim == 1:
            return readings / BOX[1]
        return readings * ((config.sensors / BOX[2]) ** 2 / readings.sum(2, keepdim=True))


def load_authors(folder: Path | str, ndim: int) -> PaperGeONet:
    """Return the authors' network for Gaussian mixtures in 1 or 2 dimensions.

    ``folder`` holds ``gmm1d`` and ``gmm2d``, each with ``Cty_branch0.pth``, ``Cty_branch1.pth``
    and ``Cty_trunk.pth``. Only the density is loaded, so the flow gives frames and residual alone.
    """
    if ndim not in BOX:
        raise ValueError(f"the authors' networks are for 1 and 2 dimensions, not {ndim}.")
    model = AuthorsGeONet(_config(ndim))
    net, files = model.density, Path(folder) / f"gmm{ndim}d"
    for index, branch in enumerate(net.branches):
        _load(branch.get_submodule("mlp"), files / f"Cty_branch{index}.pth")
    assert isinstance(net.trunk, Trunk)
    _load(net.trunk.mlp, files / "Cty_trunk.pth")
    _to_unit_cube(net.trunk.mlp, ndim, net.scale)
    return model.eval().requires_grad_(False)


def _config(ndim: int) -> PaperConfig:
    cells, sensors, branch_width, trunk_width = {1: (100, 100, 150, 100), 2: (32, 24, 200, 150)}[
        ndim
    ]
    return PaperConfig(
        ndim=ndim,
        cells=cells,
        sensors=sensors,
        branches="product",
        branch_gated=True,
        branch_width=branch_width,
        branch_depth=DEPTH,
        branch_activation="tanh",
        branch_shortcut=False,
        trunk_gated=True,
        trunk_width=trunk_width,
        trunk_depth=DEPTH,
        trunk_activation="tanh",
        trunk_activated=False,
        density_basis=800,
        potential_basis=0,
    )


def _load(mlp: torch.nn.Module, path: Path) -> None:
    advice = "Take it from the Parameters folders of github.com/agracyk2/GeONet."
    if not path.is_file():
        raise ValueError(f"{path} is missing. {advice}")
    try:
        theirs = torch.load(path, map_location="cpu", weights_only=True)
        mlp.load_state_dict(
            {
                f"{ours}.{part}": theirs[f"{layer}.{part}"]
                for layer, ours in LAYERS.items()
                for part in ("weight", "bias")
            }
        )
    except (
        pickle.UnpicklingError,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
    ) as error:
        raise ValueError(f"{path} is damaged or is not the authors' network. {advice}") from error


@torch.no_grad()
def _to_unit_cube(trunk: MLP, ndim: int, scale: float) -> None:
    """Fold the change of units into the trunk, with their (x, y) read as (column, row)."""
    for entry in trunk.entries:
        weight = entry.get_parameter("weight")
        weight[:, :ndim] = BOX[ndim] * weight[:, :ndim].flip(1)
    for parameter in trunk.output.parameters():
        parameter.mul_(BOX[ndim] ** ndim / scale)


@lru_cache
def _node_values(ndim: int, cells: int, sensors: int) -> np.ndarray:
    """Return the matrix from cell means to the density at the authors' nodes along one axis."""
    # In 1-D the nodes are the cells' left edges; in 2-D they run from wall to wall.
    nodes = np.linspace(0, 1, sensors, endpoint=ndim == 2)
    running_sums = np.tri(cells + 1, cells, -1) / cells
    return CubicSpline(np.linspace(0, 1, cells + 1), running_sums)(nodes, 1)
