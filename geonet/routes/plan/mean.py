"""The barycenter of rough inputs, as the fixed point of their plans.

A guess lies on a lattice. Each step moves its points to the weighted mean of where their plans to
the inputs take them, less where the guess's plan to itself does, which cancels the plans' blur.
"""

import math

import numpy as np

from geonet.arrays.compiling import compiled
from geonet.arrays.threads import free_cores, spread
from geonet.grid import Grid
from geonet.grids.deposit import deposit
from geonet.grids.sharpening import Sharpen, resample
from geonet.grids.support import Support, supports
from geonet.memory import require_memory
from geonet.routes.flow import Shape
from geonet.routes.plan.clouds import Pyramid, cloud_at, from_level, pyramid_of
from geonet.routes.plan.cutting import BYTES_PER_POINT, cuts_within, epsilon_for, pyramid
from geonet.routes.plan.drawing import drawn_shape
from geonet.routes.plan.levels import solve_compiled
from geonet.routes.plan.sub_cells import occupied

BLUR = 1.0
"""The root of epsilon, in the lattice's cells."""
MISFIT_PER_GOAL = 0.5
"""The plans' misfit as a share of the goal. With a larger one the guess never settles."""
ERROR_PER_GAIN = 0.35
"""The error that is left, as a share of what the last lattice changed."""
SETTLED = 0.02
"""Steps that miss their goal have failed if the last one changed more than this."""
FIRST_CELLS = 6
"""The first lattice has at most so many cells along any axis. So wide a blur keeps the
guess out of most of the poorer fixed points."""
COARSE_STEPS, MOST_STEPS = 3, 60
FEW_POINTS, COARSE_GOAL = 200, 0.02
"""A coarse guess with no more points than this is cheap, and steps until it settles."""
LEAST_POINT = 1e-4
"""Points with less than this share of the mean one's mass are dropped from the guess."""
INPUTS_AT_ONCE = 32
KEPT_BYTES_PER_POINT = 80


