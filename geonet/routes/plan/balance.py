"""Scaling a sparse matrix until it has given row and column sums, by damped Newton steps.

Row i sends its mass in proportion to ``weights[e] * exp(logs[j])``. The ``logs`` maximise the
concave dual, the sum of wanted[j] logs[j] less that of masses[i] log(row i's total).
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.routes.plan.edges import GROUP

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 0.01, 1e-10, 1e3
SOLVED_SHARE, MOST_PRODUCTS = 0.2, 200
"""Conjugate gradients stop once they cut the residual to this share, or after so many products."""
PLAIN_STEPS = 2
"""Sinkhorn's steps come first: they settle each point with its neighbours."""
LONGEST_STEP, MOST_SCALING = 50.0, 1e70

Groups = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""Each group's first row and first candidate, and each candidate's column and weights."""

_loop = partial(compiled, fastmath={"contract", "reassoc"}, _nrt=False)


@partial(_loop, forceinline=True)
def _there_and_back(
    groups: Groups,
    values: np.ndarray,
    factors: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
    invert: bool,
) -> None:
    """Set ``totals`` to W ``values``, and ``out`` to W^T of ``factors`` over or times them.

    ``factors`` and ``totals`` have GROUP - 1 spare entries, so that every group can be read whole.
    """
    firsts, offsets, partners, weights = groups
    for j in range(len(out)):
        out[j] = 0.0
    for group in range(len(firsts) - 1):
        a = b = c = d = 0.0
        for e in range(offsets[group], offsets[group + 1]):
            value = values[partners[e]]
            a, b = a + weights[e, 0] * value, b + weights[e, 1] * value
            c, d = c + weights[e, 2] * value, d + weights[e, 3] * value
        i, count = np.int64(firsts[group]), firsts[group + 1] - firsts[group]
        if invert:
            totals[i], totals[i + 1], totals[i + 2], totals[i + 3] = a, b, c, d
            a, b, c, d = 1 / a, 1 / b, 1 / c, 1 / d
        a, b = a * factors[i], b * factors[i + 1] * (count > 1)
        c, d = c * factors[i + 2] * (count > 2), d * factors[i + 3] * (count > 3)
        for e in range(offsets[group], offsets[group + 1]):
            out[partners[e]] += (
                weights[e, 0] * a + weights[e, 1] * b + weights[e, 2] * c + weights[e, 3] * d
            )


@_loop
def _newton_step(
    groups: Groups,
    factors: np.ndarray,
    wanted: np.ndarray,
    scalings: np.ndarray,
    received: np.ndarray,
    damping: float,
    work: np.ndarray,
) -> None:
    """Leave the step in ``work[0]``. ``factors`` are the rows' masses over their squared totals."""
    step, residual, direction, image, scaled, diagonal, inertia = (
        work[0],
        work[1],
        work[2],
        work[3],
        work[4],
        work[5],
        work[6],
    )
    (firsts, offsets, partners, weights), columns, size, products = groups, len(wanted), 0.0, 0
    for j in range(columns):
        # Damped by their own mass alone, the lightest points would take wild steps.
        inertia[j], image[j] = received[j] + damping * max(wanted[j], 1 / columns), 0.0
    for group in range(len(firsts) - 1):
        for i in range(firsts[group], firsts[group + 1]):
            for e in range(offsets[group], offsets[group + 1]):
                image[partners[e]] += (
                    factors[i] * (weights[e, i - firsts[group]] * scalings[partners[e]]) ** 2
                )
    for j in range(columns):
        step[j], residual[j] = 0.0, wanted[j] - received[j]
        diagonal[j] = 1 / (inertia[j] - 0.999 * image[j])
        direction[j] = residual[j] * diagonal[j]
        size += residual[j] * direction[j]
    goal = SOLVED_SHARE**2 * size
    while size > goal and products < MOST_PRODUCTS:
        for j in range(columns):
            scaled[j] = scalings[j] * direction[j]
        _there_and_back(groups, scaled, factors, factors, image, False)
        curvature = new_size = 0.0
        for j in range(columns):
            image[j] = inertia[j] * direction[j] - scalings[j] * image[j]
            curvature += image[j] * direction[j]
        if not curvature > 0:
            break
        length = size / curvature
        for j in range(columns):
            step[j] += length * direction[j]
            residual[j] -= length * image[j]
            new_size += residual[j] * residual[j] * diagonal[j]
        for j in range(columns):
            direction[j] = residual[j] * diagonal[j] + new_size / size * direction[j]
        size, products = new_size, products + 1


