"""Douglas-Rachford splitting between the kinetic energy and the continuity equation."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geonet.grid import Grid
from geonet_baselines.benamou_brenier.kernels import State, advance, proximal_imbalance
from geonet_baselines.benamou_brenier.poisson import Field, poisson_solver
from geonet_baselines.protocol import Masses, Solution, Solve
from geonet_baselines.same_grid import SameGridSolver, iterated, require_memory

SLOWEST = 1e-3
"""The least unit of speed, in cells. It keeps the scaling finite for equal inputs."""


@dataclass(frozen=True, kw_only=True)
class BenamouBrenier(SameGridSolver):
    """Finite differences on a staggered grid with ``time_steps`` intervals of time.

    The residual is the L1 gap, as a fraction of the mass, between the point that lowers the energy
    and the point that obeys continuity. Frames between two time nodes are interpolated linearly.
    The distance is the square root of twice the kinetic energy.
    """

    time_steps: int = 16
    tolerance: float = 1e-3
    max_iterations: int = 5000

    def prepare_inner(self, grid: Grid, times: tuple[float, ...], device: str) -> Solve:
        steps = self.time_steps
        require_memory(4 * (4 * grid.ndim + 12) * (steps + 1) * grid.cells, "The space-time grid")
        # Hat functions of time, (len(times), steps + 1).
        blend = np.maximum(
            1 - np.abs(np.subtract.outer(np.multiply(times, steps), range(steps + 1))), 0
        )
        axes = zip(np.indices(grid.shape), grid.shape, grid.spacing, strict=True)
        openings = np.array([(index.ravel() < n - 1) / h for index, n, h in axes], np.float32)
        strides = np.array([math.prod(grid.shape[axis + 1 :]) for axis in range(grid.ndim)])
        solve_in_space = poisson_solver(grid.shape, grid.spacing)

        def solve(source: Masses, target: Masses) -> Solution:
            ends = (grid.cells * np.array([source, target])).astype(np.float32).reshape(2, -1)
            speed = _typical_speed(solve_in_space(ends[0] - ends[1]), openings, strides)
            speed = max(speed, SLOWEST * min(grid.spacing))
            # With lengths in units of this speed, time and space weigh alike in the projection.
            spacing = (1 / steps, *(h / speed for h in grid.spacing))
            project = poisson_solver((steps, *grid.shape), spacing)
            state = _cross_fade(ends, steps, speed * openings, strides)
            state.pressure[:] = -project(proximal_imbalance(state))
            residual, count = math.inf, 0
            while residual > self.tolerance and count < self.max_iterations:
                residual = advance(state, project(proximal_imbalance(state)))
                count += 1
            frames = blend @ state.density
            frames = (frames / frames.sum(1, keepdims=True)).reshape(-1, *grid.shape)
            distance = speed * math.sqrt(2 * _kinetic_energy(state))
            return iterated(frames, count, residual, self.tolerance, distance)

        return solve


def _typical_speed(potential: Field, openings: Field, strides: NDArray[np.intp]) -> float:
    """Return the mean size of the cross-fade's flux, grad ``potential``: a bound on W1."""
    squares = np.zeros_like(potential)
    for opening, stride in zip(openings, strides, strict=True):
        squares[:-stride] += (opening[:-stride] * (potential[stride:] - potential[:-stride])) ** 2
    return float(np.sqrt(squares).mean())


def _cross_fade(ends: Field, steps: int, openings: Field, strides: NDArray[np.intp]) -> State:
    """Return the first iterate, between two densities ``(2, cells)`` of mean 1."""
    ndim, cells = openings.shape
    t = np.arange(steps + 1, dtype=np.float32)[:, None] / steps
    density = (1 - t) * ends[0] + t * ends[1]
    # The energy's curvature is 1 / density, so the step follows a typical particle's density.
    step = np.mean(ends**2) / 2
    return State(
        trial=density.copy(),
        density=density,
        shrink=density / (density + step),
        copies=np.zeros((steps, 2, ndim, 2, cells), np.float32),
        pressure=np.zeros((steps, cells)),
        openings=openings,
        strides=strides,
        step=step,
    )


def _kinetic_energy(state: State) -> float:
    """Return the mean of (shrink * copy)^2 / (8 density), in a form that allows empty cells."""
    weights = state.shrink / (state.density + state.step)
    squares = np.einsum("knafi,knafi->nki", state.copies, state.copies)
    return float(np.mean(weights[:-1] * squares[0] + weights[1:] * squares[1])) / 8
