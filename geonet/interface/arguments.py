"""Checking the arguments that are not densities, such as times, weights, shapes and points."""

import math
import operator

import numpy as np
from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array
from geonet.grid import Grid
from geonet.interface.conversion import as_numbers
from geonet.interface.hints import ShapeLike


def checked_times(times: ArrayLike) -> tuple[float, ...]:
    values = as_numbers(times, "t")
    if not values:
        raise ValueError("times is empty; give at least one t in [0, 1].")
    for t in values:
        if not 0 <= t <= 1:
            raise ValueError(f"t = {t:g} is outside [0, 1], where the geodesic is defined.")
    return values


def checked_time(t: float) -> float:
    values = checked_times(t)
    if len(values) != 1:
        raise ValueError(f"t must be one number in [0, 1], not {len(values)} numbers.")
    return values[0]


def checked_tolerance(tol: float | None) -> float | None:
    if tol is None:
        return None
    values = as_numbers(tol, "tol")
    if len(values) != 1 or not values[0] > 0:
        raise ValueError(f"tol is {tol!r}; it must be a positive L1 fraction, such as 0.01.")
    return values[0]


def checked_flag(flag: object, name: str) -> bool:
    if not isinstance(flag, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not of type {type(flag).__name__}.")
    return bool(flag)


def checked_weights(weights: ArrayLike | None, count: int) -> np.ndarray:
    """Return one share for each of ``count`` inputs, which add up to 1."""
    values = np.ones(count) if weights is None else np.array(as_numbers(weights, "weights"))
    if len(values) != count:
        raise ValueError(f"There are {len(values)} weights for {count} inputs; give one for each.")
    if bad := np.flatnonzero(~((values >= 0) & (values < np.inf))).tolist():
        raise ValueError(f"Weight {bad[0]} is {values[bad[0]]:g}; weights must be finite and >= 0.")
    if not values.any():
        raise ValueError("The weights are all 0; at least one must be positive.")
    values /= values.max()
    return values / math.fsum(values)


def checked_shape(shape: ShapeLike, ndim: int) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape if np.ndim(shape) else [shape]))  # type: ignore[arg-type]
    except TypeError:
        sizes = ()
    if len(sizes) != ndim or min(sizes) < 1:
        raise ValueError(f"shape is {shape!r}; it must be {ndim} positive whole numbers.")
    return sizes


def checked_points(
    points: Array, grid: Grid, batch: int, batched: bool
) -> tuple[Array, tuple[int, ...]]:
    """Return the points as ``(batch or 1, count, ndim)``, and the shape of each pair's share."""
    own = batched and points.ndim > 2
    flat_line = grid.ndim == 1 and points.ndim <= 1
    if not (flat_line or points.shape[-1:] == (grid.ndim,)) or (own and len(points) != batch):
        wanted = f"({batch}, count, {grid.ndim}) or " if batched else ""
        raise ValueError(
            f"points has shape {tuple(points.shape)}; it must be {wanted}(count, {grid.ndim})."
        )
    shape = tuple(points.shape[own:])
    places = points.reshape(batch if own else 1, math.prod(shape) // grid.ndim, grid.ndim)
    return places, shape


def require_inside(points: Array, grid: Grid) -> None:
    """Refuse ``(batch, ndim, count)`` unless every point lies in the box."""
    for k, (n, h) in enumerate(zip(grid.shape, grid.spacing, strict=True)):
        low, high = float(points[:, k].min()), float(points[:, k].max())
        if not (low >= -0.5001 * h and high <= (n - 0.4999) * h):
            raise ValueError(
                f"A point lies at {high if low >= -0.5001 * h else low:g} on axis {k}, but points "
                f"must be finite and inside the box, from {-h / 2:g} to {(n - 0.5) * h:g}. They "
                "follow the array's axis order, in units of spacing."
            )
