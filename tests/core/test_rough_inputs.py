"""Inputs that a potential on the grid cannot describe, and what `residual` and `tol` mean."""

from functools import cache, reduce
from itertools import pairwise

import numpy as np
import ot
import pytest
import torch
from scipy import fft
from scipy.ndimage import gaussian_filter

import geonet
from geonet.routes.plan.flow import PlanFlow
from geonet_bench.families.catalogue import draw
from hard_inputs import text

methods = pytest.mark.parametrize("method", ["auto", "classical"])
TIMES = np.linspace(0, 1, 21)


def strokes(seed, side=28):
    """Return a closed scribble, about as wide as a digit's stroke."""
    field = gaussian_filter(np.random.default_rng(seed).standard_normal((4 * side,) * 2), 14)
    window = np.outer(*[np.hanning(4 * side)] * 2) > 0.2
    ink = (np.abs(field) < 0.25 * field.std()) & window
    return ink.reshape(side, 4, side, 4).mean((1, 3))


def product_of_lines(*lines):
    """Return the frames of a product of 1-D geodesics, at TIMES."""
    frames = [geonet.geodesic(*ends).frames(TIMES) for ends in lines]
    return np.array([reduce(np.multiply.outer, parts) for parts in zip(*frames, strict=True)])


def worst_error(path, truth, times=TIMES):
    return np.abs(path.frames(times) - truth).reshape(len(truth), -1).sum(1).max()


def bump(centre, width, cells=500):
    return np.exp(-(((np.arange(cells) + 0.5) / cells - centre) ** 2) / width)


BOX = np.pad(np.ones(4), 14), np.ones(32)
SLOPE = np.exp(-20 * np.linspace(0, 1, 128))
PRODUCTS = {
    "box": ([BOX, BOX], 0.08),
    "flat box": ([BOX[::-1], (np.pad(np.ones(3), (2, 15)), np.ones(20))], 0.08),
    "thin": ([([1, 3], [3, 1]), (bump(0.3, 0.01) + 0.05, bump(0.7, 0.005) + 0.05)], 0.03),
    "steep and thin": ([([1, 0.1], [0.05, 1]), (bump(0.3, 0.01), bump(0.7, 0.005))], 0.03),
    "three rows": ([(bump(0.4, 0.02), bump(0.6, 0.05)), ([3, 1, 0.2], [0.3, 1, 2])], 0.03),
    "cliff": ([(SLOPE**1.5, SLOPE[::-1] ** 1.5)] * 2, 0.03),
    "slope": ([(SLOPE, SLOPE[::-1])] * 2, 0.03),
}


@methods
@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_follows_its_lines_and_its_residual_owns_up_to_the_rest(name, method):
    lines, limit = PRODUCTS[name]
    truth = product_of_lines(*lines)
    path = geonet.geodesic(truth[0], truth[-1], method=method, spacing=(1, 1))
    assert worst_error(path, truth) < min(limit, 3 * path.residual + 0.005)


@pytest.mark.usefixtures("entropic_only")
@pytest.mark.parametrize("aspect", [1.75, 3])
def test_mass_that_spreads_along_the_narrow_side_of_its_cells_has_no_stripes(aspect):
    ripple = np.random.default_rng(0).uniform(0.3, 1, 200) * (0.2 + bump(0.75, 0.002, 200))
    truth = product_of_lines(([0, 1, 1], [1, 0, 0]), (bump(0.42, 0.02, 200), ripple))
    path = geonet.geodesic(truth[0], truth[-1], spacing=(aspect, 1))
    assert worst_error(path, truth) < 0.07


@pytest.mark.usefixtures("entropic_only")
def test_a_tol_is_pursued_past_a_plan_whose_residual_does_not_fall(monkeypatch):
    residuals = iter([0.03, 0.04, 0.01])
    monkeypatch.setattr(PlanFlow, "residual", cache(lambda flow: np.array([next(residuals)])))
    assert geonet.geodesic(strokes(1), strokes(2), tol=0.02).residual == 0.01


@pytest.mark.parametrize("route", ["auto", "classical", "operator", "entropic", "published"])
@pytest.mark.parametrize(
    ("family", "side"), [("warp", 32), ("product", 48), ("discs", 96), ("torn", 96)]
)
def test_the_residual_estimates_the_error_on_every_route(family, side, route, request):
    options = {"method": route}
    if route == "entropic":
        options = request.getfixturevalue("entropic_only") or {}
    elif route == "published":
        options = {"method": "operator", "model": "paper-gmm2d"}
    times, shape = (0.25, 0.5, 0.75), (side, side)
    for index in range(3):
        pair = draw(family, index, shape, split="validation")
        path = geonet.geodesic(*pair.ends(shape), **options)
        error = worst_error(path, pair.frames(times, shape), times)
        assert path.residual / 6 < error < 3 * path.residual + 0.005


