"""Products of 1-D geodesics, each of which interpolates two quantile functions."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from geonet.data.mixtures import Mixture
from geonet_bench.families.pair import ClosedForm, Shape

_CELLS = 1 << 14  # of the table of each distribution function; the error falls as its square


@dataclass(frozen=True, eq=False)
class Product(ClosedForm):
    """Axis ``k`` carries the 1-D mixture ``lines[k][0]`` to ``lines[k][1]``."""

    lengths: tuple[float, ...]
    lines: tuple[tuple[Mixture, Mixture], ...]

    def frame(self, t: float, shape: Shape) -> np.ndarray:
        factors = []
        for line, cells in zip(self.lines, shape, strict=True):
            levels, start, end = _quantiles(line)
            sums = np.interp(np.linspace(0, 1, cells + 1), (1 - t) * start + t * end, levels)
            factors.append(np.diff(sums).clip(0))
        return reduce(np.multiply.outer, factors)

    def distance(self) -> float:
        squared = 0.0
        for line, length in zip(self.lines, self.lengths, strict=True):
            levels, start, end = _quantiles(line)
            squared += length**2 * float(np.trapezoid((end - start) ** 2, levels))
        return squared**0.5


def draw_product(rng: np.random.Generator, lengths: tuple[float, ...]) -> Product:
    """Return a product whose factors have two bumps each."""

    def bumps() -> Mixture:
        deviations = rng.uniform(0.06, 0.13, (2, 1, 1))
        return Mixture(
            (1.0,), rng.uniform(0.5, 1.5, 2), rng.uniform(0.2, 0.8, (2, 1)), deviations**2
        )

    return Product(lengths, tuple((bumps(), bumps()) for _ in lengths))


def _quantiles(line: tuple[Mixture, Mixture]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return levels in [0, 1], and where on [0, 1] the source and the target reach each."""
    edges = np.linspace(0, 1, _CELLS + 1)
    sums = [np.cumulative_sum(end.masses((_CELLS,)), include_initial=True) for end in line]
    source, target = (each / each[-1] for each in sums)
    levels = np.union1d(source, target)
    return levels, np.interp(levels, source, edges), np.interp(levels, target, edges)
