"""W2 between many rough inputs, each of which is made ready once."""

import math
from typing import NamedTuple

import numpy as np

from geonet.grid import Grid
from geonet.grids.reconstruction import resample
from geonet.grids.sharpening import masses_and_moments
from geonet.grids.support import Support
from geonet.routes.flow import Shape
from geonet.routes.plan import divergence
from geonet.routes.plan.clouds import Pyramid, pyramid_of
from geonet.routes.plan.cutting import WIDEST_BLUR, epsilon_for, pyramid
from geonet.routes.plan.levels import solve_compiled
from geonet.routes.plan.potentials import held_potentials
from geonet.routes.plan.sub_cells import MOST_BOX, occupied

FAR = 1.75
"""Inputs that are this many cells apart need no sub-cells: whole ones give W2 to within 1 %."""
WHOLE_CELL_BLUR, WHOLE_CELL_GOAL = 0.9, 0.025
OWN_GOAL = 1e-5
"""That of an input's plan to itself, which serves pairs however alike."""
LEAN = 0.5
"""Points at the cells' middles spread an input too much, and at their centres of mass too little.
So they go this share of the way."""


class _Prepared(NamedTuple):
    pyramid: Pyramid
    epsilon: float
    own_cost: float
    """That of the input's plan to itself."""


class PlanDistances:
    """``masses`` is ``(count, *grid.shape)``. Only ``broad`` inputs may keep their cells whole."""

    def __init__(self, masses: np.ndarray, grid: Grid, broad: list[bool]) -> None:
        self.masses, self.grid = masses, grid
        square = max(grid.spacing) <= WIDEST_BLUR * min(grid.spacing)
        self._whole = [own and square and grid.cells << grid.ndim <= MOST_BOX for own in broad]
        self._ready: dict[tuple[int, Shape | None], _Prepared] = {}
        # An order that depends on the inputs alone, so that swapping two changes nothing.
        ramp = np.sqrt(np.arange(grid.cells))
        self._ranks = np.einsum("ik,k->i", masses.reshape(len(masses), -1), ramp).tolist()

    def between(self, first: int, second: int, goal: float) -> float:
        """Return W2, given the ``goal`` that the misfit of the pair's frames would have."""
        pair = sorted((first, second), key=self._ranks.__getitem__)
        if self._whole[first] and self._whole[second]:
            distance = self._distance(pair, None, WHOLE_CELL_GOAL)
            if distance >= FAR * max(self.grid.spacing):
                return distance
        cuts = divergence.common_cuts(self.masses[pair], self.grid)
        return self._distance(pair, cuts, divergence.own_goal(goal))

    def _distance(self, pair: list[int], cuts: Shape | None, goal: float) -> float:
        a, b = (self._ready.get((k, cuts)) or self._prepare(k, cuts) for k in pair)
        cost = _cost(a.pyramid, b.pyramid, a.epsilon, goal)
        return math.sqrt(max(cost - (a.own_cost + b.own_cost) / 2, 0.0))

    def _prepare(self, index: int, cuts: Shape | None) -> _Prepared:
        """Without ``cuts`` the cells stay whole, and lean towards their centres of mass."""
        masses, grid = self.masses[index], self.grid
        box, ones = Support(masses, (0,) * grid.ndim), (1,) * grid.ndim
        if cuts is None:
            halves = resample(masses, tuple(2 * n for n in grid.shape)).astype(np.float32)
            _, *moments = masses_and_moments(halves, grid.shape)
            cells = occupied(masses, masses, *(LEAN * moment for moment in moments))
            clouds = pyramid_of(cells, box, ones, grid.spacing)
            epsilon = epsilon_for(WHOLE_CELL_BLUR, grid, ones, ones)
        else:
            clouds = pyramid(box, cuts, grid)
            epsilon = epsilon_for(divergence.BLUR, grid, cuts, cuts)
        self._ready[index, cuts] = _Prepared(
            clouds, epsilon, _cost(clouds, clouds, epsilon, OWN_GOAL)
        )
        return self._ready[index, cuts]


def _cost(sources: Pyramid, targets: Pyramid, epsilon: float, goal: float) -> float:
    """Return the dual value of the entropic plan. It errs by the square of the misfit."""
    plan = solve_compiled(sources, targets, epsilon, goal)
    rows, columns = held_potentials(plan)
    return float(
        np.add.reduce(rows * plan.rows.masses) + np.add.reduce(columns * plan.columns.masses)
    )
