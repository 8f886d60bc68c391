"""What the benchmark needs of a pair of continuous densities."""

from abc import ABC, abstractmethod

import numpy as np

Shape = tuple[int, ...]


class Pair(ABC):
    """Two densities on a box whose longest side is 1."""

    variant: str = ""
    truth: str = "geonet on a fine grid"  # what its frames are scored against, in a report's words
    lattice: int | None = None  # cells a side of the linear program, if that is its truth

    @abstractmethod
    def ends(self, shape: Shape) -> np.ndarray:
        """Return the source's and the target's cell masses ``(2, *shape)``, each of total 1."""


class ClosedForm(Pair):
    """A pair whose geodesic is known."""

    truth: str = "closed form"
    error: float = 0.0  # of its frames, in L1

    @abstractmethod
    def frame(self, t: float, shape: Shape) -> np.ndarray:
        """Return the cell masses at time ``t``, of total 1."""

    @abstractmethod
    def distance(self) -> float:
        """Return W2."""

    def frames(self, times: tuple[float, ...], shape: Shape) -> np.ndarray:
        return np.stack([self.frame(t, shape) for t in times])

    def ends(self, shape: Shape) -> np.ndarray:
        return self.frames((0.0, 1.0), shape)


def pool(masses: np.ndarray, shape: Shape) -> np.ndarray:
    """Sum blocks of the last ``len(shape)`` axes, whose sizes are multiples of ``shape``."""
    ndim = len(shape)
    sizes = zip(shape, masses.shape[-ndim:], strict=True)
    blocks = [size for coarse, fine in sizes for size in (coarse, fine // coarse)]
    blocked = masses.reshape(*masses.shape[:-ndim], *blocks)
    return blocked.sum(axis=tuple(range(-1, -2 * ndim, -2)))
