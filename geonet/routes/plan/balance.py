"""Scaling a sparse matrix until it has given row and column sums, by damped Newton steps.

Row i sends its mass in proportion to ``weights[e] * exp(logs[j])``. The ``logs`` maximise the
concave dual, the sum of wanted[j] logs[j] less that of masses[i] log(row i's total).
"""

from functools import partial

import numpy as np

from geonet.arrays.compiling import compiled

FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING = 0.01, 1e-10, 1e3
SOLVED_SHARE, MOST_PRODUCTS = 0.2, 200
"""Conjugate gradients stop once they cut the residual to this share, or after so many products."""
PLAIN_STEPS = 2
"""Sinkhorn's steps come first: they settle each point with its neighbours."""
LONGEST_STEP = 50.0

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
def send(
    groups: Groups,
    masses: np.ndarray,
    scalings: np.ndarray,
    totals: np.ndarray,
    received: np.ndarray,
) -> None:
    """Set each row's total, and the mass that each column receives."""
    _there_and_back(groups, scalings, masses, totals, received, True)
    for j in range(len(received)):
        received[j] *= scalings[j]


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


class Balance:
    """The scalings of one sparse matrix, and what they give."""

    def __init__(
        self, edges: Groups, masses: np.ndarray, wanted: np.ndarray, scalings: np.ndarray
    ) -> None:
        self.edges, self.masses, self.wanted, self.scalings = edges, masses, wanted, scalings
        self.totals, self.received = np.ones(len(masses)), np.empty(len(wanted))
        send(edges, masses, scalings, self.totals, self.received)
        self.misfit = float(np.abs(self.received - wanted).sum())

    def value(self) -> float:
        return float(
            (self.wanted * np.log(self.scalings)).sum() - (self.masses * np.log(self.totals)).sum()
        )

    def scaled(self, factors: np.ndarray) -> "Balance":
        scalings = (self.scalings * factors).clip(1e-70, 1e70)
        return Balance(self.edges, self.masses, self.wanted, scalings)

    def after_plain_step(self) -> "Balance":
        return self.scaled(self.wanted / np.maximum(self.received, 1e-60 * self.wanted))

    def after_newton_step(self, damping: float, work: np.ndarray) -> "Balance":
        factors = self.masses / (self.totals * self.totals)
        _newton_step(self.edges, factors, self.wanted, self.scalings, self.received, damping, work)
        return self.scaled(np.exp(work[0].clip(-LONGEST_STEP, LONGEST_STEP))).after_plain_step()


def balanced(state: Balance, goal: float, most_steps: int) -> tuple[Balance, int]:
    """Return a state whose misfit meets ``goal`` if that can be done, and the steps taken."""
    for steps in range(PLAIN_STEPS):
        if state.misfit <= goal:
            return state, steps
        state = state.after_plain_step()
    damping, value, steps = FIRST_DAMPING, state.value(), PLAIN_STEPS
    work = np.empty((7, len(state.wanted)))
    while state.misfit > goal and damping < MOST_DAMPING and steps < most_steps:
        trial, steps = state.after_newton_step(damping, work), steps + 1
        if (reached := trial.value()) > value:
            state, value, damping = trial, reached, max(damping / 4, LEAST_DAMPING)
        else:
            damping *= 8
    return state, steps