class PlanMean:
    """The barycenter of ``(inputs, *grid.shape)``. Steps end once one changes it by ``goal``.

    ``budgets`` are those of `cuts_within`. Inputs that are ``alike`` need no coarse lattices.
    """

    route = "entropic"

    def __init__(
        self,
        masses: np.ndarray,
        weights: np.ndarray,
        grid: Grid,
        sharpen: Sharpen | None,
        budgets: tuple[int, int],
        goal: float,
        alike: bool,
    ) -> None:
        self.grid, self._weights, self._sharpen, self._goal = grid, weights, sharpen, goal
        self._inputs, self.points = _cut(masses, grid, sharpen, budgets)
        self._change = math.inf
        lattices = self._lattices(alike)
        self._fine = self._centred_mixture(lattices[-1], len(lattices) - 1)
        for level in reversed(range(len(lattices))):
            if level + 1 < len(lattices):
                self._fine = _on_finer(self._fine, lattices[level + 1], lattices[level])
            before, self._fine = self._fine, self._stepped(self._fine, lattices[level], level)
        self.settled = self._change <= SETTLED
        self.residual = ERROR_PER_GAIN * self._difference(before, self._fine) + self._change

    def _lattices(self, alike: bool) -> list[Grid]:
        """Return one for each level of the pyramids. A coarse one may reach past the far walls."""
        widths = max(self._inputs, key=lambda own: len(own.widths)).widths[:, : self.grid.ndim]
        lattices = []
        for sides in widths:
            shape = np.ceil(self.grid.lengths / sides - 1e-6).astype(int)
            lattices.append(Grid(tuple(shape.tolist()), tuple(sides.tolist())))
            if alike or shape.max() <= FIRST_CELLS:
                break
        return lattices

    def _centred_mixture(self, lattice: Grid, level: int) -> np.ndarray:
        """Return the inputs' weighted mean, after each is moved to the common centre of mass."""
        centres = np.array([own.points[-1] for own in self._inputs])
        clouds = [cloud_at(own, level) for own in self._inputs]
        points = [
            x.points + shift
            for x, shift in zip(clouds, self._weights @ centres - centres, strict=True)
        ]
        masses = [x.masses * weight for x, weight in zip(clouds, self._weights, strict=True)]
        return self._laid(np.concatenate(points), np.concatenate(masses), lattice)

    def _laid(self, points: np.ndarray, masses: np.ndarray, lattice: Grid) -> np.ndarray:
        """``points`` are in the inputs' coordinates, where the first cell's middle is 0."""
        from_wall = points[:, : lattice.ndim] + np.divide(self.grid.spacing, 2)
        places = from_wall / lattice.spacing - 0.5
        field = np.zeros((1, lattice.cells))
        deposit(field, np.array(lattice.shape), np.ascontiguousarray(places.T), masses[None])
        field[field < LEAST_POINT / np.count_nonzero(field)] = 0
        return field.reshape(lattice.shape) / field.sum()

    def _stepped(self, guess: np.ndarray, lattice: Grid, level: int) -> np.ndarray:
        inputs = [from_level(own, level) for own in self._inputs]
        for step in range(1, MOST_STEPS + 1):
            before, guess = guess, self._moved(guess, lattice, inputs)
            self._change = self._difference(before, guess)
            hurried = level and step >= COARSE_STEPS and np.count_nonzero(guess) > FEW_POINTS
            if hurried or self._change <= (COARSE_GOAL if level else self._goal):
                break
        return guess

    def _moved(self, guess: np.ndarray, lattice: Grid, inputs: list[Pyramid]) -> np.ndarray:
        # Thin inputs that cross can have a barycenter with far more points than any of them.
        require_memory(
            "A barycenter", free_cores() * BYTES_PER_POINT * int(np.count_nonzero(guess))
        )
        ones = (1,) * lattice.ndim
        own = pyramid_of(
            occupied(guess, guess), Support(guess, (0,) * lattice.ndim), ones, lattice.spacing
        )
        cloud, epsilon = cloud_at(own, 0), epsilon_for(BLUR, lattice, ones, ones)

        def pull(job: tuple[Pyramid, float]) -> np.ndarray:
            plan = solve_compiled(own, job[0], epsilon, MISFIT_PER_GOAL * self._goal)
            return job[1] * _mean_partners(
                plan.starts, plan.partners, plan.flows, plan.columns.points
            )

        jobs, points = [(own, -1.0), *zip(inputs, self._weights, strict=True)], cloud.points.copy()
        for first in range(0, len(jobs), INPUTS_AT_ONCE):
            points += sum(spread(pull, jobs[first : first + INPUTS_AT_ONCE]))
        return self._laid(points, cloud.masses, lattice)

    def _difference(self, first: np.ndarray, second: np.ndarray) -> float:
        """Return the L1 distance between two guesses, in cells no finer than the inputs'."""
        shape = tuple(map(min, first.shape, self.grid.shape, strict=True))
        return float(np.abs(resample(first, shape, None) - resample(second, shape, None)).sum())

    def density(self, shape: Shape) -> np.ndarray:
        drawn = drawn_shape(self.grid, self.grid.with_shape(self._fine.shape).spacing, shape)
        density = resample(resample(self._fine, drawn, None), shape, self._sharpen)
        return density / density.sum()


def _cut(
    masses: np.ndarray, grid: Grid, sharpen: Sharpen | None, budgets: tuple[int, int]
) -> tuple[list[Pyramid], int]:
    """Return the inputs' pyramids, all cut alike, and the most sub-cells that one has."""
    counts = np.count_nonzero(masses.reshape(len(masses), -1), 1)
    largest = Support(masses[counts.argmax()], (0,) * grid.ndim)
    cuts = cuts_within(largest, grid.spacing, *budgets)
    needed = BYTES_PER_POINT * counts.max() + KEPT_BYTES_PER_POINT * counts.sum()
    require_memory(f"{len(masses)} rough inputs of shape {grid.shape}", needed * math.prod(cuts))
    pyramids = spread(lambda x: pyramid(supports(x[None], sharpen)[0], cuts, grid), list(masses))
    return pyramids, int(counts.max()) * math.prod(cuts)


def _on_finer(guess: np.ndarray, coarse: Grid, lattice: Grid) -> np.ndarray:
    growth = np.rint(np.divide(coarse.spacing, lattice.spacing)).astype(int)
    guess = resample(guess, tuple((growth * coarse.shape).tolist()), None)
    guess = guess[*map(slice, lattice.shape)]
    return guess / guess.sum()


@compiled
def _mean_partners(
    starts: np.ndarray, partners: np.ndarray, flows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Return the centre of mass of what each row sends."""
    means = np.zeros((len(starts) - 1, columns.shape[1]))
    for i in range(len(means)):
        sent = 1e-300
        for e in range(starts[i], starts[i + 1]):
            sent += flows[e]
            for k in range(columns.shape[1]):
                means[i, k] += flows[e] * columns[partners[e], k]
        for k in range(columns.shape[1]):
            means[i, k] /= sent
    return means
