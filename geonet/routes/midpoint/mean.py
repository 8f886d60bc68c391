"""The barycenter that the potentials of `Spokes` describe."""

import numpy as np

from geonet.arrays.kinds import Array, as_double, beside, marginals, to_host
from geonet.grid import Grid
from geonet.grids.levels import prolong
from geonet.grids.sharpening import resample
from geonet.grids.support import find_boxes
from geonet.routes.flow import Shape
from geonet.routes.midpoint.checks import Limits
from geonet.routes.midpoint.cropping import Crop, common_crop
from geonet.routes.midpoint.drawing import draw_versions, placed
from geonet.routes.midpoint.flow import ERROR_PER_GAP
from geonet.routes.midpoint.problem import LEAST_EXPOSURE, Problem
from geonet.routes.midpoint.route import measured, solve_coarse_to_fine
from geonet.routes.midpoint.spokes import Spokes
from geonet.routes.midpoint.steps import Progress, correct
from geonet.routes.midpoint.tracing import velocity_tables
from geonet.routes.midpoint.traits import Traits, own_traits

ERROR_PER_EXCESS, EXCESS_ORDER = 0.1, 1.5
"""Inputs of separate parts can have a barycenter of many thin pieces, which the grid misplaces and
the gap does not show. It errs by the first times its roughness beyond the inputs', and that falls
as the cells' width to the power of the second."""


def mean_problem(masses: Array, weights: np.ndarray, grid: Grid) -> Problem:
    """Return the problem of ``(inputs, *shape)``, each cropped about its own centre of mass."""
    crop = common_crop(masses[None], weights, grid)
    (cut,) = crop.cut(masses[None])
    densities, own = own_traits(cut)
    roughness, _, exposure = np.array(own).T
    ends = Spokes(densities[None], crop.grid, weights)
    difference = 2 * float(ends.mean(abs(cut[:, None] - ends.mean(cut[:, None]))).sum())
    if exposure.max() > LEAST_EXPOSURE:
        ends.boxes = find_boxes(marginals(cut[None]))
    traits = Traits(float(roughness @ weights), difference, float(exposure @ weights))
    return Problem([0], masses[None], crop, ends, [traits])


class MidpointMean:
    """The barycenter of ``problem``, from potentials on a grid that ``crop`` places."""

    route = "steps"

    def __init__(self, problem: Problem, crop: Crop, ends: Spokes, found: Progress) -> None:
        self.problem, self.crop, self.ends, self.found = problem, crop, ends, found
        self.shape, self.misfit = problem.crop.whole.shape, found.misfits[0]
        self._velocities = velocity_tables(ends, found.potential.swapaxes(0, 1))
        self._density, self.gap = self._draw(self.shape)
        excess = own_traits(self._density[None])[1][0].roughness - problem.traits[0].roughness
        cuts = crop.shape[0] / problem.crop.shape[0]
        unresolved = ERROR_PER_EXCESS * max(excess, 0) / cuts**EXCESS_ORDER
        self.residual = ERROR_PER_GAP * self.gap + unresolved

    @classmethod
    def solve(cls, problem: Problem, limits: Limits) -> MidpointMean:
        assert isinstance(problem.ends, Spokes)
        found, _ = solve_coarse_to_fine(problem.ends, [limits], None)
        return cls(problem, problem.crop, problem.ends, found)

    def on_finer_grid(self, limits: Limits) -> MidpointMean:
        ends = self.ends.doubled()
        start = measured(ends, prolong(self.found.potential, ends.grid.shape), self.found.steps)
        found = correct(ends, start, [limits.goal])
        return MidpointMean(self.problem, self.crop.doubled(), ends, found)

    def density(self, shape: Shape) -> Array:
        if shape == self.shape:
            return self._density * 1
        return self._draw(shape)[0]

    def _draw(self, shape: Shape) -> tuple[Array, float]:
        """Return the weighted mean of every input's version of it, and the gap between those."""
        ends, crop = self.ends, self.crop
        table, fineness = ends.table_for(shape, crop.whole)
        middle = np.tile(ends.weights @ crop.origins[0], (len(ends.weights), 2, 1))
        crop = Crop(crop.whole, crop.shape, middle, crop.is_whole)
        drawn = draw_versions(
            table.swapaxes(0, 1), self._velocities, crop, ends.rates, (0.5,), fineness
        )
        totals, negatives = to_host(drawn.sums).T
        versions = as_double(drawn.masses) / beside(
            table, totals.reshape(-1, *[1] * (len(shape) + 1))
        )
        whole = tuple(fineness * n for n in crop.whole.shape)
        versions = resample(
            placed(versions, drawn, whole), tuple(map(min, shape, whole, strict=True)), None
        )
        mean = ends.mean(versions)
        gap = float(ends.mean(abs(versions - mean)).sum()) + ends.weights @ (negatives / totals)
        return resample(mean / mean.sum(), shape, ends.sharpen)[0], float(np.fmin(2 * gap, 2))
