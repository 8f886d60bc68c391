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
from geonet_baselines.entropic import FLOOR, BarycenterSolver
from geonet_baselines.protocol import Masses, Solution, Solve, UnsupportedError
from geonet_baselines.same_grid import iterated, require_memory

NUMPY_CELLS = 40 * 40
"""POT's NumPy convolution skips BLAS, so tensors are faster on larger grids."""

Barycenter = Callable[[Any, Any], tuple[Any, float, int]]
"""From images and their weights, as arrays or tensors, to a frame, its error and steps."""


@dataclass(frozen=True, kw_only=True)
class PotBarycenter(BarycenterSolver):
    """Convolutional barycenters (Solomon et al., 2015), in one and two dimensions.

    A line is passed as an image one pixel high. POT's dense plain solver is no alternative: it is
    biased at every time but 1/2.
    """

    convolutional: ClassVar = staticmethod(ot.bregman.convolutional_barycenter2d)

    def prepare_domain(self, grid: Grid, times: tuple[float, ...], device: str, log: bool) -> Solve:
        means, weights = self.prepare_mean(grid, device, log), np.array([[1 - t, t] for t in times])
        return lambda source, target: means(np.array([source, target]), weights)

    def prepare_mean(self, grid: Grid, device: str, log: bool) -> Solve:
        """The solve also takes several rows of weights, and gives a barycenter for each."""
        plain, shape, side = _square_image(grid)
        require_memory(32 * max(shape) * (math.prod(shape) if log else max(shape)), "POT's kernel")
        convert: Callable[[Masses], Any] = np.asarray
        if device != "cpu" or math.prod(shape) > NUMPY_CELLS:
            convert = partial(torch.as_tensor, device=device)
        barycenter = self.barycenter(shape, self.epsilon / side**2, log, convert)
        # Mass that blurs into the padding is reflected at the wall that POT cannot see.
        padding = [(0, padded - n) for n, padded in zip(plain, shape, strict=True)]
        owners = np.pad(np.arange(grid.cells).reshape(plain), padding, "symmetric").ravel()

        def solve(densities: Masses, weights: Masses) -> Solution:
            padded = np.zeros((len(densities), *shape))
            padded[:, : plain[0], : plain[1]] = densities.reshape(-1, *plain)
            images, rows = convert(np.maximum(padded, FLOOR)), convert(np.atleast_2d(weights))
            with np.errstate(all="ignore"):
                frames, errors, steps = zip(*(barycenter(images, w) for w in rows), strict=True)
            flat = [torch.as_tensor(frame).cpu().numpy().ravel() for frame in frames]
            masses = np.array([np.bincount(owners, x).reshape(grid.shape) for x in flat], float)
            return iterated(masses, max(steps), float(np.max(errors)), self.tolerance)

        return solve

    def barycenter(
        self, shape: tuple[int, ...], reg: float, log: bool, convert: Callable[[Masses], Any]
    ) -> Barycenter:
        """Return the call into POT for images of ``shape``, whose box is POT's unit square."""

        def call(images: Any, weights: Any) -> tuple[Any, float, int]:
            frame, record = self.convolutional(
                images,
                reg,
                weights,
                method="sinkhorn_log" if log else "sinkhorn",
                numItermax=self.max_iterations,
                stopThr=self.tolerance,
                # POT adds stabThr to a term that can be far smaller, which biases the barycenter.
                stabThr=1e-300,
                log=True,
                warn=False,
            )
            return frame, _last_error(record), record["niter"] + 1

        return call


@dataclass(frozen=True, kw_only=True)
class PotDebiased(PotBarycenter):
    """Debiased barycenters (Janati et al., 2020), which do not blur as the plain ones do.

    On a line POT's dense solver is several times faster. It stops on the largest change of a cell
    in one iteration, so there the residual is that change times the number of cells.
    """

    convolutional: ClassVar = staticmethod(ot.bregman.convolutional_barycenter2d_debiased)

    def barycenter(
        self, shape: tuple[int, ...], reg: float, log: bool, convert: Callable[[Masses], Any]
    ) -> Barycenter:
        rows, cells = shape
        if rows > 1 or log:
            return super().barycenter(shape, reg, log, convert)
        cost = convert(ot.dist(np.linspace(0, 1, cells)[:, None]))

        def call(images: Any, weights: Any) -> tuple[Any, float, int]:
            frame, record = ot.bregman.barycenter_debiased(
                images[:, 0].T,
                cost,
                reg,
                weights,
                numItermax=self.max_iterations,
                stopThr=self.tolerance / cells,
                log=True,
                warn=False,
            )
            return frame, cells * _last_error(record), record["niter"] + 1

        return call


def _last_error(record: dict[str, Any]) -> float:
    """POT only warns at its iteration cap, so this decides the status."""
    return float(record["err"][-1]) if record["err"] else math.inf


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
