"""The stack of stages, on arrays of either kind. It needs no torch."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from geonet.arrays.kinds import Array, as_double, as_single, zeros
from geonet.grids.levels import coarsened, prolong
from geonet.networks.lagrangian.stages import Memory, Stage, weight_shapes
from geonet.routes.flow import Attempt
from geonet.routes.midpoint.ends import Ends, PullBack
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.problem import Problem
from geonet.routes.midpoint.steps import Best, Progress

LARGEST_GRID = 2**16
"""Larger inputs reach the network pooled to this many cells; frames still use every cell."""


@dataclass(frozen=True)
class LagrangianConfig:
    ndim: int
    stages: int = 8
    width: int = 16


class LagrangianNetwork:
    """``weights`` are named as in a checkpoint. NumPy's serve inputs of either kind.

    They are ``fixed`` unless they are being trained.
    """

    def __init__(self, config: LagrangianConfig, weights: Mapping[str, Any], fixed: bool) -> None:
        shapes = weight_shapes(config.width)
        if len(weights) != config.stages * len(shapes):
            raise ValueError(f"it has {len(weights)} arrays for {config.stages} stages")
        self.config, self.stages = config, []
        for index in range(config.stages):
            own = {name: as_single(weights[f"stages.{index}.{name}"]) for name in shapes}
            if {name: tuple(array.shape) for name, array in own.items()} != shapes:
                raise ValueError(f"stage {index} is not of width {config.width}")
            self.stages.append(Stage(own, fixed))

    def unroll(
        self, ends: Ends, potential: Array, pulled: PullBack
    ) -> Iterator[tuple[Array, PullBack]]:
        """Yield the first ``potential`` and then each stage's, each with its pull-back."""
        yield potential, pulled
        memory = Memory.blank(pulled.residual, len(ends.grid.shape))
        for stage in self.stages:
            change, memory = stage.change(ends, pulled, memory)
            potential = potential + change
            pulled = ends.pull_back(potential)
            yield potential, pulled

    def start(self, ends: Ends, first: Progress, goals: list[float]) -> Progress:
        """Return each pair's potential from the first stage that meets its goal for the misfit.

        A pair that never does gets its best one. Each stage that a pair needed counts as a step.
        """
        best, short, steps = Best(goals), list(range(len(goals))), list(first.steps)
        stages = self.unroll(ends, first.potential, first.pulled or ends.pull_back(first.potential))
        for count, (potential, pulled) in enumerate(stages):
            best.offer(potential, pulled, short)
            for k in short:
                steps[k] = first.steps[k] + count
            if not (short := best.short()):
                break
        return best.progress(steps)

    def predict(self, problem: Problem, goals: list[float]) -> Attempt:
        """Return the unchecked geodesics."""
        seen = problem.ends.on(coarsened(problem.ends.grid, LARGEST_GRID))
        found = self.start(seen, unsolved(first_potential(seen)), goals)
        potential = prolong(found.potential, problem.crop.shape)
        flow = MidpointFlow(problem.masses, problem.crop, problem.ends, potential)
        return Attempt(flow, problem.pairs, "operator", found.steps)


def unsolved(potential: Array) -> Progress:
    return Progress(potential, [math.inf] * len(potential), [0] * len(potential))


def first_potential(ends: Ends) -> Array:
    """On a line the marginals' start would be the exact answer, with nothing left to learn."""
    if len(ends.grid.shape) > 1:
        return ends.first_potential()
    return as_double(zeros(ends.densities, (len(ends.densities), 1, *ends.grid.shape)))
