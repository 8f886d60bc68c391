"""`resample`: one density on another grid."""

import math
from typing import Any

import numpy as np

from geonet.arrays.kinds import Array
from geonet.interface.call import Call, Method, ModelName
from geonet.interface.conversion import as_array


@np.errstate(all="ignore")
def resample(
    masses: Any, shape: Any, *, method: Method = "auto", reconstruction: ModelName = None
) -> Array:
    """Return the same density on another grid over the same box, with the same total mass.

    No cell of the result is negative, and where old cells are cut into new ones each keeps its
    mass. Sharp shapes and specks on an empty background stay sharp.

    Args:
        masses: The mass in each cell of a grid of 1, 2 or 3 axes.
        shape: The new number of cells along each axis.
        method: ``"classical"`` reads every density as a spline.
        reconstruction: As for `geodesic`.

    Example:
        >>> resample(np.eye(2), (4, 4)).sum().round(12)
        np.float64(2.0)
    """
    masses = as_array(masses, "masses")
    spacing, is_empty = (1.0,) * masses.ndim, not masses.any()
    given = {"masses": masses + 1 if is_empty else masses}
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
