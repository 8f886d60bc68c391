"""Masses on the occupied lines of a grid, and the soft c-transform between two such clouds."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geonet.grid import Grid
from geonet.grids.conjugate import occupancy
from geonet.routes.plan.kernels import soft_envelope


@dataclass(frozen=True)
class Cloud:
    """``masses`` at the points of the lattice with coordinates ``lines``."""

    masses: np.ndarray
    lines: tuple[np.ndarray, ...]

    @classmethod
    def occupied(cls, masses: np.ndarray, lines: tuple[np.ndarray, ...]) -> "Cloud":
        masses = np.where(occupancy(masses), masses, 0)
        used = [np.flatnonzero(_marginal(masses, k)) for k in range(masses.ndim)]
        kept = tuple(line[cells] for line, cells in zip(lines, used, strict=True))
        return cls(masses[np.ix_(*used)] / masses.sum(), kept)

    @cached_property
    def logs(self) -> np.ndarray:
        return np.log(self.masses, where=self.masses > 0, out=np.full_like(self.masses, -np.inf))

    def pooled(self, width: float) -> "Cloud":
        """Merge the lines within each stretch of ``width`` at their centre of mass."""
        masses, lines = self.masses, []
        for k, line in enumerate(self.lines):
            starts = np.flatnonzero(np.diff(line // width, prepend=-np.inf))
            weights = _marginal(masses, k)
            lines.append(np.add.reduceat(line * weights, starts) / np.add.reduceat(weights, starts))
            masses = np.add.reduceat(masses, starts, axis=k)
        return Cloud(masses, tuple(lines))


def centres(grid: Grid) -> tuple[np.ndarray, ...]:
    return tuple((np.arange(n) + 0.5) * h for n, h in zip(grid.shape, grid.spacing, strict=True))


def _marginal(masses: np.ndarray, axis: int) -> np.ndarray:
    return masses.sum(tuple(k for k in range(masses.ndim) if k != axis))


@dataclass(frozen=True)
class Transform:
    """A soft c-transform, and the links that say where each of its points sends mass.

    The first of the ``nodes`` are the points summed over; the last are those of ``potential``.
    """

    potential: np.ndarray
    links: tuple[np.ndarray, ...]
    nodes: int


def transform(cloud: Cloud, potential: np.ndarray, onto: Cloud, epsilon: float) -> Transform:
    """Return f(x) = -eps log sum_y m(y) exp((g(y) - |x - y|^2) / eps) where ``onto`` has mass."""
    values, scale = potential / epsilon + cloud.logs, 1 / math.sqrt(epsilon)
    links, first, occupied = [], 0, onto.masses > 0
    for k in reversed(range(cloud.masses.ndim)):
        values = values.reshape(-1, len(cloud.lines[k]))
        wanted = occupied.any(tuple(range(k))).reshape(len(onto.lines[k]), -1)
        wanted = wanted.repeat(len(values) // wanted.shape[1], axis=1)
        out, *link = soft_envelope(
            values, cloud.lines[k] * scale, onto.lines[k] * scale, wanted, first
        )
        links.append(link)
        first, values = first + values.size, out
    result = np.where(occupied, -epsilon * values.reshape(occupied.shape), 0)
    chain = tuple(np.concatenate(parts) for parts in zip(*links, strict=True))
    return Transform(result, chain, first + values.size)