class Balance(NamedTuple):
    """The scalings of one sparse matrix, and what they give."""

    scalings: np.ndarray
    totals: np.ndarray
    received: np.ndarray


@_loop
def _measure(groups: Groups, masses: np.ndarray, wanted: np.ndarray, state: Balance) -> float:
    """Bring the ``state``'s totals and what it receives up to date, and return its misfit."""
    scalings, totals, received = state
    _there_and_back(groups, scalings, masses, totals, received, True)
    misfit = 0.0
    for j in range(len(received)):
        received[j] *= scalings[j]
        misfit += abs(received[j] - wanted[j])
    return misfit


@_loop
def _take_plain_step(
    groups: Groups, masses: np.ndarray, wanted: np.ndarray, state: Balance
) -> float:
    scalings, received = state.scalings, state.received
    for j in range(len(wanted)):
        scaled = scalings[j] * wanted[j] / max(received[j], 1e-60 * wanted[j])
        scalings[j] = min(max(scaled, 1 / MOST_SCALING), MOST_SCALING)
    return _measure(groups, masses, wanted, state)


@_loop
def _dual_value(masses: np.ndarray, wanted: np.ndarray, state: Balance) -> float:
    value = 0.0
    for j in range(len(wanted)):
        value += wanted[j] * math.log(state.scalings[j])
    for i in range(len(masses) - (GROUP - 1)):
        value -= masses[i] * math.log(state.totals[i])
    return value


@compiled
def balanced(
    groups: Groups, masses: np.ndarray, wanted: np.ndarray, goal: float, most_steps: int
) -> tuple[Balance, float, float, int]:
    """Return a state that meets ``goal`` if it can, its misfit, the first one and the steps.

    The scalings begin as the roots of ``wanted``. ``masses`` has GROUP - 1 zeros at its end.
    """
    rows, columns = len(masses), len(wanted)
    of_rows, work = np.empty((3, rows)), np.empty((11, columns))
    state, trial = Balance(work[7], of_rows[0], work[8]), Balance(work[9], of_rows[1], work[10])
    for j in range(columns):
        state.scalings[j] = math.sqrt(wanted[j])
    misfit = first = _measure(groups, masses, wanted, state)
    steps, damping, value = 0, FIRST_DAMPING, 0.0
    while misfit > goal and damping < MOST_DAMPING and steps < most_steps:
        steps += 1
        if steps <= PLAIN_STEPS:
            misfit = _take_plain_step(groups, masses, wanted, state)
            continue
        if steps == PLAIN_STEPS + 1:
            value = _dual_value(masses, wanted, state)
        for i in range(rows):
            of_rows[2, i] = masses[i] / state.totals[i] ** 2 if masses[i] > 0 else 0.0
        _newton_step(groups, of_rows[2], wanted, state.scalings, state.received, damping, work)
        for j in range(columns):
            scaled = state.scalings[j] * math.exp(min(max(work[0, j], -LONGEST_STEP), LONGEST_STEP))
            trial.scalings[j] = min(max(scaled, 1 / MOST_SCALING), MOST_SCALING)
        _measure(groups, masses, wanted, trial)
        tried = _take_plain_step(groups, masses, wanted, trial)
        reached = _dual_value(masses, wanted, trial)
        if reached > value:
            state, trial, misfit, value = trial, state, tried, reached
            damping = max(damping / 4, LEAST_DAMPING)
        else:
            damping *= 8
    return state, misfit, first, steps
