"""What the network sees of the cells around a cell.

Beyond the walls the cells are empty, so a shape is read alike wherever it lies. But mass that runs
from one wall to the opposite one has been cut off, and is taken to go on.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geonet.arrays.caches import cached
from geonet.arrays.compiling import compiled

FEATURES = 2
"""A neighbour's excess over the cell, as a share of the patch's peak and of the two's sum."""
CONTEXTS = 2
"""It also sees 1, and the whole density's roughness, which tells specks from cut-off slopes."""
EMPTY = 1e-6
"""A cell with less than this share of the mean counts as empty."""
THIRD_LEVEL = 0.01
"""The gate is fully open once a near cell is this far from both the lowest and the highest."""


@cached
def neighbours(ndim: int, square_reach: int) -> np.ndarray:
    """Return the offsets ``(count, ndim)`` within the reach, the adjacent ones first."""
    reach = int(square_reach**0.5)
    offsets = np.indices((2 * reach + 1,) * ndim).reshape(ndim, -1).T - reach
    squares = (offsets * offsets).sum(1)
    return offsets[
        np.argsort(squares, kind="stable")[1 : np.count_nonzero(squares <= square_reach)]
    ]


@dataclass(frozen=True)
class Patches:
    """The cells of densities ``(count, *shape)`` that may have detail, and their surroundings.

    A cell that lies among only two levels of mass has none: it is part of a flat block.
    """

    cells: np.ndarray
    """Their flat indices."""
    gates: np.ndarray
    """How far from flat each may be, above 0 and up to 1."""
    roughness: np.ndarray
    """That of each one's density, for each axis."""
    padded: np.ndarray
    places: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, masses: np.ndarray, offsets: np.ndarray, least: float = 0.0) -> Patches:
        """A cell with no more than ``least`` is left out, and has its full gate from twice that."""
        reach, (count, *shape) = int(offsets.max()), masses.shape
        padded = np.zeros((count, *(n + 2 * reach for n in shape)), np.float32)
        inside = padded[:, *[slice(reach, -reach)] * len(shape)]
        inside[:] = masses
        for density in padded:
            _continue_past_walls(density, reach)
        strides = np.array(padded.strides) // padded.itemsize
        cells = np.flatnonzero(inside > least)
        places = strides @ np.unravel_index(cells, masses.shape) + reach * strides[1:].sum()
        steps, gates = offsets @ strides[1:], np.empty(len(cells), np.float32)
        bends, owners = np.empty(len(cells)), cells // masses[0].size
        _gates(
            padded.ravel(), places, steps[: 3 ** len(shape) - 1], len(shape), least, gates, bends
        )
        totals = np.bincount(owners, padded.take(places))
        chosen = gates > 0
        roughness = np.bincount(owners, bends)[owners[chosen]] / totals[owners[chosen]] / len(shape)
        return cls(cells[chosen], gates[chosen], roughness, padded.ravel(), places[chosen], steps)

    def features(self, chosen: slice | np.ndarray) -> np.ndarray:
        """Return ``(cells, FEATURES * neighbours + CONTEXTS)``."""
        places = self.places[chosen]
        features = np.empty((len(places), FEATURES * len(self.steps) + CONTEXTS), np.float32)
        _features(self.padded, places, self.steps, features)
        features[:, -2], features[:, -1] = 1, 2 * self.roughness[chosen] - 1
        return features


def _continue_past_walls(padded: np.ndarray, reach: int) -> None:
    least = EMPTY * padded.mean()
    for axis in range(padded.ndim):
        slabs = padded.swapaxes(0, axis)
        if slabs[reach].max() > least and slabs[-1 - reach].max() > least:
            slabs[:reach], slabs[-reach:] = slabs[reach], slabs[-1 - reach]


@compiled
def _gates(
    masses: np.ndarray,
    places: np.ndarray,
    steps: np.ndarray,
    ndim: int,
    least: float,
    gates: np.ndarray,
    bends: np.ndarray,
) -> None:
    """Set each cell's gate, and the sizes of its second differences added up."""
    for i in range(len(places)):
        own = low = high = masses[places[i]]
        bends[i] = 0.0
        for k in range(ndim):
            bends[i] += abs(masses[places[i] + steps[k]] + masses[places[i] - steps[k]] - 2 * own)
        for k in range(len(steps)):
            mass = masses[places[i] + steps[k]]
            low, high = min(low, mass), max(high, mass)
        between = min(own - low, high - own)
        for k in range(len(steps)):
            mass = masses[places[i] + steps[k]]
            between = max(between, min(mass - low, high - mass))
        gates[i] = min(between / (THIRD_LEVEL * (high - low) + 1e-300), own / least - 1, 1.0)


@partial(compiled, fastmath={"nnan", "nsz"}, _nrt=False)
def _features(masses: np.ndarray, places: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    count = np.uint64(len(steps))
    for i in range(len(places)):
        own = peak = masses[places[i]]
        for k in range(count):
            out[i, k] = masses[np.uint64(places[i] + steps[k])]
            peak = max(peak, out[i, k])
        for k in range(count):
            excess = out[i, k] - own
            out[i, count + k] = excess / (out[i, k] + own)
            out[i, k] = excess / peak
