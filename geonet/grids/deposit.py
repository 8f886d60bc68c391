"""Laying loads that sit at scattered positions onto a grid. It runs on the CPU."""

import numpy as np

from geonet.arrays.compiling import compiled


@compiled
def deposit(fields: np.ndarray, shape: np.ndarray, places: np.ndarray, loads: np.ndarray) -> None:
    """Add ``loads`` (channels, count) to the flat ``fields``, in cell-sized boxes at ``places``."""
    for e in range(places.shape[1]):
        if loads[0, e] <= 0:
            continue
        for corner in range(1 << len(shape)):
            cell, overlap = 0, 1.0
            for k in range(len(shape)):
                place = min(places[k, e] if places[k, e] > 0 else 0.0, shape[k] - 1.0)
                lower, upper = int(place), (corner >> k) & 1
                overlap *= place - lower if upper else 1 - (place - lower)
                cell = cell * shape[k] + min(lower + upper, shape[k] - 1)
            for channel in range(len(loads)):
                fields[channel, cell] += overlap * loads[channel, e]
