"""Reading values of any type through a stencil: a block of weighted cells for each result."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from geonet.arrays.compiling import compiled


@dataclass(frozen=True)
class Stencil:
    """Result i reads the cells ``firsts[i] + offsets``, with ``weights[:, i]`` that add up to 1.

    Indices are flat and unsigned. A cell of weight 0 is not read, and need not exist.
    """

    firsts: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray

    def blend(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write the weighted means of float64 ``(cells, channels)``, never beyond their range."""
        # The length of a tuple is known when compiling, so the loops over it are unrolled.
        _blend(self.firsts, tuple(self.offsets), self.weights, values, out)

    def vote(self, labels: np.ndarray, out: np.ndarray) -> None:
        """Write the row of ``(cells, channels)`` whose copies have the most weight."""
        winners = np.empty(len(out), np.intp)
        _vote(self.firsts, self.offsets, self.weights, labels.view(np.uint8), winners)
        labels.take(winners, 0, out, "clip")

    def point_at(self, results: np.ndarray, cells: np.ndarray) -> None:
        """Make each of the ``results``, a mask, read just its one of the ``cells``."""
        np.copyto(self.firsts, cells, where=results)
        np.copyto(self.weights[0], 1, where=results)
        np.copyto(self.weights[1:], 0, where=results)

    def repeat(self, results: np.ndarray, others: np.ndarray) -> None:
        """Make the ``results``, by index, read what the ``others`` do."""
        for row in (self.firsts, *self.weights):
            row[results] = row[others]


@partial(compiled, fastmath={"contract", "nnan", "nsz"}, _nrt=False)
def _blend(
    firsts: np.ndarray,
    offsets: tuple[np.uint32, ...],
    weights: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """A value that is not finite may only be read alone."""
    for i in range(len(firsts)):
        if weights[0, i] == 1:
            for channel in range(values.shape[1]):
                out[i, channel] = values[firsts[i], channel]
            continue
        total, used = 0.0, offsets[0]
        for corner in range(len(offsets)):
            total += weights[corner, i]
            used = offsets[corner] if weights[corner, i] > 0 else used
        scale = 1 / total  # The weights add up to 1 only in single precision.
        for channel in range(values.shape[1]):
            mean = 0.0
            low = high = values[firsts[i] + used, channel]
            for corner in range(len(offsets)):
                weight = weights[corner, i]
                value = values[firsts[i] + (offsets[corner] if weight > 0 else used), channel]
                mean, low, high = mean + weight * value, min(low, value), max(high, value)
            out[i, channel] = min(max(mean * scale, low), high)


@partial(compiled, _nrt=False)
def _vote(
    firsts: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    winners: np.ndarray,
) -> None:
    """``labels`` are bytes, so that one loop serves every type."""
    for i in range(len(firsts)):
        most = 0.0
        for corner in range(len(offsets)):
            if most >= 0.5 or weights[corner, i] == 0:
                continue
            cell, votes = firsts[i] + offsets[corner], weights[corner, i]
            for other in range(corner + 1, len(offsets)):
                if votes < 0.5 and weights[other, i] > 0:
                    same = True
                    for byte in range(labels.shape[1]):
                        same &= labels[cell, byte] == labels[firsts[i] + offsets[other], byte]
                    votes += weights[other, i] * np.float32(same)
            if votes > most:
                most, winners[i] = votes, cell
