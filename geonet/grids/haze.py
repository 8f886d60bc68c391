"""Telling a frame's mass from the haze that a solver's error leaves in empty space."""

import numpy as np

from geonet.grids.support import occupancy

HAZE = 0.02
"""Haze is fainter than this share of the faintest part of either input."""
MOST_HAZE = 0.01
"""It is at most this share of the mass, since a strong shear also makes a frame faint."""


def haze_level(ends: np.ndarray) -> float:
    """Return the mass below which a cell may be haze, for a pair ``(2, *shape)``.

    Each cell is read as the fullest beside it, so that a soft rim is not a faint part.
    """
    fullest = ends.copy()
    for axis in range(1, ends.ndim):
        lines = fullest.swapaxes(0, axis)
        np.maximum(lines[1:], lines[:-1], out=lines[1:])
        np.maximum(lines[:-1], lines[1:], out=lines[:-1])
    return HAZE * min(x[occupancy(end)].min() for x, end in zip(fullest, ends, strict=True))


def above_haze(frame: np.ndarray, level: float) -> np.ndarray:
    """Return which cells of a frame of mass 1 are occupied by more than haze."""
    faint = frame[frame < level]
    if faint.sum() > MOST_HAZE:
        faint.sort()
        level = faint[faint.cumsum() > MOST_HAZE].min(initial=level)
    return occupancy(frame) & (frame >= level)
