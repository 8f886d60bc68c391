"""`geodesic` and `geodesics`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from geonet.arrays.kinds import to_host
from geonet.arrays.threads import each
from geonet.interface.call import Call, Form, Method, ModelName
from geonet.interface.path import ConvergenceError, Geodesic
from geonet.routes.flow import Attempt
from geonet.solve.choice import pairs_at_once, predict, solve

if TYPE_CHECKING:
    import torch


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
    return _solve(given, "single", method, spacing, tol, model, reconstruction, device)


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
    return _solve(given, "batch", method, spacing, tol, model, reconstruction, device)


@np.errstate(all="ignore")
def _solve(given: dict[str, Any], form: Form, *options: Any) -> Geodesic:
    call = Call.of(given, form, *options)
    masses, inner, tol = call.masses, call.layout.inner, call.tol
    size = pairs_at_once(masses, inner, len(masses))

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
        which = f"{len(failed)} of {len(masses)} pairs" if form == "batch" else "The pair"
        raise ConvergenceError.of(which, tol, max(failed), path)
    return path
