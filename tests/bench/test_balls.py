from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import sqrtm

from geonet_bench.families.balls import Balls
from geonet_bench.families.catalogue import draw
from geonet_bench.families.pair import pool


def test_slabs_of_a_ball_hold_the_volumes_of_its_caps_along_every_axis():
    ball = Balls((1.0,) * 3, np.full((2, 3), 0.5), 0.25, np.eye(3) / 4).frame(0.5, (8, 8, 8))
    for others in (0, 1), (0, 2), (1, 2):
        slabs = ball.sum(axis=others)
        np.testing.assert_allclose(slabs, np.array([0, 0, 5, 11, 11, 5, 0, 0]) / 32, atol=1e-5)
    assert ball[0].max() == ball[..., -1].max() == 0


@pytest.mark.parametrize("shape", [(32, 32, 32), (12, 20, 16)])
def test_cell_masses_agree_with_those_from_more_rays_on_a_finer_grid(shape):
    pair = draw("balls", 0, shape)
    finer = replace(pair, rays=1000).frame(0.75, tuple(3 * n for n in shape))
    assert abs(pair.frame(0.75, shape) - pool(finer, shape)).sum() < 1e-4


def test_frames_lie_on_the_bures_geodesic_of_their_means_and_covariances():
    shape = (48, 64, 56)
    pair, points = draw("balls", 1, shape), np.indices(shape).reshape(3, -1) / 64

    def bures(*frames):
        means = [points @ frame.ravel() for frame in frames]
        # Cell centres add the variance of a cell.
        a, b = (np.cov(points, aweights=f.ravel(), ddof=0) - np.eye(3) / 12 / 64**2 for f in frames)
        return np.sqrt(((means[0] - means[1]) ** 2).sum() + np.trace(a + b - 2 * sqrtm(a @ b)))

    source, quarter, target = pair.frames((0, 0.25, 1), shape)
    assert bures(source, target) == pytest.approx(pair.distance(), rel=2e-4)
    assert bures(source, quarter) == pytest.approx(pair.distance() / 4, rel=2e-4)
