"""Checking the inputs' cells, and normalising each input to mass 1."""

from typing import TYPE_CHECKING

import numpy as np

from geonet.arrays.buffers import allocate
from geonet.arrays.kinds import Array, to_host, without_negatives

if TYPE_CHECKING:
    from geonet.interface.tensors import Tensors

ROUND_OFF = 16
"""Negative cells within this many roundings of the largest one are taken to be zero."""
SAFE_TOTALS = (1e-100, 1e100)
"""Masses whose total lies outside this range are rescaled and added up again."""


def normalised(
    arrays: dict[str, Array], batched: bool, tensors: Tensors | None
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
