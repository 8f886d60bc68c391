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
    total,
    where,
)
from geonet.arrays.fourier import filtered
from geonet.arrays.kernels import kernel
from geonet.arrays.kinds import Array, detached, joined, zeros
from geonet.grid import Grid
from geonet.grids.differences import beside_face, convergence, face_gradient
from geonet.grids.poisson import inverse_eigenvalues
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
    def blank(cls, like: Array, ndim: int) -> Memory:
        field = zeros(like, like.shape)
        return cls(field, zeros(like, (len(like), ndim, *like.shape[2:])), field)


class Stage:
    """``weights`` are arrays of either kind, with the names and shapes of `weight_shapes`.

    If they are ``fixed``, the filters' gains on each grid are kept.
    """

    def __init__(self, weights: Mapping[str, Any], fixed: bool) -> None:
        self._gains = _kept_gains if fixed else _gains
        self.width = len(weights["bias"])
        self.filters = weights["filters"]
        hidden = [weights["bias"][:, None], weights["context"].T, weights["local"][0]]
        self.hidden = joined(hidden, 1).reshape(1, -1)
        self.gates = joined([weights["gate_bias"], weights["gates"][0]], 1).reshape(1, -1)

    def change(self, ends: Ends, pulled: PullBack, before: Memory) -> tuple[Array, Memory]:
        """Return what to add to the potential that gave ``pulled``."""
        grid, shape, scales = ends.grid, ends.shape, _scales(ends.grid.shape, ends.grid.spacing)
        inner, outer = self._gains(self, grid.shape, grid.spacing)
        pressure = filtered(pulled.residual, inner)
        overlaps = _overlaps(shape, *map(detached, (pressure, before.pressure, before.source)))
        flux = _gated_flux(
            shape, pressure, pulled.mobility, before.pressure, before.flux,
            detached(pulled.misfit_sums), overlaps, ends.rates, scales,
            self.hidden, self.gates, self.width,
        )  # fmt: skip
        source = _convergence(shape, flux, ends.rates)
        return filtered(source, outer), Memory(pressure, flux, source)


@cached
def _scales(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """Return the least square of a push on this box, and the logarithm of a typical one."""
    side = max(Grid(shape, spacing).lengths)
    return np.array([[(1e-5 * side) ** 2, 2 * math.log(3e-3 * side)]], np.float32)


def _gains(stage: Stage, shape: tuple[int, ...], spacing: tuple[float, ...]) -> list[Array]:
    """Return both filters: a mixture of smooth low-pass filters, over the eigenvalue."""
    gains = _mixed((2, *shape), stage.filters, _filter_basis(shape, spacing))
    return [gains[:1], gains[1:]]


_kept_gains = cached(_gains)


@cached
def _filter_basis(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    inverse, side = inverse_eigenvalues(shape, spacing), max(Grid(shape, spacing).lengths)
    bends = [band / side**2 for band in BANDS] + [2 / min(spacing) ** 2]
    low_passes = [inverse * bend / (1 + inverse * bend) for bend in bends]
    return np.concatenate([np.ones_like(inverse), *low_passes], 1) * inverse


@kernel
def _mixed(cell: Vector, weights: Numbers, basis: Field) -> Vector:
    return [total(weights[k] * basis(k) for k in range(len(BANDS) + 2))]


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
