"""The two entry points."""

from pathlib import Path
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from geonet import inputs
from geonet.grid import Grid
from geonet.layout import Layout
from geonet.networks.catalogue import load_model
from geonet.networks.lagrangian import LagrangianGeONet
from geonet.networks.operator import Operator
from geonet.path import ConvergenceError, Geodesic
from geonet.resources import resources_for
from geonet.transport.solver import Answer, Start, marginal_start, solve

Method = Literal["auto", "operator", "classical"]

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
    device: str | torch.device | None = None,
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
    device: str | torch.device | None = None,
) -> Geodesic:
    """Return `geodesic` for each pair along the first axis, as one batched result."""
    return _solve(sources, targets, True, method, spacing, tol, model, device)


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
    like = _tensor_kind(arrays)
    home = like[0] if like else torch.device("cpu")
    where = home if device is None else inputs.checked_device(device)
    network = None if model is None else load_model(model, where)
    layout = Layout(grid, _moving_axes(grid, network), batched, like)
    inner = layout.inner
    source, target = (inputs.as_tensor(array, where) for array in arrays)
    masses = inputs.normalised(source, target, batched).view(-1, 2, *inner.shape)
    del source, target
    if network is None and (method == "operator" or (method == "auto" and inner.ndim > 1)):
        network = load_model(f"lagrangian-{inner.ndim}d", where)
    pairs = max(1, (CPU_CHUNK_CELLS if where.type == "cpu" else GPU_CHUNK_CELLS) // inner.cells)
    answers = []
    with torch.inference_mode(), resources_for(min(len(masses), pairs) * inner.cells):
        for chunk in masses.detach().split(pairs):
            if method == "operator" and network is not None:
                answers.append(Answer(network.flow(chunk, inner), [0] * len(chunk), "operator"))
            else:
                answers += solve(chunk, inner, tol, _start(network))
    path = Geodesic(answers, layout, masses)
    if failed := [answer.flow.residual().item() for answer in answers if not answer.converged]:
        which = f"{len(failed)} of {len(masses)} pairs" if batched else "The pair"
        goal = "the default tolerance" if tol is None else f"tol={tol:g}"
        raise ConvergenceError(
            f"{which} did not reach {goal}: the residual stopped at {max(failed):.3g}. Pass a "
            "larger tol, or take the best result from this error's .path.",
            path,
        )
    return path


def _check_options(method: str, tol: Any, model: Any) -> None:
    if method not in get_args(Method):
        raise ValueError(f"method is {method!r}; choose from {', '.join(get_args(Method))}.")
    if method == "operator" and tol is not None:
        raise ValueError('method="operator" makes no correction, so it takes no tol. Use "auto".')
    if method == "classical" and model is not None:
        raise ValueError('method="classical" uses no network, so it takes no model. Use "auto".')
    if not isinstance(model, str | Path | None):
        raise ValueError(f"model is {model!r}; give a shipped model's name or a checkpoint's path.")


def _tensor_kind(arrays: tuple[inputs.Array, ...]) -> tuple[torch.device, torch.dtype] | None:
    """Return the device and type for results; half precision cannot hold small masses."""
    tensors = [array for array in arrays if isinstance(array, Tensor)]
    if not tensors:
        return None
    double = any(tensor.dtype == torch.float64 for tensor in tensors)
    return tensors[0].device, torch.float64 if double else torch.float32


def _moving_axes(grid: Grid, network: Operator | None) -> tuple[int, ...]:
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


def _start(network: Operator | None) -> Start:
    if network is None:
        return marginal_start
    if not isinstance(network, LagrangianGeONet):
        raise ValueError('Only a Lagrangian model can start "auto"; use method="operator".')
    return network.start
