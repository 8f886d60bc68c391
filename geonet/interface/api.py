"""`geodesic` and `geodesics`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import to_host
from geonet.arrays.threads import CORES, each
from geonet.interface.call import Call, Method, ModelName
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.routes.flow import Attempt
from geonet.solve.choice import predict, solve

if TYPE_CHECKING:
    import torch

CPU_CHUNK_CELLS, GPU_CHUNK_CELLS = 2**14, 2**21
"""A batch is solved in chunks of about this many cells; on a CPU they then stay in cache."""


def geodesic(
    source: Any,
    target: Any,
    *,
    method: Method = "auto",
    spacing: Any = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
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
        reconstruction: How mass is taken to lie within a cell. By default sharp inputs are read by
            a network, unless ``method`` is ``"classical"``, and others as a spline. ``"spline"``,
            or a trained reconstruction's name or path, reads every input that way.
        device: Where to compute. The default is where the inputs are.

    Raises:
        ValueError: An input or option is bad.
        ConvergenceError: No route met the tolerance; the error carries the best result.
    """
    given = {"source": source, "target": target}
    return _solve(given, False, method, spacing, tol, model, reconstruction, device)


def geodesics(
    sources: Any,
    targets: Any,
    *,
    method: Method = "auto",
    spacing: Any = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
    device: "str | torch.device | None" = None,
) -> Geodesic:
    """Return `geodesic` for each pair along the first axis, as one batched result."""
    given = {"source": sources, "target": targets}
    return _solve(given, True, method, spacing, tol, model, reconstruction, device)


@np.errstate(all="ignore")
def _solve(given: dict[str, Any], batched: bool, *options: Any) -> Geodesic:
    call = Call.of(given, batched, *options)
    masses, inner, tol = call.masses, call.layout.inner, call.tol
    size = max(
        1, (CPU_CHUNK_CELLS if type(masses) is np.ndarray else GPU_CHUNK_CELLS) // inner.cells
    )
    if type(masses) is np.ndarray:
        size = min(size, -(-len(masses) // CORES))

    def solve_chunk(first: int) -> list[Attempt]:
        chunk = masses[first : first + size]
        if call.operator is not None:
            found = predict(chunk, inner, call.operator, call.networks)
        else:
            found = solve(chunk, inner, tol, call.networks)
        return [replace(a, pairs=[first + k for k in a.pairs]) for a in found] if first else found

    chunks = each(solve_chunk, range(0, len(masses), size), masses)
    attempts = [attempt for chunk in chunks for attempt in chunk]
    path = Geodesic(attempts, call.layout, masses, call.totals)
    if failed := [float(to_host(a.flow.residual())[0]) for a in attempts if a.failed]:
        which = f"{len(failed)} of {len(masses)} pairs" if batched else "The pair"
        goal = "the default tolerance" if tol is None else f"tol={tol:g}"
        raise ConvergenceError(
            f"{which} did not reach {goal}: the residual stopped at {max(failed):.3g}. Pass a "
            "larger tol, or take the best result from this error's .path.",
            path,
        )
    return path
