"""Frames as POT's entropic barycenters of the two inputs, with weights 1 - t and t."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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

    A line is passed as an image one pixel high. POT's dense kernel solver is no alternative: it is
    biased at every time but 1/2.
    """

    debiased: ClassVar[bool] = False

    def prepare_domain(self, grid: Grid, times: tuple[float, ...], device: str, log: bool) -> Solve:
        plain, shape, side = _square_image(grid)
        require_memory(32 * max(shape) * (math.prod(shape) if log else max(shape)), "POT's kernel")
        barycenter = partial(
            ot.bregman.convolutional_barycenter2d_debiased
            if self.debiased
            else ot.bregman.convolutional_barycenter2d,
            reg=self.epsilon / side**2,
            method="sinkhorn_log" if log else "sinkhorn",
            numItermax=self.max_iterations,
            stopThr=self.tolerance,
            # POT adds stabThr to a term that can be far smaller, which biases the barycenter.
            stabThr=1e-300,
            log=True,
            warn=False,
        )
        convert: Callable[[Masses], Any] = np.asarray
        if device != "cpu" or math.prod(shape) > NUMPY_CELLS:
            convert = partial(torch.as_tensor, device=device)
        weights = [convert(np.array([1 - t, t])) for t in times]
        # Mass that blurs into the padding is reflected at the wall that POT cannot see.
        padding = [(0, padded - n) for n, padded in zip(plain, shape, strict=True)]
        owners = np.pad(np.arange(grid.cells).reshape(plain), padding, "symmetric").ravel()

        def solve(source: Masses, target: Masses) -> Solution:
            ends = np.zeros((2, *shape))
            ends[:, : plain[0], : plain[1]] = source.reshape(plain), target.reshape(plain)
            images = convert(np.maximum(ends, FLOOR))
            frames, errors, steps = [], [], 0
            for weight in weights:
                with np.errstate(all="ignore"):
                    frame, record = barycenter(images, weights=weight)
                frames.append(np.bincount(owners, torch.as_tensor(frame).cpu().numpy().ravel()))
                # POT only warns at its iteration cap, so its last error decides the status.
                errors.append(float(record["err"][-1]) if record["err"] else math.inf)
                steps = max(steps, record["niter"] + 1)
            masses = np.reshape(frames, (-1, *grid.shape))
            return iterated(masses, steps, float(np.max(errors)), self.tolerance)

        return solve


@dataclass(frozen=True, kw_only=True)
class PotDebiased(PotBarycenter):
    """Debiased barycenters (Janati et al., 2020), which do not blur as the plain ones do."""

    debiased: ClassVar[bool] = True


def _square_image(grid: Grid) -> tuple[tuple[int, ...], tuple[int, ...], float]:
    """Return the shape of ``grid`` as an image, that shape padded to a square box, and its side.

    POT stretches each axis so that its first and last cell lie at 0 and 1. A line becomes a row,
    since the debiased solver broadcasts a column wrongly.
    """
    axes = [(n, h) for n, h in zip(grid.shape, grid.spacing, strict=True) if n > 1]
    if len(axes) > 2:
        raise UnsupportedError("POT's convolutional barycenter takes one or two dimensions.")
    side = max(((n - 1) * h for n, h in axes), default=1.0)
    counts = [side / h + 1 for _, h in axes]
    if not all(math.isclose(count, round(count), rel_tol=1e-6) for count in counts):
        raise UnsupportedError(
            "POT's convolutional barycenter needs a square box, and these cells fill none exactly."
        )
    return (1, 1, *(n for n, _ in axes))[-2:], (1, 1, *map(round, counts))[-2:], side
