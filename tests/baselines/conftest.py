import functools

import numpy as np
import pytest
from scipy.special import ndtr

from geonet.grid import Grid
from geonet_baselines.protocol import Query
from geonet_bench.solvers.spec import Spec

TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)


@pytest.fixture(scope="session")
def prepare():
    """Cached, since OTT compiles for each setting and grid. ``grid`` may be a shape."""

    @functools.cache
    def prepare(name, grid, output=None, times=TIMES, device="cpu", **settings):
        grid = grid if isinstance(grid, Grid) else Grid.unit(grid)
        query = Query(grid, grid.with_shape(output or grid.shape), times, device)
        return Spec(name, tuple(settings.items())).build().prepare(query)

    return prepare


@pytest.fixture(scope="session")
def gaussians():
    """The five true frames of a moving Gaussian, by default in a box of longest side 1."""

    def gaussians(grid, start=(0.38, 0.42, 0.45), end=(0.62, 0.56, 0.55), widths=(0.09, 0.09)):
        grid = grid if isinstance(grid, Grid) else Grid.unit(grid)
        frames = []
        for t in TIMES:
            width = (1 - t) * widths[0] + t * widths[1]
            lines = [
                np.diff(ndtr((h * np.arange(n + 1) - (1 - t) * a - t * b) / width))
                for n, h, a, b in zip(grid.shape, grid.spacing, start, end, strict=False)
            ]
            frame = functools.reduce(np.multiply.outer, lines)
            frames.append(frame / frame.sum())
        return np.array(frames)

    return gaussians


@pytest.fixture(scope="session")
def l1():
    """The L1 error of the worst frame."""
    return lambda frames, truth: np.abs(frames - truth).reshape(len(truth), -1).sum(1).max()


@pytest.fixture(scope="session")
def moments():
    """The mean and the variance along each axis, in a box of longest side 1."""

    def moments(frame):
        points = (np.indices(frame.shape).reshape(frame.ndim, -1) + 0.5) / max(frame.shape)
        mean = np.average(points, 1, frame.ravel())
        return mean, np.average((points - mean[:, None]) ** 2, 1, frame.ravel())

    return moments
