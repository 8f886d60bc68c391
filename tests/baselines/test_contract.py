"""What the benchmark asks of every solver."""

import numpy as np
import pytest
from scipy.linalg import sqrtm

from geonet.grid import Grid
from geonet_baselines.protocol import Status
from geonet_baselines.registry import SOLVERS

ALL = [*SOLVERS, "geonet-auto", "geonet-classical", "geonet-operator"]
MOVING = [name for name in ALL if name != "cross-fade"]
SQUARE, WIDE = (32, 32), (20, 32)

# The L1 error allowed on a Gaussian, where a cross-fade's is over 0.7. Plain Sinkhorn blurs, an
# exact plan between cells aliases, and a network alone is not corrected.
ALLOWED = dict.fromkeys(ALL, 0.015) | {
    "pot-barycenter": 0.06,
    "ott-bridge": 0.04,
    "pot-exact": 0.12,
    "pot-multiscale": 0.18,  # another of the many plans that tie
    "geonet-operator": 0.06,
}
STARVED = {name: {"max_iterations": 2} for name in SOLVERS if name != "cross-fade"} | {
    "geonet-auto": {"tol": 1e-14},
    "geonet-classical": {"tol": 1e-14},
}


@pytest.mark.parametrize("name", MOVING)
def test_translated_gaussian_keeps_its_shape_at_quarter_time(name, prepare, gaussians, l1, moments):
    truth = gaussians(SQUARE)
    solution = prepare(name, SQUARE)(truth[0], truth[-1])
    assert solution.status is Status.OK
    assert l1(solution.masses, truth) < ALLOWED[name]
    assert moments(solution.masses[1])[0] == pytest.approx(moments(truth[1])[0], abs=0.003)


def test_cross_fade_is_the_linear_blend_and_moves_nothing(prepare, gaussians, l1):
    truth = gaussians(SQUARE)
    masses = prepare("cross-fade", SQUARE)(truth[0], truth[-1]).masses
    np.testing.assert_allclose(masses[1], 0.75 * truth[0] + 0.25 * truth[-1])
    assert l1(masses, truth) > 0.7


@pytest.mark.parametrize("name", ALL)
def test_swapping_the_inputs_reverses_time(name, prepare, gaussians, l1):
    source, *_, target = gaussians(SQUARE, widths=(0.08, 0.11))
    solve = prepare(name, SQUARE)
    # Exact plans tie on a grid, so the simplex may pick another.
    allowed = ALLOWED[name] if name in ("pot-exact", "pot-multiscale") else 0.005
    assert l1(solve(source, target).masses, solve(target, source).masses[::-1]) < allowed


@pytest.mark.parametrize("name", ALL)
def test_exact_zeros_give_densities_whose_centre_moves_linearly(name, prepare, moments):
    source, target = np.zeros((2, *SQUARE))
    source[4:12, 6:14] = target[16:24, 18:26] = 1 / 64
    solution = prepare(name, SQUARE)(source, target)
    assert solution.status is Status.OK
    assert solution.masses.min() >= 0
    np.testing.assert_allclose(solution.masses.sum((1, 2)), 1, atol=0.002)
    assert moments(solution.masses[1])[0] == pytest.approx([11 / 32, 13 / 32], abs=0.01)
    assert name == "cross-fade" or solution.masses[2, 9:19, 11:21].sum() > 0.75


@pytest.mark.parametrize("name", MOVING)
def test_wide_box_is_not_stretched(name, prepare, l1):
    # The optimal map between crossed ellipses depends on the ratio of the axes' units, which
    # a translation's does not. The spacing is in pixels, which epsilon must not depend on.
    covariances = [np.array([[5.0, skew], [skew, 9.0]]) for skew in (4.0, -4.0)]
    linear_map = sqrtm(covariances[1] @ covariances[0]) @ np.linalg.inv(covariances[0])
    points = np.moveaxis(np.indices(WIDE), 0, -1) - [9.5, 15.5]
    truth = []
    for t in np.linspace(0, 1, 5):
        moved = (1 - t) * np.eye(2) + t * linear_map
        precision = np.linalg.inv(moved @ covariances[0] @ moved.T)
        frame = np.exp(-np.einsum("...i,ij,...j", points, precision, points) / 2)
        truth.append(frame / frame.sum())
    solution = prepare(name, Grid(WIDE, (1.0, 1.0)))(truth[0], truth[-1])
    assert solution.status is Status.OK
    assert l1(solution.masses, truth) < 2 * ALLOWED[name]
    if solution.distance is not None:
        squared = np.trace(sum(covariances) - 2 * linear_map @ covariances[0])
        assert solution.distance == pytest.approx(np.sqrt(squared), rel=0.1)


@pytest.mark.parametrize("name", ALL)
def test_inputs_are_unchanged_and_are_the_end_frames(name, prepare, gaussians, l1):
    ends = gaussians(SQUARE)[[0, -1]]
    given = ends.copy()
    masses = prepare(name, SQUARE)(*given).masses
    np.testing.assert_array_equal(given, ends)
    assert not np.shares_memory(masses, given)
    assert l1(masses[[0, -1]], ends) < 1e-5


@pytest.mark.parametrize("name", STARVED)
def test_starved_solver_says_that_it_did_not_converge(name, prepare, gaussians):
    source, target = gaussians((16, 16))[0], np.random.default_rng(0).uniform(0.5, 1, (16, 16))
    solution = prepare(name, (16, 16), **STARVED[name])(source, target / target.sum())
    assert solution.status is Status.NOT_CONVERGED
    assert solution.message
    assert solution.masses.shape == (5, 16, 16)


@pytest.mark.parametrize("name", MOVING)
def test_line_is_transported(name, prepare, gaussians, l1):
    truth = gaussians((64,))
    solution = prepare(name, (64,))(truth[0], truth[-1])
    assert solution.status is Status.OK
    assert l1(solution.masses, truth) < ALLOWED[name]
