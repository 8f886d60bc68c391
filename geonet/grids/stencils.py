"""Reading values of any type through a stencil: a few cells and their weights for each result."""

from dataclasses import dataclass

import numpy as np

from geonet.arrays.compiling import compiled


@dataclass(frozen=True)
class Stencil:
    """Both are ``(results, corners)``. Each result has a positive weight; their sum is free."""

    cells: np.ndarray
    weights: np.ndarray

    def blend(self, values: np.ndarray, out: np.ndarray) -> None:
        """Write the weighted means of float64 ``(cells, channels)``, never beyond their range."""
        _blend(self.cells, self.weights, values, out)

    def vote(self, labels: np.ndarray, out: np.ndarray) -> None:
        """Write the row of ``(cells, channels)`` whose copies have the most weight."""
        winners = np.empty(len(out), np.intp)
        _vote(self.cells, self.weights, labels.view(np.uint8), winners)
        labels.take(winners, 0, out, "clip")


@compiled
def _blend(cells: np.ndarray, weights: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(cells)):
        total = 0.0
        for corner in range(cells.shape[1]):
            total += weights[i, corner]
        scale = 1 / total
        for channel in range(values.shape[1]):
            mean, low, high = 0.0, np.inf, -np.inf
            for corner in range(cells.shape[1]):
                if weights[i, corner] > 0:
                    value = values[cells[i, corner], channel]
                    mean += weights[i, corner] * scale * value
                    low, high = min(low, value), max(high, value)
            out[i, channel] = low if mean < low else high if mean > high else mean


@compiled
def _vote(cells: np.ndarray, weights: np.ndarray, labels: np.ndarray, winners: np.ndarray) -> None:
    """``labels`` are bytes, so that one loop serves every type."""
    for i in range(len(cells)):
        most, total = -1.0, 0.0
        for corner in range(cells.shape[1]):
            total += weights[i, corner]
        for corner in range(cells.shape[1]):
            cell, votes = cells[i, corner], weights[i, corner]
            for other in range(corner + 1, cells.shape[1]):
                same = True
                for byte in range(labels.shape[1]):
                    same &= labels[cell, byte] == labels[cells[i, other], byte]
                votes += weights[i, other] * np.float32(same)
            if votes > most:
                most, winners[i] = votes, cell
            if 2 * most >= total:
                break