@pytest.mark.usefixtures("entropic_only")
@pytest.mark.parametrize("shape", [(150, 161), (24, 24, 24)])
@pytest.mark.parametrize("noise", [0, 1])
def test_the_residual_estimates_the_error_where_cells_are_too_many_to_cut(shape, noise):
    rng = np.random.default_rng(0)
    lines = [
        [(0.2 + bump(centre, 0.03, n)) * (1 - noise * rng.random(n)) for centre in (0.4, 0.6)]
        for n in shape
    ]
    truth = product_of_lines(*lines)
    path = geonet.geodesic(truth[0], truth[-1])
    assert path._attempts[0].diagnostics["points"][0] <= truth[0].size
    assert 0.4 < worst_error(path, truth[5:16:5], TIMES[5:16:5]) / path.residual < 2


@pytest.mark.parametrize(("ndim", "side"), [(2, 64), (3, 24)])
def test_a_smaller_tol_never_gives_a_worse_answer(gaussians, ndim, side):
    pair, errors = gaussians(ndim), []
    for tol in (0.1, None, 3e-3, 1e-3, 1e-5):
        try:
            path = geonet.geodesic(*pair.ends(side), tol=tol)
            assert path.residual <= (tol or 1)
        except geonet.ConvergenceError as error:
            path = error.path
            assert path.residual > tol
        errors.append((tol, pair.error(path, 0.5, side)))
    default = errors.pop(1)[1]
    errors = [error for _, error in errors]
    assert max(errors[2:]) <= 1.1 * default
    assert all(later <= 1.1 * earlier for earlier, later in pairwise(errors))


def test_tol_sets_the_work_on_rough_input():
    ends, times = (strokes(1), strokes(2)), (0.25, 0.5, 0.75)
    paths = [geonet.geodesic(*ends, tol=tol) for tol in (0.5, None, 0.015, 0.006)]
    points = [path._attempts[0].diagnostics["points"][0] for path in paths]
    errors = [worst_error(path, paths[-1].frames(times), times) for path in paths]
    assert points == sorted(set(points))
    assert points[0] < points[1] / 3
    assert errors == sorted(errors, reverse=True)
    assert errors[1] < 3 * paths[1].residual


@methods
def test_a_rough_pair_takes_no_steps_on_the_grid_first(method, monkeypatch):
    monkeypatch.delattr("geonet.routes.midpoint.route.solve")
    assert geonet.geodesic(strokes(1), strokes(2), method=method).route == "entropic"


@pytest.mark.parametrize("side", [84, 112, 200])
@pytest.mark.parametrize("t", [0.05, 0.25, 0.5, 0.9])
def test_finer_frames_of_rough_input_have_no_stripes(side, t):
    """Stripes are bends that the end frames, which the spline alone draws, do not have."""
    frames = geonet.geodesic(strokes(1), strokes(2)).frames([0, 1, t], shape=(side, side))
    first, last, inner = sum(np.abs(np.diff(frames, 2, axis)).sum((1, 2)) for axis in (1, 2))
    assert inner < 1.4 * max(first, last)


@methods
@pytest.mark.parametrize("shift", [0, 2])
@pytest.mark.parametrize("excess", [1e-2, 1e-4])
def test_a_faint_flow_between_far_blobs_counts_in_the_distance(excess, shift, method):
    rows, columns = np.indices((256, 256))
    near, far = (
        np.exp(-((rows - a) ** 2 + (columns - b) ** 2) / 50) for a, b in ((60, 50), (200, 190))
    )
    source, target = near + far, np.roll(near * (1 + excess) + far, shift, 0)
    # The leaving mass is peeled from one blob's near side and laid on the other's.
    share, apart = excess / (4 + 2 * excess), np.hypot(140, 140)
    gap = apart - 2 * 5 * np.sqrt(-2 * np.log(2 * share)) * 0.85
    path = geonet.geodesic(source, target, method=method)
    assert path.distance == pytest.approx(
        np.sqrt(share * (gap**2 + gap * (apart - gap)) + shift**2), rel=0.15
    )


ROUGH = {
    "noise": lambda rng: rng.random((32, 32)),
    "holes": lambda rng: rng.random((32, 32)) * (rng.random((32, 32)) < 0.5),
    "text": lambda rng: text(rng, (32, 32)),
}


@pytest.mark.parametrize("kind", ROUGH)
@pytest.mark.parametrize("share", [1e-2, 1e-4])
def test_nearly_equal_inputs_are_apart_and_the_gradient_leads_back(kind, share):
    rng = np.random.default_rng(3)
    target, other = (x / x.sum() for x in (ROUGH[kind](rng), ROUGH[kind](rng)))
    amount = torch.tensor(share, dtype=torch.float64, requires_grad=True)
    distance = geonet.geodesic(
        torch.lerp(torch.tensor(target), torch.tensor(other), amount), target
    ).distance
    distance.backward()
    # The distance grows as the share where mass can flow, and as its root across empty space.
    assert 0.35 < amount.grad * share / distance < 1.25
    assert distance <= np.sqrt(share) * geonet.geodesic(other, target).distance


