"""`geodesic` and `geodesics`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import to_host
from geonet.arrays.threads import each
from geonet.interface.call import Call
from geonet.interface.hints import (
    Device,
    Method,
    ModelName,
    Options,
    TensorLike,
)
from geonet.interface.path import Geodesic, not_converged
from geonet.routes.flow import Attempt
from geonet.solve.choice import pairs_at_once, predict, solve

if TYPE_CHECKING:
    from torch import Tensor


@overload
def geodesic(
    source: TensorLike, target: ArrayLike, **options: Unpack[Options]
) -> Geodesic[Tensor, Tensor, int, str]: ...
@overload
def geodesic(
    source: ArrayLike, target: TensorLike, **options: Unpack[Options]
) -> Geodesic[Tensor, Tensor, int, str]: ...
@overload
def geodesic(
    source: ArrayLike, target: ArrayLike, **options: Unpack[Options]
) -> Geodesic[np.ndarray, float, int, str]: ...
@np.errstate(all="ignore")
def geodesic(
    source: ArrayLike,
    target: ArrayLike,
    *,
    method: Method = "auto",
    spacing: ArrayLike | None = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
    device: Device = None,
) -> Geodesic:
    """Return the Wasserstein geodesic between two densities on one grid of 1, 2 or 3 axes.

    Args:
        source: The mass in each cell at time 0. It is normalised to mass 1.
        target: The same at time 1, with the same shape.
        method: ``"auto"`` is the fastest way to a checked answer, ``"classical"`` uses no
            network, and ``"operator"`` is one unchecked pass of a network.
        spacing: The width of a cell, or one width for each axis; by default 1. Every length in the
            result is in its units.
        tol: The largest ``residual`` to accept. By default it follows the inputs' roughness.
            Not for ``"operator"``.
        model: A shipped model's name or a checkpoint's path; by default ``lagrangian-1d``, ``-2d``
            or ``-3d``. ``"auto"`` takes Lagrangian models only, and ``"classical"`` takes none.
        reconstruction: How mass is taken to lie within a cell. By default sharp inputs are read by
            a network, unless ``method`` is ``"classical"``, and others as a spline. ``"spline"``,
            or a trained reconstruction's name or path, reads every input that way.
        device: The torch device to compute on. By default a large job is solved where its inputs
            are, and a small one on the CPU.

    Returns:
        A `Geodesic`, which gives tensors if either input is one, and otherwise NumPy.

    Raises:
        ValueError: An input is not a density, the shapes differ, an option is bad, or the job is
            over the memory limit.
        ConvergenceError: No route met the tolerance; the error carries the best result.

    Examples:
        >>> source, target = np.zeros((2, 16, 24))
        >>> source[2:8, 4:10] = target[5:11, 8:14] = 1
        >>> path = geonet.geodesic(source, target)
        >>> round(path.distance, 1)
        5.0
        >>> path.frames([0, 0.5, 1]).shape
        (3, 16, 24)
    """
    given = {"source": source, "target": target}
    return _solve(Call.of(given, "single", method, spacing, tol, model, reconstruction, device))


@overload
def geodesics(
    sources: TensorLike, targets: ArrayLike, **options: Unpack[Options]
) -> Geodesic[Tensor, Tensor, np.ndarray, list[str]]: ...
@overload
def geodesics(
    sources: ArrayLike, targets: TensorLike, **options: Unpack[Options]
) -> Geodesic[Tensor, Tensor, np.ndarray, list[str]]: ...
@overload
def geodesics(
    sources: ArrayLike, targets: ArrayLike, **options: Unpack[Options]
) -> Geodesic[np.ndarray, np.ndarray, np.ndarray, list[str]]: ...
@np.errstate(all="ignore")
def geodesics(
    sources: ArrayLike,
    targets: ArrayLike,
    *,
    method: Method = "auto",
    spacing: ArrayLike | None = None,
    tol: float | None = None,
    model: ModelName = None,
    reconstruction: ModelName = None,
    device: Device = None,
) -> Geodesic:
    """Return the geodesic of each pair along the first axis, as one batched result.

    Args:
        sources: Densities on one grid, ``(batch, *shape)``. Each is normalised to mass 1.
        targets: One for each source, with the same shape.
        method: As for `geodesic`.
        spacing: As for `geodesic`; the first axis has no width.
        tol: As for `geodesic`; every pair is held to it.
        model: As for `geodesic`.
        reconstruction: As for `geodesic`.
        device: As for `geodesic`.

    Returns:
        One `Geodesic`, in which every member has a first axis of pairs.

    Raises:
        ValueError: As for `geodesic`.
        ConvergenceError: Some pair missed the tolerance; the error carries the whole batch.

    Examples:
        >>> batch = geonet.geodesics([[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [0, 0, 1]])
        >>> batch.distance.round(3)
        array([2., 1.])
        >>> batch.frames([0.5]).shape
        (2, 1, 3)
    """
    given = {"source": sources, "target": targets}
    return _solve(Call.of(given, "batch", method, spacing, tol, model, reconstruction, device))


def _solve(call: Call) -> Geodesic:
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
    path: Geodesic = Geodesic(attempts, call.layout, masses, call.totals)
    if failed := [float(to_host(a.flow.residual())[0]) for a in attempts if a.failed]:
        which = f"{len(failed)} of {len(masses)} pairs" if call.layout.batched else "The pair"
        raise not_converged(which, tol, max(failed), path)
    return path
