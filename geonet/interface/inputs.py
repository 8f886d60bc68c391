"""Finding the inputs' grid from their shapes and the spacing."""

import math
from typing import Literal

from numpy.typing import ArrayLike

from geonet.arrays.kinds import Array
from geonet.grid import Grid
from geonet.interface.conversion import as_numbers
from geonet.memory import require_memory, require_solve_memory

Form = Literal["single", "batch", "stacks"]
"""The inputs are one density each, batches of one length, or stacks of any lengths."""

MOST_ASPECT = 1000
"""The largest ratio between two sides of a cell."""
CHANNELS = (3, 4)
"""The lengths of a colour axis."""
COORDINATES, LEAST_POINTS = (2, 3), 16
"""An array of at least so many rows, with so many columns, looks like a list of points."""


def grid_of(arrays: dict[str, Array], spacing: ArrayLike | None, form: Form) -> Grid:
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
