"""The two entry points."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from geonet.arrays.kinds import to_host
from geonet.arrays.threads import CORES, each
from geonet.grid import Grid
from geonet.interface import inputs
from geonet.interface.layout import Layout
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.networks.catalogue import default_network, load_network
from geonet.networks.lagrangian.network import LagrangianNetwork
from geonet.routes.flow import Attempt
from geonet.solve.choice import predict, solve

if TYPE_CHECKING:
    import torch

Method = Literal["auto", "operator", "classical"]
METHODS = get_args(Method)

CPU_CHUNK_CELLS, GPU_CHUNK_CELLS = 2**14, 2**21
"""A batch is solved in chunks of about this many cells; on a CPU they then stay in cache."""


def geodesic(
    source: Any,
    target: Any,
    *,
    method: Method = "auto",
    spacing: Any = None,
    tol: float | None = None,
    model: str | Path | None = None,
    device: "str | torch.device | None" = None,
) -> Geodesic:
    """Return the Wasserstein geodesic between two densities on one grid of 1, 2 or 3 axes.

    ``source`` and ``target`` hold the mass in each cell, and are normalised to mass 1. NumPy in
    gives NumPy out; tensors in give tensors out, on their device.

    Args:
        method: ``"auto"`` is the fastest route to a checked answer, ``"classical"`` uses no
            network, and ``"operator"`` is one unchecked pass of a network.
        spacing: The width of a cell, or one width for each axis. The default is 1.
        tol: The largest ``residual`` to accept. By default the grid limits the accuracy.
        model: A shipped model's name or a checkpoint's path.
        device: Where to compute. The default is where the inputs are.

    Raises:
        ValueError: An input or option is bad.
        ConvergenceError: No route met the tolerance; the error carries the best result.
    """
    return _solve(source, target, False, method, spacing, tol, model, device)


def geodesics(
    sources: Any,
    targets: Any,
    *,
    method: Method = "auto",
    spacing: Any = None,
    tol: float | None = None,
    model: str | Path | None = None,
    device: "str | torch.device | None" = None,
) -> Geodesic:
    """Return `geodesic` for each pair along the first axis, as one batched result."""
    return _solve(sources, targets, True, method, spacing, tol, model, device)


@np.errstate(all="ignore")
def _solve(
    source: Any,
    target: Any,
    batched: bool,
    method: str,
    spacing: Any,
    tol: Any,
    model: str | Path | None,
    device: Any,
) -> Geodesic:
    _check_options(method, tol, model)
    tol = inputs.checked_tolerance(tol)
    arrays = inputs.as_array(source, "source"), inputs.as_array(target, "target")
    grid = inputs.grid_of(*arrays, spacing, batched)
    tensors = None
    if device is not None or not (type(arrays[0]) is type(arrays[1]) is np.ndarray):
        tensors = inputs.tensors_of(arrays, device)
    where = tensors.device if tensors else "cpu"
    network: Any = None if model is None else load_network(model, where)
    if not isinstance(network, LagrangianNetwork | None):
        if method == "auto":
            raise ValueError('Only a Lagrangian model can start "auto"; use method="operator".')
        from geonet.interface.tensors import Tensors

        tensors = replace(Tensors.of(arrays, where), compiled=False)
    layout = Layout.of(grid, _moving_axes(grid, network), batched, tensors)
    inner = layout.inner
    masses, totals = inputs.normalised(*arrays, batched, tensors)
    masses = masses.reshape(-1, 2, *inner.shape)
    if network is None and (method == "operator" or (method == "auto" and inner.ndim > 1)):
        network = default_network(inner.ndim)
    size = max(
        1, (CPU_CHUNK_CELLS if type(masses) is np.ndarray else GPU_CHUNK_CELLS) // inner.cells
    )
    if type(masses) is np.ndarray:
        size = min(size, -(-len(masses) // CORES))

    def solve_chunk(first: int) -> list[Attempt]:
        chunk = masses[first : first + size]
        if method == "operator":
            found = predict(chunk, inner, network)
        else:
            found = solve(chunk, inner, tol, network and network.start)
        return [replace(a, pairs=[first + k for k in a.pairs]) for a in found] if first else found

    chunks = each(solve_chunk, range(0, len(masses), size), masses)
    attempts = [attempt for chunk in chunks for attempt in chunk]
    path = Geodesic(attempts, layout, masses, totals)
    if failed := [float(to_host(a.flow.residual())[0]) for a in attempts if a.failed]:
        which = f"{len(failed)} of {len(masses)} pairs" if batched else "The pair"
        goal = "the default tolerance" if tol is None else f"tol={tol:g}"
        raise ConvergenceError(
            f"{which} did not reach {goal}: the residual stopped at {max(failed):.3g}. Pass a "
            "larger tol, or take the best result from this error's .path.",
            path,
        )
    return path


def _check_options(method: str, tol: Any, model: Any) -> None:
    if method not in METHODS:
        raise ValueError(f"method is {method!r}; choose from {', '.join(METHODS)}.")
    if method == "operator" and tol is not None:
        raise ValueError('method="operator" makes no correction, so it takes no tol. Use "auto".')
    if method == "classical" and model is not None:
        raise ValueError('method="classical" uses no network, so it takes no model. Use "auto".')
    if not isinstance(model, str | Path | None):
        raise ValueError(f"model is {model!r}; give a shipped model's name or a checkpoint's path.")


def _moving_axes(grid: Grid, network: Any) -> tuple[int, ...]:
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
