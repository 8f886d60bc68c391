"""Checking what callers pass, and turning it into masses on a grid."""

import math
import operator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geonet.grid import Grid
from geonet.memory import require_solve_memory

Array = np.ndarray | Tensor


def as_array(values: Any, name: str) -> Array:
    """Return an array of real numbers, without copying one that is given."""
    if isinstance(values, list | tuple) and values and all(isinstance(x, Tensor) for x in values):
        if len({x.shape for x in values}) > 1:
            raise ValueError(f"{name} holds tensors of different shapes; they must share one.")
        values = torch.stack(list(values))
    if isinstance(values, Tensor):
        if values.layout != torch.strided:
            raise ValueError(f"{name} is a sparse tensor; call .to_dense() on it first.")
        if values.is_complex():
            raise ValueError(f"{name} is complex; take its modulus or its real part first.")
        return values
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells; say what they hold, as in .filled(0).")
    try:
        array = np.asarray(values)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype.name} values; it must hold real numbers.")
    return array


def as_tensor(array: Array, device: torch.device) -> Tensor:
    if isinstance(array, np.ndarray):
        array = torch.from_numpy(np.array(array, dtype=np.float64, order="C"))
    return array.to(device, torch.float64)


def grid_of(source: Array, target: Array, spacing: Any, batched: bool) -> Grid:
    """Return the inputs' grid, refusing from their shapes alone what cannot be solved."""
    if tuple(source.shape) != tuple(target.shape):
        raise ValueError(
            f"source has shape {tuple(source.shape)} and target has shape {tuple(target.shape)}; "
            "they must share one grid. Pad or resample one of them first."
        )
    shape = tuple(source.shape[batched:])
    if not 1 <= len(shape) <= 3:
        advice = "The first axis counts the pairs." if batched else "For a batch, use geodesics."
        raise ValueError(
            f"The inputs have shape {tuple(source.shape)}, which gives {len(shape)} axes of "
            f"space; a density has one, two or three. {advice}"
        )
    if 0 in source.shape:
        raise ValueError(f"The inputs are empty: their shape is {tuple(source.shape)}.")
    widths = _numbers(1.0 if spacing is None else spacing, "spacing")
    if len(widths) not in (1, len(shape)) or not all(0 < h < math.inf for h in widths):
        raise ValueError(
            f"spacing is {spacing!r}; give one positive number, or one for each of the "
            f"{len(shape)} axes."
        )
    if len(shape) == 3 and shape[2] in (3, 4) and len(widths) != 3:
        raise ValueError(
            f"The inputs have shape {shape}, which looks like a colour image, and mass must not "
            "move along a colour axis. Convert them to grey first or, if they are volumes, say so "
            "with spacing=(1, 1, 1)."
        )
    require_solve_memory(len(source) if batched else 1, shape)
    return Grid(shape, widths * (len(shape) // len(widths)))


def normalised(source: Tensor, target: Tensor, batched: bool) -> Tensor:
    """Return ``(batch, 2, *shape)`` with mass 1 at each end."""
    masses = torch.stack([source, target], int(batched))
    masses = masses if batched else masses[None]
    axes = tuple(range(2, masses.ndim))
    peaks = masses.detach().amax(axes, keepdim=True)
    if not (masses.min().item() >= 0 and all(0 < x < math.inf for x in peaks.flatten().tolist())):
        for index, pair in enumerate(masses.detach()):
            for name, cells in zip(("source", "target"), pair, strict=True):
                _refuse_unless_density(cells, f"{name} {index}" if batched else name)
    masses = masses / peaks  # so that the sum cannot overflow
    return masses / masses.sum(axes, keepdim=True)


def _refuse_unless_density(cells: Tensor, name: str) -> None:
    if count := int(cells.isnan().sum()):
        raise ValueError(f"{name} has {count} NaN cells. Replace them, with 0 if they are empty.")
    if count := int(cells.isinf().sum()):
        raise ValueError(f"{name} has {count} infinite cells. Replace them with finite masses.")
    if count := int((cells < 0).sum()):
        raise ValueError(
            f"{name} has {count} negative cells (lowest {cells.min().item():.3g}); a density "
            "cannot be negative. Clip or shift it first."
        )
    if not cells.any():
        raise ValueError(f"{name} has zero mass: every cell is 0, so there is nothing to move.")


def _numbers(values: Any, name: str) -> tuple[float, ...]:
    array = as_array(values, name)
    if array.ndim > 1:
        raise ValueError(f"{name} must be a number or a flat sequence of numbers.")
    return tuple(map(float, array.reshape(-1).tolist()))


def checked_times(times: Any) -> tuple[float, ...]:
    values = _numbers(times, "t")
    if not values:
        raise ValueError("times is empty; give at least one t in [0, 1].")
    for t in values:
        if not 0 <= t <= 1:
            raise ValueError(f"t = {t:g} is outside [0, 1], where the geodesic is defined.")
    return values


def checked_time(t: Any) -> float:
    values = checked_times(t)
    if len(values) != 1:
        raise ValueError(f"t must be one number in [0, 1], not {len(values)} numbers.")
    return values[0]


def checked_tolerance(tol: Any) -> float | None:
    if tol is None:
        return None
    values = _numbers(tol, "tol")
    if len(values) != 1 or not values[0] > 0:
        raise ValueError(f"tol is {tol!r}; it must be a positive L1 fraction, such as 0.01.")
    return values[0]


def checked_shape(shape: Any, ndim: int) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape if np.ndim(shape) else [shape]))
    except TypeError:
        sizes = ()
    if len(sizes) != ndim or min(sizes) < 1:
        raise ValueError(f"shape is {shape!r}; it must be {ndim} positive whole numbers.")
    return sizes


def checked_device(device: Any) -> torch.device:
    try:
        chosen = torch.device(device)
        torch.ones(1, dtype=torch.float64, device=chosen).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise ValueError(f"The device {device!r} cannot be used ({cause}). Try cpu.") from None
    return chosen


def checked_points(
    points: Tensor, grid: Grid, batch: int, batched: bool
) -> tuple[Tensor, tuple[int, ...]]:
    """Return the points as ``(batch, count, ndim)``, and the shape of each pair's share."""
    own = batched and points.ndim > 2
    flat_line = grid.ndim == 1 and points.ndim <= 1
    if not (flat_line or points.shape[-1:] == (grid.ndim,)) or (own and len(points) != batch):
        wanted = f"({batch}, count, {grid.ndim}) or " if batched else ""
        raise ValueError(
            f"points has shape {tuple(points.shape)}; it must be {wanted}(count, {grid.ndim})."
        )
    shape = tuple(points.shape[own:])
    places = points.reshape(batch if own else 1, math.prod(shape) // grid.ndim, grid.ndim)
    if places.numel():
        for k, (n, h) in enumerate(zip(grid.shape, grid.spacing, strict=True)):
            low, high = (float(bound) for bound in places[..., k].aminmax())
            if not (low >= -0.5001 * h and high <= (n - 0.4999) * h):
                raise ValueError(
                    f"points run from {low:g} to {high:g} on axis {k}, but must be finite and "
                    f"inside the box, from {-h / 2:g} to {(n - 0.5) * h:g}. Points follow the "
                    "array's axis order, in units of spacing."
                )
    return places.expand(batch, -1, -1), shape
