"""The one primitive: how much of each input lies in a warped cell.

A cell carried to an input holds the mass of a cell-sized window at its new centre, times the
determinant of the map.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from geonet.arrays.formulas import (
    Field,
    Numbers,
    Sums,
    Value,
    Vector,
    either,
    maximum,
    single,
    total,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, beside, marginals, to_host
from geonet.grid import Grid
from geonet.grids import windows
from geonet.grids.differences import gradient_and_hessian, per_length
from geonet.grids.matrices import Matrix, cofactor, determinant, is_positive, lowest_eigenvalue
from geonet.grids.reconstruction import resample
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import Boxes, each_box
from geonet.routes.midpoint.start import potential_between
from geonet.routes.midpoint.traits import cell_count

FOLD_PENALTY = 0.3
"""The density with which a folded cell is charged even where there is no mass."""
DEEPEST_FOLD, LEAST_TOTAL = 4.0, 0.05
"""Bounds that keep the residual of a hopeless potential, and so the next step, finite."""
LEAST_COFACTOR = 0.3
"""A squeezed cell is taken to pass at least this share of its density's flux."""
MOST_QUARTERS = 2**22
"""A learned reconstruction cuts cells in four if that makes at most this many, else in two."""


@dataclass(frozen=True, slots=True)
class PullBack:
    """The cells at t = 1/2 carried to both ends. The geodesic has m0 = m1 with no cell folded."""

    masses: Array
    """m0 and m1, ``(batch, 2, *shape)``, of about mean 1; negative in folded cells."""
    totals: Array
    """The sums of their positive parts, ``(batch, 2)``."""
    mobility: Array
    """The mass that a unit shift carries along each axis, summed over both ends."""
    residual: Array
    """m1 - m0 with both scaled to mean 1, ``(batch, 1, *shape)``."""
    misfit_sums: Array
    """The residual's L1 norm as a fraction of the mass, ``(batch, 1)``."""

    def misfits(self) -> list[float]:
        return to_host(self.misfit_sums)[:, 0].tolist()


class Ends:
    """The inputs' ``densities``, ``(batch, 2, *grid.shape)`` in float32 and of mean 1.

    Each is reconstructed by ``sharpen`` or else by the spline, which keeps within its own of the
    ``boxes`` if there are any.
    """

    def __init__(
        self,
        densities: Array,
        grid: Grid,
        boxes: Boxes | None = None,
        sharpen: Sharpen | None = None,
        table: Array | None = None,
    ) -> None:
        self.densities, self.grid, self.boxes, self.sharpen = densities, grid, boxes, sharpen
        self.shape = (len(densities), *grid.shape)
        self.rates = per_length(grid)
        self._table = table
        self._sub_cells: Array | None = None

    @property
    def table(self) -> Array:
        if self._table is None:
            self._table = self.tabulated(1)
        return self._table

    def table_for(self, shape: tuple[int, ...], whole: Grid) -> tuple[Array, int]:
        """Return the table for an output of ``shape`` over ``whole``, and its windows to a cell."""
        fineness = 1
        if math.prod(shape) >= 2 ** len(shape) * whole.cells:
            fineness = 2
            if self.sharpen:  # A window is at least two sub-cells wide.
                fineness = self._sharpened(self.sharpen).shape[2] // (2 * self.grid.shape[0])
        return self.tabulated(fineness) if fineness > 1 else self.table, fineness

    def tabulated(self, fineness: int) -> Array:
        """Return the table of windows ``1 / fineness`` cells wide."""
        if self.sharpen is None:
            return windows.tabulate(self.densities, fineness, self.boxes)
        sub_cells = self._sharpened(self.sharpen)
        return windows.tabulate_sub_cells(
            sub_cells, sub_cells.shape[2] // self.grid.shape[0], fineness
        )

    def _sharpened(self, sharpen: Sharpen) -> Array:
        """Return the sub-cells' masses, which add up to their cell's density."""
        if self._sub_cells is None:
            cuts = 4 if self.grid.cells * 4**self.grid.ndim <= MOST_QUARTERS else 2
            fine = [[sharpen(end, cuts) for end in ends] for ends in to_host(self.densities)]
            self._sub_cells = beside(self.densities, np.array(fine))
        return self._sub_cells

    def of(self, pairs: list[int]) -> Ends:
        boxes = None if self.boxes is None else self.boxes[pairs]
        return Ends(self.densities[pairs], self.grid, boxes, self.sharpen)

    def like(self, densities: Array, grid: Grid, sharpen: Sharpen | None = None) -> Self:
        """Return the same kind of problem for other densities."""
        return type(self)(densities, grid, None, sharpen)

    def on(self, grid: Grid) -> Self:
        """Return the same inputs on another grid over the same box, without their own boxes."""
        if grid == self.grid:
            return self
        return self.like(
            resample(self.densities, grid.shape) * (grid.cells / self.grid.cells), grid
        )

    def doubled(self) -> Self:
        """Return the same inputs with every cell halved."""
        grid = self.grid.with_shape(tuple(2 * n for n in self.grid.shape))
        if self.sharpen is not None:
            sub_cells = self._sharpened(self.sharpen) * 2**grid.ndim
            finer = self.like(resample(sub_cells, grid.shape), grid, self.sharpen)
            finer._sub_cells = None if tuple(sub_cells.shape[2:]) == grid.shape else sub_cells
            return finer
        finer = self.on(grid)
        if self.boxes is not None:
            finer.boxes = 2 * self.boxes
            for (pair, end, box), (*_, halves) in zip(
                each_box(self.boxes), each_box(finer.boxes), strict=True
            ):
                own = self.densities[pair, end, *box]
                own = resample(own, tuple(2 * n for n in own.shape))
                finer.densities[pair, end, *halves] = own * 2**own.ndim
        return finer

    def first_potential(self) -> Array:
        return potential_between(marginals(self.densities), 0.5, self.grid, self.densities)

    def admitted(self, step: Array) -> Array:
        """Return the part of a step, ``(batch, 1, *shape)``, that the potential may take."""
        return step

    def pull_back(self, potential: Array) -> PullBack:
        """``potential`` is ``(batch, 1, *shape)``."""
        masses, mobility, totals = carry_cells(
            self.shape, potential, self.table, self.rates, (-0.5, 0.5)
        )
        return PullBack(masses, totals, mobility, *_residual(self.shape, masses, totals))


