"""Checking the densities that callers pass, and turning them into masses on a grid."""

import math
import sys
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from geonet.arrays.buffers import allocate
from geonet.arrays.kinds import Array, to_host, without_negatives
from geonet.grid import Grid
from geonet.memory import require_memory, require_solve_memory

if TYPE_CHECKING:
    from geonet.interface.tensors import Tensors

Form = Literal["single", "batch", "stacks"]
"""The inputs are one density each, batches of one length, or stacks of any lengths."""

ROUND_OFF = 16
"""Negative cells within this many roundings of the largest one are taken to be zero."""
SAFE_TOTALS = (1e-100, 1e100)
"""Masses whose total lies outside this range are rescaled and added up again."""
MOST_ASPECT = 1000
"""The largest ratio between two sides of a cell."""
CHANNELS = (3, 4)
"""The lengths of a colour axis."""
COORDINATES, LEAST_POINTS = (2, 3), 16
"""An array of at least so many rows, with so many columns, looks like a list of points."""


def _is_tensor(value: Any) -> bool:
    """A caller who has a tensor has imported torch already."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_array(values: Any, name: str) -> Array:
    """Return an array of real numbers, without copying one that is given."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    listed = isinstance(values, list | tuple) and values and all(map(_is_tensor, values))
    if listed or _is_tensor(values):
        from geonet.interface.tensors import checked_tensor

        return checked_tensor(values, name)
    if isinstance(values, np.ndarray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells; say what they hold, as in .filled(0).")
    try:
        array = np.asarray(values)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} holds {array.dtype.name} values; it must hold real numbers.")
    return array


def tensors_of(arrays: tuple[Array, ...], device: Any) -> "Tensors | None":
    """Return how torch is involved in a call, if it is."""
    if not any(map(_is_tensor, arrays)) and (device is None or device == "cpu"):
        return None
    from geonet.interface.tensors import Tensors

    return Tensors.of(arrays, device)


