"""The distance that a midpoint potential gives, and how far that can be trusted."""

import math

import numpy as np

from geonet.arrays.formulas import Field, Numbers, Sums, Vector, dot, maximum, total
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, to_host
from geonet.grids.differences import face_gradient, gradient_and_hessian
from geonet.grids.poisson import solve_poisson
from geonet.routes.midpoint.cropping import Crop
from geonet.routes.midpoint.ends import Ends, PullBack, normalised


def distance_and_doubt(
    ends: Ends, crop: Crop, potential: Array, pulled: PullBack
) -> tuple[list[float], list[float]]:
    """Return each pair's W2, and a length by which it or the mean velocity may be out.

    W2 comes from the dual value, which errs by the square of the residual. An L1 misfit cannot
    vouch for it, since a faint speck may have far to go. So the doubt estimates what it would cost
    to move the unmatched mass, and compares the mean velocity with the move of the centre of mass.
    """
    grid, ndim = ends.grid, len(ends.grid.shape)
    pressure = solve_poisson(pulled.residual, grid)
    reach = np.array([[2 / math.hypot(*grid.lengths)]], np.float32)
    arguments = (pulled.masses, pulled.totals, pressure, ends.densities, ends.rates, reach)
    means = to_host(_energy(ends.shape, potential, *arguments)) / grid.cells
    distances, doubts = [], []
    for row, travel in zip(means.tolist(), (crop.travel * grid.spacing).tolist(), strict=True):
        (kinetic, work, level, excess, unmatched), vectors = row[:5], row[5:]
        momentum, drift = vectors[:ndim], vectors[ndim:]
        # The move of the centre of mass is a lower bound, however poor the potential is.
        spread = max(0.0, kinetic + 2 * (work - level * excess) - math.hypot(*drift) ** 2)
        square = spread + math.hypot(*map(float.__add__, drift, travel, strict=True)) ** 2
        distances.append(math.sqrt(square))
        doubts.append(
            max(math.sqrt(square + unmatched) - distances[-1], math.dist(momentum, drift))
        )
    return distances, doubts


@kernel
def _energy(
    cell: Vector,
    potential: Field,
    masses: Field,
    totals: Numbers,
    pressure: Field,
    densities: Field,
    rates: Numbers,
    reach: Numbers,
) -> Sums:
    ndim, (source, target) = len(cell), normalised(masses, totals)
    velocity, _ = gradient_and_hessian(potential, rates, ndim)
    momentum, residual = [v * (source + target) * 0.5 for v in velocity], target - source
    change = densities(1) - densities(0)
    drift = [change * (cell[k] - 0.5 * densities.sizes[k]) / rates[k] for k in range(ndim)]
    # A flux f costs f^2 / density, or |f| x the box's size across empty cells.
    fluxes = [abs(face_gradient(pressure, rates, ndim, k)) for k in range(ndim)]
    density = maximum(source + target, 1e-12)
    unmatched = 2 * total(f * f / (density + f * reach[0]) for f in fluxes)
    dual = [dot(momentum, velocity), potential() * residual, potential(), residual]
    return Sums([*dual, unmatched, *momentum, *drift])
