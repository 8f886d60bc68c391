"""The midpoint route for a barycenter, which has a potential for each input.

The cell at z goes to z + grad u_i(z) / 2 in input i, and the weighted sum of the u_i is zero. All
inputs must then put the same mass in that cell. For two equal weights this is the pair's equation.
"""

import numpy as np

from geonet.arrays.kinds import Array, beside, marginals, to_host
from geonet.grid import Grid
from geonet.grids.coupling import Quantiles, mean_quantiles
from geonet.grids.sharpening import Sharpen
from geonet.grids.support import Boxes
from geonet.routes.midpoint.ends import LEAST_TOTAL, Ends, PullBack, carry_cells
from geonet.routes.midpoint.start import potential_between


class Spokes(Ends):
    """One problem: densities and potentials are ``(1, inputs, *shape)``."""

    def __init__(
        self,
        densities: Array,
        grid: Grid,
        weights: np.ndarray,
        boxes: Boxes | None = None,
        sharpen: Sharpen | None = None,
    ) -> None:
        super().__init__(densities, grid, boxes, sharpen)
        self.weights, self.shape = weights, (len(weights), *grid.shape)
        self._shares = beside(
            densities, weights.astype(np.float32).reshape(-1, *[1] * (grid.ndim + 1))
        )

    def like(self, densities: Array, grid: Grid, sharpen: Sharpen | None = None) -> Spokes:
        return Spokes(densities, grid, self.weights, None, sharpen)

    def mean(self, fields: Array) -> Array:
        """Return the weighted mean of ``(inputs, channels, *shape)``."""
        return (fields * self._shares).sum(0)

    def first_potential(self) -> Array:
        """Return the potentials that lead from the barycenter of each axis's marginals."""
        pairs = []
        for (lines,) in marginals(self.densities):
            quantiles = [Quantiles.of(line, 0, 1) for line in lines]
            mean = mean_quantiles(quantiles, self.weights).masses(len(lines[0]), len(lines[0]))
            pairs.append(np.stack([np.broadcast_to(mean, lines.shape), lines], 1))
        return self.admitted(2 * potential_between(pairs, 0.0, self.grid, self.densities))

    def pull_back(self, potential: Array) -> PullBack:
        fields = potential.swapaxes(0, 1), self.table.swapaxes(0, 1)
        masses, mobility, totals = carry_cells(self.shape, *fields, self.rates, (0.5,))
        scales = 1 / (to_host(totals) / self.grid.cells).clip(LEAST_TOTAL)
        residual = masses * beside(
            masses, 2 * scales.astype(np.float32).reshape(self._shares.shape)
        )
        residual -= self.mean(residual)
        misfit = self.mean(abs(residual)).mean().reshape(1, 1)
        return PullBack(masses, totals, mobility + self.mean(mobility), residual, misfit)

    def admitted(self, step: Array) -> Array:
        return (step - self.mean(step)).swapaxes(0, 1)