def grid_of(arrays: dict[str, Array], spacing: Any, form: Form) -> Grid:
    """Return the inputs' grid, refusing from their shapes alone what cannot be solved."""
    (source, *others), free = arrays.values(), int(form == "stacks")
    if others and tuple(source.shape[free:]) != tuple(others[0].shape[free:]):
        shapes = " and ".join(f"{name} has shape {tuple(x.shape)}" for name, x in arrays.items())
        advice = "Pad or resample one of them first."
        if free and source.ndim != others[0].ndim:
            advice = "The first axis counts the densities, so give a single one as density[None]."
        raise ValueError(f"{shapes}; they must share one grid. {advice}")
    shape = tuple(source.shape[form != "single" :])
    if not 1 <= len(shape) <= 3:
        advice = {
            "single": "For a batch, use geodesics." if others else "Give one density at a time.",
            "batch": "The first axis counts the pairs.",
            "stacks": "The first axis counts the densities.",
        }[form]
        raise ValueError(
            f"The inputs have shape {tuple(source.shape)}, which gives {len(shape)} axes of "
            f"space; a density has one, two or three. {advice}"
        )
    for array in arrays.values():
        if 0 in array.shape:
            raise ValueError(f"The inputs are empty: their shape is {tuple(array.shape)}.")
    widths = (1.0,) if spacing is None else as_numbers(spacing, "spacing")
    if len(widths) not in (1, len(shape)) or not all(0 < h < math.inf for h in widths):
        raise ValueError(
            f"spacing is {spacing!r}; give one positive number, or one for each of the "
            f"{len(shape)} axes."
        )
    if len(widths) < len(shape):
        _refuse_other_data(shape)
    moving = [h for h, n in zip(widths, shape, strict=False) if n > 1]
    if moving and max(moving) > MOST_ASPECT * min(moving):
        raise ValueError(
            f"spacing is {spacing!r}, so a cell is over {MOST_ASPECT} times as long as it is wide, "
            "which cannot be solved accurately. Check that all axes are in one unit."
        )
    require_solve_memory(len(source) if form == "batch" else 1, shape)
    if form == "stacks":
        count = sum(map(len, arrays.values()))
        require_memory(f"{count} densities of shape {shape}", 16 * count * math.prod(shape))
    return Grid(shape, widths * (len(shape) // len(widths)))


def _refuse_other_data(shape: tuple[int, ...]) -> None:
    """Refuse shapes that are far more often something else than a density on a grid."""
    if len(shape) == 3 and (
        shape[2] in CHANNELS or (shape[0] in CHANNELS and min(shape[1:]) > shape[0])
    ):
        raise ValueError(
            f"The inputs have shape {shape}, which looks like a colour image, and mass must not "
            "move along a colour axis. Convert them to grey first or, if they are volumes, say so "
            "with spacing=(1, 1, 1)."
        )
    if len(shape) == 2 and min(shape) in COORDINATES and max(shape) >= LEAST_POINTS:
        raise ValueError(
            f"The inputs have shape {shape}, which looks like a list of points, but an array holds "
            "the mass in each cell of a grid. Bin both with numpy.histogramdd over one range first "
            "or, if they are thin pictures, say so with spacing=(1, 1)."
        )


def normalised(
    arrays: dict[str, Array], batched: bool, tensors: "Tensors | None"
) -> tuple[Array, Array]:
    """Return ``(batch, inputs, cells)`` in float64, each of mass 1, and their totals as given."""
    given = list(arrays.values())
    count = len(given[0]) if batched else 1
    if tensors is None or tensors.compiled:
        masses: Array = allocate((count, len(given), *given[0].shape[batched:]), np.dtype(float))
        for place, array in enumerate(given):
            masses[:, place] = to_host(array)
        masses = masses.reshape(count, len(given), -1)
    else:
        masses = tensors.stacked(given, count)
    totals, scales = masses.sum(2), np.ones((count, len(given)))
    sums = to_host(totals).ravel().tolist()
    if not (masses.min() >= 0 and SAFE_TOTALS[0] < min(sums) and sum(sums) < SAFE_TOTALS[1]):
        for index, place in np.ndindex(scales.shape):
            name = list(arrays)[place] + (f" {index}" if batched else "")
            scales[index, place] = _make_density(masses[index, place], given[place], name)
        totals = masses.sum(2)
    masses /= totals[:, :, None]
    return masses, to_host(totals) * scales


def _make_density(cells: Array, given: Array, name: str) -> float:
    """Refuse ``cells``, or clear their round-off, divide them by their peak and return that."""
    values = to_host(cells)
    if count := np.count_nonzero(np.isnan(values)):
        raise ValueError(f"{name} has {count} NaN cells. Replace them, with 0 if they are empty.")
    if count := np.count_nonzero(np.isinf(values)):
        raise ValueError(f"{name} has {count} infinite cells. Replace them with finite masses.")
    precision = np.float32 if "float" in str(given.dtype) and given.itemsize < 8 else np.float64
    peak = float(values.max())
    if count := np.count_nonzero(
        values < -ROUND_OFF * float(np.finfo(precision).eps) * max(peak, 0)
    ):
        raise ValueError(
            f"{name} has {count} negative cells (lowest {values.min():.3g}); a density "
            "cannot be negative. Clip or shift it first."
        )
    if peak == 0:
        raise ValueError(f"{name} has zero mass: every cell is 0, so there is nothing to move.")
    without_negatives(cells)
    cells /= peak
    return peak


def as_numbers(values: Any, name: str) -> tuple[float, ...]:
    if type(values) is float:
        return (values,)
    if type(values) in (list, tuple) and set(map(type, values)) <= {float, int}:
        return tuple(map(float, values))
    array = as_array(values, name)
    if array.ndim > 1:
        raise ValueError(f"{name} must be a number or a flat sequence of numbers.")
    return tuple(map(float, array.reshape(-1).tolist()))
