"""Finite differences of a potential that lives at the cell centres and is mirrored at the walls."""

from itertools import combinations

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from geonet.grid import Grid
from geonet.transport.banded import Separable, mirrored, stencil
from geonet.transport.poisson import cosines
from geonet.transport.tables import cached

SINGLE_PRECISION_LIMIT = 128
"""Second differences of a float32 potential err by about 1e-8 x (cells along the box)^2."""


def potential_dtype(grid: Grid) -> torch.dtype:
    fineness = max(grid.lengths) / min(grid.spacing)
    return torch.float32 if fineness <= SINGLE_PRECISION_LIMIT else torch.float64


def _product(grid: Grid, taps: dict[int, dict[int, float]]) -> list[csr_array]:
    """Return one matrix per axis: the stencil ``taps[k]`` where given, else the identity."""
    return [stencil(n, taps.get(k, {0: 1.0})) for k, n in enumerate(grid.shape)]


@cached
def jet_map(grid: Grid, device: torch.device) -> Separable:
    """Return the map from a potential to the jet of its gradient, at the cell centres."""

    def first(k: int, scale: float = 1.0) -> dict[int, float]:
        return {-1: -scale / (2 * grid.spacing[k]), 1: scale / (2 * grid.spacing[k])}

    axes = range(grid.ndim)
    taps = [{k: first(k, 1 / sampling_unit(grid, k))} for k in reversed(axes)]
    taps += [{k: {-1: h**-2, 0: -2 * h**-2, 1: h**-2}} for k, h in enumerate(grid.spacing)]
    taps += [{j: first(j), k: first(k)} for j, k in combinations(axes, 2)]
    return Separable([_product(grid, tap) for tap in taps], potential_dtype(grid), device)


def sampling_unit(grid: Grid, axis: int) -> float:
    """Return the length of 1 in sampling coordinates, which put -1 and 1 at the ghost centres."""
    return (grid.shape[axis] + 1) * grid.spacing[axis] / 2


class Calculus:
    """Gradient and divergence in float32. Channel k of a flux sits on each cell's upper k-face."""

    def __init__(self, grid: Grid, device: torch.device) -> None:
        steps = [_product(grid, {k: {0: -1 / h, 1: 1 / h}}) for k, h in enumerate(grid.spacing)]
        means = [_product(grid, {k: {0: 0.5, 1: 0.5}}) for k in range(grid.ndim)]
        adjoints = [[matrix.T.tocsr() for matrix in step] for step in steps]
        self.gradient = Separable(steps, torch.float32, device)
        self.to_faces = Separable(means, torch.float32, device)
        self._adjoint = Separable(adjoints, torch.float32, device)
        self.cosines = cosines(grid, torch.float32, device)

    def convergence(self, flux: Tensor) -> Tensor:
        """Return minus the divergence, ``(batch, 1, *shape)``."""
        return self._adjoint(flux).sum(1, keepdim=True)


calculus = cached(Calculus)


@cached
def prolongation(coarse: tuple[int, ...], fine: Grid, device: torch.device) -> Separable:
    """Return the cubic B-spline map of a potential to a finer grid; it keeps Hessian bounds."""
    matrices = []
    for size, cells in zip(coarse, fine.shape, strict=True):
        centres = (np.arange(cells)[:, None] + 0.5) * size / cells - 0.5
        near = np.floor(centres).astype(int) + np.arange(-1, 3)
        gap = np.abs(centres - near)
        weights = ((2 - gap) ** 3 - 4 * np.maximum(1 - gap, 0) ** 3) / 6
        matrices.append(mirrored(size, near, weights) if size < cells else stencil(size, {0: 1.0}))
    return Separable([matrices], potential_dtype(fine), device)
