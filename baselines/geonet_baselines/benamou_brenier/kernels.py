"""The two halves of a Douglas-Rachford step, as compiled loops.

Space is flattened to ``cells``, and the neighbour of cell i along an axis is i + stride. Densities
lie at cell centres at the ``steps + 1`` time nodes, and momenta on faces between two nodes. So a
momentum touches four densities, and it is stored as the mean of four copies, one owned by each.
The energy, the sum of copy^2 / (8 density), then separates by cell, and its least value over the
copies is m^2 / (2 * mean of the four densities).

The iterate is z = (``trial``, ``copies``). The energy's proximal point at z is
x = (``density``, ``shrink * copies``).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geonet.arrays import compiling
from geonet_baselines.benamou_brenier.poisson import Field

# Plain literals would promote the loops to float64, and halve their width.
ZERO, ONE, TWO, QUARTER, EIGHTH = map(np.float32, (0, 1, 2, 1 / 4, 1 / 8))

RELAXATION = np.float32(1.8)

compiled = partial(compiling.compiled, fastmath=True)


class State(NamedTuple):
    trial: Field
    """``(steps + 1, cells)``, as are ``density`` and ``shrink``. The end nodes stay fixed."""
    density: Field
    shrink: Field
    copies: Field
    """``(steps, 2, ndim, 2, cells)``: interval, first or last node, axis, upper or lower face."""
    pressure: NDArray[np.float64]
    """``(steps, cells)``: the multiplier of continuity. Its slopes are small beside its size."""
    openings: Field
    """``(ndim, cells)``: 1 / spacing at each cell's upper face, or 0 where that is a wall."""
    strides: NDArray[np.intp]
    step: np.float32
    """The weight of the energy in the proximal problem."""


@compiled
def proximal_imbalance(state: State) -> Field:
    """Update x, and return its d rho / dt + div m, ``(steps, cells)``."""
    trial, density, shrink, copies, _, openings, strides, step = state
    steps, _, ndim, _, cells = copies.shape
    imbalance, scratch = np.empty((steps, cells), np.float32), np.empty(cells, np.float32)
    rate = np.float32(steps)
    for k in range(steps):
        if k + 1 < steps:
            _sum_squares(copies[k, 1], copies[k + 1, 0], scratch)
            _proximal_density(trial[k + 1], scratch, step, density[k + 1], shrink[k + 1])
        out, before, after = imbalance[k], density[k], density[k + 1]
        for i in range(cells):
            out[i] = rate * (after[i] - before[i])
        for axis in range(ndim):
            # Slices, not offsets: an index that might be negative stops vectorisation.
            s, opening = strides[axis], openings[axis]
            a, b = copies[k, 0, axis, 0], copies[k, 0, axis, 1, s:]
            c, d = copies[k, 1, axis, 0], copies[k, 1, axis, 1, s:]
            sa, sb, sc, sd = shrink[k], shrink[k, s:], shrink[k + 1], shrink[k + 1, s:]
            for i in range(cells - s):
                momentum = QUARTER * (sa[i] * a[i] + sb[i] * b[i] + sc[i] * c[i] + sd[i] * d[i])
                scratch[i] = opening[i] * momentum
                out[i] += scratch[i]
            receiver = out[s:]
            for i in range(cells - s):
                receiver[i] -= scratch[i]
    return imbalance


@compiled
def advance(state: State, correction: Field) -> float:
    """Move z by y - x, over-relaxed, where y is the projection of 2 x - z on continuity.

    ``correction`` solves Poisson's equation for the imbalance of x. Return the mean size of y - x,
    which is zero only at the optimum.
    """
    trial, density, shrink, copies, pressure, openings, strides, _ = state
    steps, _, ndim, _, cells = copies.shape
    rate, total = float(steps), 0.0
    now, before, slope = np.empty(cells), np.empty(cells), np.empty(cells, np.float32)
    for k in range(steps):
        now, before = before, now
        p, q = pressure[k], correction[k]
        for i in range(cells):
            now[i] = p[i] + TWO * q[i]
            p[i] += RELAXATION * q[i]
        if k > 0:
            z, rho, moved = trial[k], density[k], ZERO
            for i in range(cells):
                change = rho[i] - z[i] + np.float32(rate * (now[i] - before[i]))
                z[i] += RELAXATION * change
                moved += abs(change)
            total += float(moved)
        for axis in range(ndim):
            s, opening = strides[axis], openings[axis]
            beyond = now[s:]
            for i in range(cells - s):
                slope[i] = opening[i] * np.float32(beyond[i] - now[i])
            for node in range(2):
                faces, factor = copies[k, node, axis], shrink[k + node]
                total += float(QUARTER * _advance_faces(faces[0, : cells - s], factor, slope))
                total += float(QUARTER * _advance_faces(faces[1, s:], factor[s:], slope))
    return total / (steps * cells)


@compiled
def _advance_faces(copies: Field, shrink: Field, slope: Field) -> np.float32:
    moved = ZERO
    for i in range(len(copies)):
        change = (shrink[i] - ONE) * copies[i] + slope[i]
        copies[i] += RELAXATION * change
        moved += abs(change)
    return moved


@compiled
def _sum_squares(before: Field, after: Field, out: Field) -> None:
    for i in range(len(out)):
        out[i] = ZERO
    for axis in range(len(before)):
        a, b, c, d = before[axis, 0], before[axis, 1], after[axis, 0], after[axis, 1]
        for i in range(len(out)):
            out[i] += a[i] * a[i] + b[i] * b[i] + c[i] * c[i] + d[i] * d[i]


@compiled
def _proximal_density(
    trial: Field, squares: Field, step: np.float32, density: Field, shrink: Field
) -> None:
    """Solve rho - trial = step * squares / (8 (rho + step)^2) for rho >= 0.

    Two Newton steps from the last answer stand in for the cubic's formula. The equation is concave
    and increasing in rho, so they cannot diverge.
    """
    for i in range(len(density)):
        rho, load = density[i], EIGHTH * step * squares[i]
        for _ in range(2):
            y = rho + step
            rho -= y * (((rho - trial[i]) * y * y - load) / (y * y * y + TWO * load))
            rho = rho if rho > ZERO else ZERO
        density[i] = rho
        shrink[i] = rho / (rho + step)
