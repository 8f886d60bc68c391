"""Frames as POT's entropic barycenters of the two inputs, with weights 1 - t and t."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import ot
import torch

from geonet.grid import Grid
from geonet_baselines.entropic import FLOOR, EntropicSolver
from geonet_baselines.protocol import Masses, Solution, Solve, UnsupportedError
from geonet_baselines.same_grid import iterated, require_memory

NUMPY_CELLS = 40 * 40
"""POT's NumPy convolution skips BLAS, so tensors are faster on larger grids."""


@dataclass(frozen=True, kw_only=True)
class PotBarycenter(EntropicSolver):
    """Convolutional barycenters (Solomon et al., 2015), in one and two dimensions.

    A line is passed as an image one pixel wide. POT's dense kernel solver is no alternative: it is
    biased at every time but 1/2.
    """

    debiased: ClassVar[bool] = False

    def prepare_domain(self, grid: Grid, times: tuple[float, ...], device: str, log: bool) -> Solve:
        shape, side = _square_image(grid)
        require_memory(32 * max(shape) * (math.prod(shape) if log else max(shape)), "POT's kernel")
        barycenter = (
            ot.bregman.convolutional_barycenter2d_debiased
            if self.debiased
            else ot.bregman.convolutional_barycenter2d
        )
        convert: Callable[[Masses], Any] = np.asarray
        if device != "cpu" or math.prod(shape) > NUMPY_CELLS:
            convert = lambda array: torch.as_tensor(array, device=device)
        weights = [convert(np.array([1 - t, t])) for t in times]
        box = (slice(None), *map(slice, grid.shape), *[0] * (2 - grid.ndim))

        def solve(source: Masses, target: Masses) -> Solution:
            ends = np.zeros((2, *shape))
            ends[box] = source, target
            images = convert(np.maximum(ends, FLOOR))
            with np.errstate(all="ignore"):
                results = [
                    barycenter(
                        images,
                        self.epsilon / side**2,
                        weight,
                        method="sinkhorn_log" if log else "sinkhorn",
                        numItermax=self.max_iterations,
                        stopThr=self.tolerance,
                        # POT adds this to a term that can be far smaller, which biases the answer.
                        stabThr=1e-300,
                        log=True,
                        warn=False,
                    )
                    for weight in weights
                ]
            frames = np.array([torch.as_tensor(frame).cpu().numpy() for frame, _ in results])
            steps = max(record["niter"] + 1 for _, record in results)
            errors = [
                float(record["err"][-1]) if record["err"] else np.inf for _, record in results
            ]
            return iterated(frames[box], steps, np.max(errors), self.tolerance)

        return solve


@dataclass(frozen=True, kw_only=True)
class PotDebiased(PotBarycenter):
    """Debiased barycenters (Janati et al., 2020), which do not blur as the plain ones do."""

    debiased: ClassVar[bool] = True


def _square_image(grid: Grid) -> tuple[tuple[int, ...], float]:
    """Return the shape of an image that holds ``grid`` and that POT does not distort, and its side.

    POT stretches each axis so that its first and last cell lie at 0 and 1.
    """
    if grid.ndim > 2:
        raise UnsupportedError("POT's convolutional barycenter takes one or two dimensions.")
    axes = list(zip(grid.shape, grid.spacing, strict=True))
    side = max((n - 1) * h for n, h in axes) or 1.0
    counts = [side / h + 1 if n > 1 else 1 for n, h in axes]
    if not all(math.isclose(count, round(count), rel_tol=1e-6) for count in counts):
        raise UnsupportedError(
            "POT's convolutional barycenter needs a square box, and these cells fill none exactly."
        )
    return (*map(round, counts), 1)[:2], side