@pytest.mark.parametrize("kind", ROUGH)
def test_inputs_that_differ_by_a_trace_are_still_apart(kind):
    target = ROUGH[kind](np.random.default_rng(3))
    assert 0 < geonet.geodesic(target * (1 + 1e-10 * np.arange(32)), target).distance < 1e-2


@pytest.mark.parametrize("kind", ROUGH)
@pytest.mark.parametrize("seed", range(7))
def test_the_gradient_on_rough_input_matches_a_finite_difference(kind, seed):
    rng = np.random.default_rng(seed)
    source, target = (torch.tensor(ROUGH[kind](rng)) for _ in "ab")
    source.requires_grad_()
    geonet.geodesic(source, target).distance.backward()
    directions = source.detach() * torch.tensor(rng.uniform(-1, 1, (4, 32, 32)))
    found = (directions * source.grad).sum((1, 2))
    above, below = (
        geonet.geodesics(source.detach() + step * directions, [target] * 4).distance
        for step in (0.05, -0.05)
    )
    assert (found - (above - below) / 0.1).norm() < 0.1 * found.norm()


@pytest.mark.parametrize("aspect", [1 / 1000, 1 / 30, 1000])
@pytest.mark.parametrize("kind", ["smooth", "holes"])
def test_long_cells_have_the_distance_of_the_linear_program(gaussians, kind, aspect):
    rng = np.random.default_rng(0)
    ends = gaussians(2).ends(32) if kind == "smooth" else [text(rng, (32, 32)) for _ in "ab"]
    points = np.indices((32, 32)).reshape(2, -1).T * (1, aspect)
    a, b = (end.ravel() / end.sum() for end in ends)
    exact = np.sqrt(ot.emd2(a, b, ot.dist(points), numItermax=10**7))
    assert geonet.geodesic(*ends, spacing=(1, aspect)).distance == pytest.approx(exact, rel=0.04)


def test_cells_too_long_to_solve_are_refused(gaussians):
    with pytest.raises(ValueError, match="over 1000 times as long"):
        geonet.geodesic(*gaussians(2).ends(16), spacing=(1, 1e8))


def test_any_tol_that_a_smaller_one_meets_is_met_too():
    truth, errors = product_of_lines(*PRODUCTS["cliff"][0]), []
    for tol in (0.5, 0.1, 0.05, 0.03, 0.01):
        errors.append(worst_error(geonet.geodesic(truth[0], truth[-1], tol=tol), truth))
    assert all(later <= 1.1 * earlier for earlier, later in pairwise(errors))


def test_inputs_that_differ_by_rounding_have_no_gradient(gaussians):
    target = gaussians(2).frame(0, 24)
    source = torch.tensor(target, dtype=torch.float32, requires_grad=True)
    geonet.geodesic(source, target).distance.backward()
    assert not source.grad.any()


def test_specks_far_apart_can_each_give_a_trace_to_another():
    source = np.zeros((600, 500))
    source[[20, 580, 300, 40, 555], [30, 480, 250, 470, 11]] = 1, 0.3, 0.7, 0.2, 0.5
    target = source / source.sum() * (1 - 1e-3)
    target[130, 360] = 1e-3
    cells = [np.argwhere(end) for end in (source, target)]
    exact = np.sqrt(ot.emd2(source[source > 0] / source.sum(), target[target > 0], ot.dist(*cells)))
    assert geonet.geodesic(source, target).distance == pytest.approx(exact, rel=0.02)


def test_wide_noise_keeps_its_long_drift():
    """On a level background, W2 and the velocity are nearly those of Poisson's equation."""
    source, target = np.random.default_rng(1).random((2, 512, 512))
    modes = fft.dctn(source / source.mean() - target / target.mean(), norm="ortho")
    eigenvalues = ((np.pi / 512 * np.indices(modes.shape)) ** 2).sum(0)
    eigenvalues[0, 0] = np.inf
    drift = -np.gradient(fft.idctn(modes / eigenvalues, norm="ortho"), axis=0)
    path = geonet.geodesic(source, target)
    assert path.distance == pytest.approx((modes**2 / eigenvalues).mean() ** 0.5, rel=0.04)
    assert gaussian_filter(path.velocity(0.5)[0] - drift, 4).std() < 0.15


def test_the_budget_of_edges_does_not_overflow(monkeypatch):
    """This budget, times a few points squared, is what a million points make of the real one."""
    ends = strokes(0), strokes(1)
    expected = geonet.geodesic(*ends).frames(0.5)
    monkeypatch.setattr("geonet.routes.plan.levels.MOST_CANDIDATES", 2**60)
    np.testing.assert_array_equal(geonet.geodesic(*ends).frames(0.5), expected)
