"""`geonet.barycenter`, against closed forms."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import sqrtm

import geonet
from geonet.data.mnist import read_mnist
from geonet.data.streams import rotations

methods = pytest.mark.parametrize("method", ["auto", "classical"])


@pytest.fixture(params=["steps", "entropic"])
def route(request, monkeypatch):
    if request.param == "entropic":
        monkeypatch.setattr("geonet.solve.means._by_midpoint", lambda *problem: None)
    return request.param


def cells_of(density, shape, spacing=None, cuts=4):
    """Return the masses of a density, a function of points ``(..., ndim)``."""
    spacing = np.array(spacing or (1,) * len(shape))
    points = (np.moveaxis(np.indices([cuts * n for n in shape]), 0, -1) + 0.5) / cuts - 0.5
    fine = density(points * spacing).reshape([size for n in shape for size in (n, cuts)])
    masses = fine.sum(tuple(range(1, fine.ndim, 2)), dtype=float)
    return masses / masses.sum()


def gaussian(mean, covariance):
    precision = np.linalg.inv(covariance)
    return lambda x: np.exp(-0.5 * np.einsum("...i,ij,...j", x - mean, precision, x - mean))


def letter(centre, size):
    """A sharp L with a hole, which has no symmetry."""

    def density(points):
        a, b = np.moveaxis((points - centre) / size, -1, 0)
        inside = (np.abs(a) < 1) & (np.abs(b) < 0.8) & ((a > 0.1) | (b < -0.1))
        return inside & (np.hypot(a - 0.5, b + 0.3) > 0.25)

    return density


def error(mean, truth):
    return np.abs(mean.density(truth.shape) - truth).sum()


def gaussian_case(ndim, side, count, spacing=None):
    rng, lengths = np.random.default_rng(ndim), side * np.array(spacing or (1,) * ndim)
    weights, means = rng.dirichlet([3] * count), rng.uniform(0.42, 0.58, (count, ndim)) * lengths
    axes = rotations(rng, (count,), ndim)
    widths = rng.uniform(0.05, 0.1, (count, 1, ndim)) * lengths.min()
    covariances, mixed = axes * widths**2 @ axes.mT, np.eye(ndim)
    for _ in range(60):
        root = sqrtm(mixed)
        mixed = np.tensordot(weights, [sqrtm(root @ own @ root) for own in covariances], 1)
    root = sqrtm(mixed)
    squares = [
        np.sum((mean - weights @ means) ** 2) + np.trace(mixed + own - 2 * sqrtm(root @ own @ root))
        for mean, own in zip(means, covariances, strict=True)
    ]
    shape = (side,) * ndim
    inputs = [
        cells_of(gaussian(*own), shape, spacing, 3) for own in zip(means, covariances, strict=True)
    ]
    return np.array(inputs), weights, gaussian(weights @ means, mixed), np.sqrt(squares)


@methods
@pytest.mark.parametrize(
    ("ndim", "side", "spacing", "limit"),
    [(1, 200, None, 2e-4), (2, 48, None, 2e-3), (2, 96, (0.5, 0.8), 2e-3), (3, 28, None, 0.012)],
)
def test_gaussians_have_the_bures_barycenter(ndim, side, spacing, limit, method):
    inputs, weights, truth, distances = gaussian_case(ndim, side, 4, spacing)
    mean = geonet.barycenter(inputs, weights, method=method, spacing=spacing)
    assert error(mean, cells_of(truth, inputs.shape[1:], spacing, 3)) < limit
    assert mean.residual < 5 * limit
    np.testing.assert_allclose(mean.distances, distances, rtol=0.01)


def test_the_plans_find_the_bures_barycenter_too(route):
    inputs, weights, truth, _ = gaussian_case(2, 32, 3)
    mean = geonet.barycenter(inputs, weights)
    assert mean.route == route
    for shape in ((32, 32), (96, 80), (16, 16)):
        shift = np.array([16 / n - 0.5 for n in shape])
        finer = cells_of(lambda x, shift=shift: truth(x + shift), shape, [32 / n for n in shape], 6)
        assert error(mean, finer) < (0.03 if route == "entropic" else 0.008)


@methods
def test_shifted_and_dilated_copies_of_a_sharp_shape_give_that_shape(method, route):
    centres, sizes = np.array([[12.3, 14.6], [33.1, 17.2], [24.7, 34.4]]), np.array([9, 13.4, 6.8])
    weights = np.array([0.5, 0.3, 0.2])
    inputs = [cells_of(letter(*own), (48, 48), cuts=8) for own in zip(centres, sizes, strict=True)]
    truth = cells_of(letter(weights @ centres, weights @ sizes), (48, 48), cuts=8)
    mean = geonet.barycenter(inputs, weights, method=method)
    assert mean.route == route
    assert error(mean, truth) < (0.04 if method == "auto" else 0.07)


def two_bumps(rng, cells):
    places = np.arange(cells)[:, None] - rng.uniform(4, cells - 5, 2)
    return np.exp(-((places / rng.uniform(1.2, 3, 2)) ** 2) / 2) @ rng.uniform(0.3, 1, 2)


def three_dots(rng, cells):
    return np.bincount(rng.integers(cells, size=3), minlength=cells).clip(0, 1)


@pytest.mark.parametrize(("line", "cuts"), [(two_bumps, 1), (three_dots, 32)])
@pytest.mark.parametrize("seed", range(4))
def test_products_of_separate_parts_give_the_product_of_their_lines_barycenters(line, cuts, seed):
    rng = np.random.default_rng(seed)
    rows, columns = np.array([line(rng, 40) for _ in range(8)]).reshape(2, 4, 40)
    weights = rng.dirichlet([3] * 4)
    lines = [geonet.barycenter(x.repeat(cuts, 1), weights).density(40) for x in (rows, columns)]
    mean = geonet.barycenter(rows[:, :, None] * columns[:, None], weights)
    assert error(mean, np.outer(*lines)) < min(0.05, 3 * mean.residual)


def test_rounded_copies_of_a_smooth_density_need_no_plans():
    inputs = [
        cells_of(gaussian(x, 9 * np.eye(2)), (40, 48)) for x in ((12, 12), (12, 36), (28, 20))
    ]
    assert geonet.barycenter(np.round(np.array(inputs) * 4e6)).route == "steps"


def test_whole_cell_shifts_of_noise_give_the_noise_back():
    noise = np.random.default_rng(0).random((12, 10)) ** 4
    shifted = [
        np.pad(noise, [(a, 20 - a), (b, 20 - b)]) for a, b in ((2, 3), (14, 3), (5, 18), (7, 8))
    ]
    assert error(geonet.barycenter(shifted[:3]), shifted[3] / noise.sum()) < 0.01


@pytest.mark.parametrize("ndim", [1, 2])
def test_the_order_of_the_inputs_changes_nothing(ndim, route):
    inputs, weights, *_ = gaussian_case(ndim, 20, 3)
    first = geonet.barycenter(inputs, weights)
    for order in map(list, itertools.permutations(range(3))):
        other = geonet.barycenter(inputs[order], weights[order])
        np.testing.assert_array_equal(other.density(), first.density())
    np.testing.assert_allclose(other.distances, first.distances[order], rtol=1e-6)


@pytest.mark.parametrize("t", [0, 0.3, 1])
@pytest.mark.parametrize("kind", ["smooth", "rough", "line"])
def test_two_inputs_give_the_geodesics_frame(kind, t):
    ends = (
        read_mnist("test")[[0, 300]]
        if kind == "rough"
        else gaussian_case(1 + (kind != "line"), 32, 2)[0]
    )
    mean, path = geonet.barycenter(ends, [1 - t, t]), geonet.geodesic(*ends)
    finer = [2 * n for n in ends.shape[1:]]
    np.testing.assert_allclose(mean.density(), path.frames(t), atol=1e-7)
    np.testing.assert_allclose(mean.density(finer), path.frames(t, finer), atol=1e-7)
    np.testing.assert_allclose(mean.distances, path.distance * np.array([t, 1 - t]), 5e-3, 1e-6)


def test_weights_are_normalised_and_repeats_and_zeros_count_as_they_should():
    inputs = gaussian_case(2, 24, 4)[0]
    wanted = geonet.barycenter(inputs[:3], [0.5, 0.25, 0.25]).density()
    for order, weights in (
        ([0, 1, 2], [2e300, 1e300, 1e300]),
        ([0, 1, 0, 2], None),
        ([0, 1, 2, 3], [2, 1, 1, 0]),
    ):
        mean = geonet.barycenter(inputs[order], weights)
        np.testing.assert_allclose(mean.density(), wanted, atol=1e-9)
        assert len(mean.distances) == len(order)
    alone = geonet.barycenter(7 * inputs[:1])
    np.testing.assert_allclose(alone.density(), inputs[0], atol=1e-15)
    assert (alone.distances.tolist(), alone.residual) == ([0], 0)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 9999), st.lists(st.integers(1, 9), min_size=1, max_size=3), st.integers(3, 6))
def test_any_inputs_give_a_density_at_their_mean_centre_of_mass(seed, shape, count):
    rng = np.random.default_rng(seed)
    inputs = rng.lognormal(0, 2, (count, *shape)) * (rng.random((count, *shape)) < rng.random())
    inputs.reshape(count, -1)[range(count), rng.integers(np.prod(shape), size=count)] += 1
    weights = rng.dirichlet([1] * count)
    density = geonet.barycenter(inputs, weights, spacing=[1] * len(shape)).density()
    assert density.min() >= 0
    assert density.sum() == pytest.approx(1, abs=1e-9)
    for places in np.indices(shape):
        centres = [np.average(places, weights=x) for x in inputs]
        assert abs((places * density).sum() - weights @ centres) < 0.5


def test_a_hundred_threes_cost_less_than_pots_barycenter():
    ot = pytest.importorskip("ot")
    threes = read_mnist("train")[1400:1500].astype(float)
    threes /= threes.sum((1, 2), keepdims=True)
    points = np.indices((28, 28)).reshape(2, -1).T
    costs = ot.dist(points * 1.0, points * 1.0)

    def objective(density):
        lit = density.ravel() > 1e-9
        masses = density.ravel()[lit] / density.ravel()[lit].sum()
        return np.mean(
            [ot.emd2(masses, x[x > 0], costs[lit][:, x > 0]) for x in threes.reshape(100, -1)]
        )

    theirs = ot.bregman.convolutional_barycenter2d_debiased(
        torch.tensor(threes), 1e-3, stabThr=1e-300
    )
    assert objective(geonet.barycenter(threes).density()) < objective(theirs.numpy())


def test_a_tol_is_met_or_the_error_carries_the_best_result(monkeypatch):
    inputs = [cells_of(letter((14, 15), size), (30, 30)) for size in (7, 9, 12)]
    usual = geonet.barycenter(inputs, method="classical").residual
    assert geonet.barycenter(inputs, method="classical", tol=usual / 2).residual <= usual / 2
    monkeypatch.setattr("geonet.solve.tolerances.MOST_REFINED_CELLS", 2**12)
    monkeypatch.setattr("geonet.solve.tolerances.MOST_POINTS", 2**11)
    with pytest.raises(
        geonet.ConvergenceError, match="barycenter did not reach tol=1e-05"
    ) as caught:
        geonet.barycenter(inputs, tol=1e-5)
    assert 1e-5 < caught.value.path.residual < 0.05


@pytest.mark.parametrize("sharp", [False, True])
def test_tensors_give_the_same_answer_as_tensors(kind, sharp):
    inputs = gaussian_case(2, 24, 3)[0]
    if sharp:
        inputs = np.array([cells_of(letter((11 + k, 12), 7 + k), (24, 24)) for k in range(3)])
    given, weights = kind(inputs), [1, 2, 3]
    mean, wanted = geonet.barycenter(given, weights), geonet.barycenter(inputs, weights)
    assert type(mean.density()) is type(mean.distances) is type(given)
    assert np.abs(np.asarray(mean.density()) - wanted.density()).sum() < 5e-3
    np.testing.assert_allclose(mean.distances, wanted.distances, rtol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, 1]}, "2 weights for 3 inputs"),
        ({"weights": [1, -1, 1]}, "Weight 1 is -1"),
        ({"weights": [1, 1, np.nan]}, "Weight 2 is nan"),
        ({"weights": [np.inf, 1, 1]}, "Weight 0 is inf"),
        ({"weights": [0, 0, 0]}, "all 0"),
        ({"weights": np.ones((3, 1))}, "flat sequence"),
        ({"weights": "abc"}, "real numbers"),
        ({"method": "operator"}, '"auto" or "classical"'),
        ({"densities": np.ones(5)}, "first axis counts the densities"),
        ({"densities": np.ones((0, 4, 4))}, "empty"),
        ({"densities": [np.ones((4, 4)), np.ones((4, 5))]}, "not a rectangular array"),
        ({"densities": [np.ones((4, 4)), np.zeros((4, 4))]}, "densities 1 has zero mass"),
        ({"densities": np.ones((3, 8, 8, 3))}, "colour image"),
        ({"densities": np.broadcast_to(1.0, (10**5, 512, 512))}, "GB of memory"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        geonet.barycenter(**({"densities": np.ones((3, 4, 4))} | options))
