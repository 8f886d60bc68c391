"""What every entry point makes of its arguments: masses on a grid, and the networks to use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array, joined
from geonet.grid import Grid
from geonet.grids.sharpening import Sharpen
from geonet.interface import arguments
from geonet.interface.conversion import as_array, tensors_of
from geonet.interface.hints import Device, Method, ModelName
from geonet.interface.inputs import Form, grid_of
from geonet.interface.layout import Layout
from geonet.interface.masses import normalised
from geonet.networks.catalogue import default_network, load_network
from geonet.networks.lagrangian.network import LagrangianNetwork
from geonet.networks.reconstruction.network import ReconstructionNetwork
from geonet.solve.networks import Networks

if TYPE_CHECKING:
    from geonet.networks.operator import Operator

METHODS = get_args(Method)
SPLINE = "spline"


@dataclass(frozen=True, slots=True)
class Call:
    layout: Layout
    masses: Array
    """``(batch, inputs, *layout.inner.shape)`` in float64, each of mass 1."""
    totals: np.ndarray
    """The masses as they were given, ``(batch, inputs)``."""
    counts: list[int]
    """The length of each stack. Stacks lie end to end, as a batch of single inputs."""
    tol: float | None
    networks: Networks
    operator: LagrangianNetwork | Operator | None
    """The network whose one pass is the answer, under ``method="operator"``."""

    @classmethod
    def of(
        cls,
        given: Mapping[str, ArrayLike],
        form: Form,
        method: str,
        spacing: ArrayLike | None = None,
        tol: float | None = None,
        model: ModelName = None,
        reconstruction: ModelName = None,
        device: Device = None,
        every_pair: bool = False,
    ) -> Call:
        """``given`` has the inputs under the names that errors call them by.

        With ``every_pair``, each input of the first stack is to meet each of the last.
        """
        _check_options(method, tol, model, reconstruction)
        tol = arguments.checked_tolerance(tol)
        arrays = {name: as_array(values, name) for name, values in given.items()}
        grid = grid_of(arrays, spacing, form)
        counts = [len(x) for x in arrays.values()]
        pairs = 1 if form == "single" else counts[0] * (counts[-1] if every_pair else 1)
        cells = pairs * grid.cells
        tensors = tensors_of(tuple(arrays.values()), device, cells)
        where = tensors.device if tensors else "cpu"
        network: Any = None if model is None else load_network(model, where)
        if isinstance(network, ReconstructionNetwork):
            raise ValueError(
                f"{model} is a reconstruction; pass it as reconstruction=, not model=."
            )
        if not isinstance(network, LagrangianNetwork | None):
            if method == "auto":
                raise ValueError('Only a Lagrangian model can start "auto"; use method="operator".')
            if reconstruction is not None:
                raise ValueError(f"{model} reads its inputs its own way; leave out reconstruction.")
            from geonet.interface.tensors import Tensors

            tensors = replace(Tensors.of(tuple(arrays.values()), where, cells), compiled=False)
        layout = Layout.of(grid, _moving_axes(grid, network), form != "single", tensors)
        if form == "stacks":
            parts = [normalised({name: x}, True, tensors) for name, x in arrays.items()]
            masses, totals = (joined(arrays) for arrays in zip(*parts, strict=True))
        else:
            masses, totals = normalised(arrays, layout.batched, tensors)
        ndim, start = len(layout.axes), None
        if network is None and (method == "operator" or (method == "auto" and ndim > 1)):
            network = default_network("lagrangian", ndim)
        if method == "auto" and network is not None:
            start = network.start
        sharpen = _reconstruction(reconstruction, method, ndim)
        return cls(
            layout,
            masses.reshape(*totals.shape, *layout.inner.shape),
            totals,
            counts,
            tol,
            Networks(start, sharpen, model is not None, reconstruction is not None),
            network if method == "operator" else None,
        )


def _check_options(
    method: str, tol: float | None, model: ModelName, reconstruction: ModelName
) -> None:
    if method not in METHODS:
        raise ValueError(f"method is {method!r}; choose from {', '.join(METHODS)}.")
    if method == "operator" and tol is not None:
        raise ValueError('method="operator" makes no correction, so it takes no tol. Use "auto".')
    if method == "classical" and model is not None:
        raise ValueError('method="classical" uses no network, so it takes no model. Use "auto".')
    for name, value in (("model", model), ("reconstruction", reconstruction)):
        if value is not None and not isinstance(value, str | Path):
            raise ValueError(
                f"{name} is {value!r}; give a shipped model's name or a checkpoint's path."
            )


def _reconstruction(reconstruction: ModelName, method: str, ndim: int) -> Sharpen | None:
    if reconstruction is None and method != "classical" and ndim > 1:
        # The weights are read only if an input calls for them.
        return lambda *job: default_network("reconstruction", ndim).sub_cells(*job)
    if reconstruction is None or reconstruction == SPLINE:
        return None
    network = load_network(reconstruction, "cpu")
    if not isinstance(network, ReconstructionNetwork):
        raise ValueError(f"{reconstruction} is not a reconstruction; pass it as model=.")
    if network.config.ndim != ndim:
        raise ValueError(
            f"The reconstruction is for {network.config.ndim}-D densities, and the inputs are "
            f"{ndim}-D. Choose one of their dimension."
        )
    return network.sub_cells


def _moving_axes(grid: Grid, network: LagrangianNetwork | Operator | None) -> tuple[int, ...]:
    """Return the axes with more than one cell, or all of them if the caller's model needs them."""
    axes = tuple(k for k, n in enumerate(grid.shape) if n > 1) or (0,)
    if network is None or network.config.ndim == len(axes):
        return axes
    if network.config.ndim != grid.ndim:
        raise ValueError(
            f"The model is for {network.config.ndim}-D densities, and the inputs have shape "
            f"{grid.shape}. Choose a model of their dimension."
        )
    return tuple(range(grid.ndim))
