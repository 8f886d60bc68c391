"""`resample`: one density on another grid."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import ArrayLike

from geonet.interface.call import Call
from geonet.interface.conversion import as_array
from geonet.interface.hints import (
    Method,
    ModelName,
    ShapeLike,
    TensorLike,
)

if TYPE_CHECKING:
    from torch import Tensor


@overload
def resample(
    masses: TensorLike, shape: ShapeLike, *, method: Method = ..., reconstruction: ModelName = ...
) -> Tensor: ...
@overload
def resample(
    masses: ArrayLike, shape: ShapeLike, *, method: Method = ..., reconstruction: ModelName = ...
) -> np.ndarray: ...
@np.errstate(all="ignore")
def resample(
    masses: ArrayLike,
    shape: ShapeLike,
    *,
    method: Method = "auto",
    reconstruction: ModelName = None,
) -> np.ndarray | Tensor:
    """Return the same density on another grid over the same box, with the same total mass.

    Where old cells are cut into new ones, each keeps its mass. Sharp shapes and specks on an empty
    background stay sharp.

    Args:
        masses: The mass in each cell of a grid of 1, 2 or 3 axes. They may all be 0.
        shape: The new number of cells along each axis, finer or coarser.
        method: ``"classical"`` reads every density as a spline.
        reconstruction: As for `geodesic`.

    Returns:
        Cell masses of that ``shape``, none negative.

    Raises:
        ValueError: A cell is negative or not finite, ``shape`` or an option is bad, or the job is
            over the memory limit.

    Examples:
        >>> geonet.resample([1, 3, 2, 2], 2).round(3)
        array([4., 4.])
    """
    cells = as_array(masses, "masses")
    spacing, is_empty = (1.0,) * cells.ndim, not cells.any()
    given = {"masses": cells + 1 if is_empty else cells}
    call = Call.of(given, "single", method, spacing, reconstruction=reconstruction)
    if shape is None:
        raise ValueError("shape is None; give the new number of cells along each axis.")
    total = (not is_empty) * float(call.totals[0, 0])
    if total == math.inf:
        raise ValueError("masses adds up to more than double precision holds. Scale it down first.")
    result = call.layout.drawn(
        lambda inner: call.networks.resample(call.masses[:, 0], inner)[:, None] * total, shape
    )
    return call.layout.handed_back(result[:, 0])
