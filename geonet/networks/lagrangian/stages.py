"""One stage: two learned spectral filters, around a pointwise network that gates the flux."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from geonet.arrays.caches import cached
from geonet.arrays.formulas import (
    Field,
    Numbers,
    Sums,
    Value,
    Vector,
    constant,
    log,
    perceptron,
    sigmoid,
    single,
    where,
)
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, detached, joined, zeros
from geonet.grid import Grid
from geonet.grids.differences import beside_face, convergence, face_gradient
from geonet.grids.poisson import filtered, inverse_eigenvalue
from geonet.routes.midpoint.ends import Ends, PullBack
from geonet.routes.midpoint.steps import face_mobility

BANDS = (15.0, 60.0, 250.0, 1000.0)
"""Eigenvalues of minus the Laplacian on the unit box, at which the learned filters may bend."""
LOCAL_FEATURES, GLOBAL_FEATURES, GATES = 3, 2, 3


def weight_shapes(width: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of a stage's weights, under its name in a checkpoint."""
    return {
        "filters": (2, len(BANDS) + 2),
        "local": (1, width, LOCAL_FEATURES),
        "context": (GLOBAL_FEATURES, width),
        "bias": (width,),
        "gates": (1, GATES, width),
        "gate_bias": (GATES, 1),
    }


@dataclass(frozen=True, slots=True)
class Memory:
    """What a stage leaves for the next."""

    pressure: Array
    flux: Array
    source: Array
    """The flux's convergence."""

    @classmethod
    def blank(cls, like: Array, ndim: int) -> "Memory":
        field = zeros(like, like.shape)
        return cls(field, zeros(like, (len(like), ndim, *like.shape[2:])), field)


class Stage:
    """``weights`` are arrays of either kind, with the names and shapes of `weight_shapes`."""

    def __init__(self, weights: Mapping[str, Any]) -> None:
        self.width = len(weights["bias"])
        self.inner, self.outer = weights["filters"][:1], weights["filters"][1:]
        hidden = [weights["bias"][:, None], weights["context"].T, weights["local"][0]]
        self.hidden = joined(hidden, 1).reshape(1, -1)
        self.gates = joined([weights["gate_bias"], weights["gates"][0]], 1).reshape(1, -1)

    def change(self, ends: Ends, pulled: PullBack, before: Memory) -> tuple[Array, Memory]:
        """Return what to add to the potential that gave ``pulled``."""
        grid, shape, scales = ends.grid, ends.shape, _scales(ends.grid.shape, ends.grid.spacing)
        pressure = filtered(pulled.residual, grid, _learned_filter, self.inner, scales)
        overlaps = _overlaps(shape, *map(detached, (pressure, before.pressure, before.source)))
        flux = _gated_flux(
            shape, pressure, pulled.mobility, before.pressure, before.flux,
            detached(pulled.misfit_sums), overlaps, ends.rates, scales,
            self.hidden, self.gates, self.width,
        )  # fmt: skip
        source = _convergence(shape, flux, ends.rates)
        change = filtered(source, grid, _learned_filter, self.outer, scales)
        return change, Memory(pressure, flux, source)


@cached
def _scales(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """Return two measures of a push on this box, and then the eigenvalue at each filter's bend."""
    side = max(Grid(shape, spacing).lengths)
    bends = [band / side**2 for band in BANDS] + [2 / min(spacing) ** 2]
    return np.array([[(1e-5 * side) ** 2, 2 * math.log(3e-3 * side), *bends]], np.float32)


@kernel
def _learned_filter(
    cell: Vector, modes: Field, weights: Numbers, scales: Numbers, *lines: Field
) -> Vector:
    """Divide by the eigenvalue, and multiply by a mixture of smooth low-pass filters."""
    inverse, gain = inverse_eigenvalue(lines), weights[0]
    for band in range(1, len(BANDS) + 2):
        ratio = inverse * scales[1 + band]
        gain = gain + weights[band] * (ratio / (1 + ratio))
    return [modes() * (gain * inverse)]


@kernel
def _overlaps(cell: Vector, pressure: Field, last_pressure: Field, last_source: Field) -> Sums:
    """Return the work of this push and of the last one along the last flux, summed by parts."""
    return Sums([pressure() * last_source(), last_pressure() * last_source()])


@kernel
def _gated_flux(
    cell: Vector,
    pressure: Field,
    mobility: Field,
    last_pressure: Field,
    last_flux: Field,
    misfit: Numbers,
    overlaps: Numbers,
    rates: Numbers,
    scales: Numbers,
    hidden: Numbers,
    gates: Numbers,
    width: int,
) -> Vector:
    """Return the flux through each upper face. No feature depends on the direction.

    Of the pair, the network sees the misfit and the share of the last push that is left. At a face
    it sees the mobility, the push's size, and its agreement with the last push.
    """
    ndim, fluxes = len(cell), []
    left = single(overlaps[0] / (overlaps[1] + 1e-20))
    context = [0.6 * (log(single(misfit[0]) + 1e-4) + 3), 4 * sigmoid(2 * left) - 2]
    for axis in range(ndim):
        push, ease = face_gradient(pressure, rates, ndim, axis), face_mobility(mobility, ndim, axis)
        now, before = constant(push), constant(face_gradient(last_pressure, rates, ndim, axis))
        power = now * now + scales[0]
        features = [
            0.6 * log(constant(ease) + 0.04),
            0.2 * (log(power) - scales[1]),
            3 * now * before / (power + before * before),
        ]
        outputs = perceptron([hidden, gates], [width, GATES], context + features)
        gain, floor, momentum = map(sigmoid, outputs)
        fresh = 6 * gain * push / (ease + 16 * floor * floor + 0.02)
        fluxes.append(momentum * last_flux(axis) + fresh)
    return fluxes


@kernel
def _convergence(cell: Vector, flux: Field, rates: Numbers) -> Vector:
    def through(axis: int, upper: bool) -> Value:
        below, own = beside_face(flux, axis, len(cell), axis, False)
        return own if upper else where(cell[axis] > 0, below, 0.0)

    return [convergence(through, rates, len(cell))]