def normalised(masses: Field, totals: Numbers) -> Vector:
    """Return a `PullBack`'s masses at this cell, scaled to mean 1."""
    cells = cell_count(masses)
    return [masses(k) * (1 / maximum(single(totals[k]) / cells, LEAST_TOTAL)) for k in (0, 1)]


def carried(density: Value, jacobian: Matrix) -> Value:
    """Return the mass of a cell that a map with this ``jacobian`` takes to this ``density``."""
    volume = determinant(jacobian)

    # A determinant does not grow with the matrix once it folds; the least eigenvalue does, which
    # keeps the equation elliptic and pushes folds back out.
    def folded() -> Value:
        return (density + FOLD_PENALTY) * maximum(lowest_eigenvalue(jacobian), -DEEPEST_FOLD)

    return either(~is_positive(jacobian, volume), folded, density * volume)


@kernel
def carry_cells(
    cell: Vector, potential: Field, table: Field, rates: Numbers, lags: tuple[float, ...]
) -> tuple[Vector, Vector, Sums]:
    """Return a `PullBack`'s masses, mobility and totals; input k is at z + lags[k] grad u."""
    axes, steps = range(len(cell)), windows.nodes_per_cell(table, potential.sizes[0])
    gradient, hessian = gradient_and_hessian(potential, rates, len(cell))
    masses, mobilities = [], []
    for end, lag in enumerate(lags):
        place = [cell[k] + gradient[k] * (lag * rates[k]) for k in axes]
        jacobian = [[lag * entry for entry in row] for row in hessian]
        for k in axes:
            jacobian[k][k] = jacobian[k][k] + 1
        density = windows.read(table, end, place, steps)
        masses.append(carried(density, jacobian))
        ease = [maximum(cofactor(jacobian, k, k), LEAST_COFACTOR) for k in axes if len(cell) > 1]
        mobilities.append([density * factor for factor in ease] or [density])
    mobility = list(map(total, zip(*mobilities, strict=True)))
    return masses, mobility, Sums([maximum(mass, 0.0) for mass in masses])


@kernel
def _residual(cell: Vector, masses: Field, totals: Numbers) -> tuple[Vector, Sums]:
    source, target = normalised(masses, totals)
    residual = target - source
    return [residual], Sums([abs(residual) * (1 / cell_count(masses))])
