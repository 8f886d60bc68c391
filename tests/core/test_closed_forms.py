import numpy as np
import pytest
import torch

import geonet
from geonet_bench.families.catalogue import draw

METHODS = ["auto", "classical", "operator"]
SIDES = {1: 100, 2: 40, 3: 28}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_gaussians_follow_their_closed_form(gaussians, ndim, method):
    pair, side = gaussians(ndim), SIDES[ndim]
    path = geonet.geodesic(*pair.ends(side), method=method, spacing=1 / side)
    limit = 0.02 if method == "operator" else 0.005
    for t in (0.02, 0.25, 0.5, 0.9):
        assert pair.error(path, t, side) < limit
    assert path.distance == pytest.approx(pair.distance, rel=limit)


def test_error_falls_fourfold_when_the_grid_is_refined():
    pair, errors = draw("warp", 0, (64, 64), split="validation"), []
    for shape in [(16, 16), (32, 32), (64, 64), (128, 128)]:
        frames = geonet.geodesic(*pair.ends(shape), method="classical").frames([0.25])
        errors.append(np.abs(frames - pair.frames((0.25,), shape)).sum())
    order = -np.polyfit(np.arange(len(errors)), np.log2(errors), 1)[0]
    assert order > 1.8


@pytest.mark.parametrize(("ndim", "side"), [(1, 333), (2, 128), (2, 50), (2, 10), (3, 60)])
def test_frames_can_be_drawn_on_any_grid(gaussians, ndim, side):
    pair = gaussians(ndim)
    path = geonet.geodesic(*pair.ends(SIDES[ndim]))
    assert max(pair.error(path, t, side) for t in (0, 0.3, 1)) < 0.012


def test_unequal_spacing_gives_the_geodesic_of_the_true_box(gaussians):
    pair = gaussians(2)
    source, target = (end.reshape(32, 2, 64).sum(1) for end in pair.ends(64))
    path = geonet.geodesic(source, target, spacing=(1 / 32, 1 / 64))
    assert pair.error(path, 0.5, 64) < 0.005
    assert path.distance == pytest.approx(pair.distance, rel=2e-3)


@pytest.mark.parametrize("route", ["steps", "entropic"])
@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_points_and_velocities_follow_the_affine_map(gaussians, ndim, route, request):
    if route == "entropic":
        request.getfixturevalue("entropic_only")
    pair, side = gaussians(ndim), SIDES[ndim]
    path = geonet.geodesic(*pair.ends(side), spacing=1 / side, method="classical")
    assert path.route == (route if ndim > 1 else "quantile")
    assert path.distance == pytest.approx(pair.distance, rel=5e-3)
    points = pair.means[0] + np.random.default_rng(0).uniform(-0.1, 0.1, (20, ndim))
    expected = 0.4 * points + 0.6 * pair.moved(points)
    moved = path.transport(points - 0.5 / side, t=0.6) + 0.5 / side
    np.testing.assert_allclose(moved, expected, atol=0.15 / side)
    cell = (side // 2,) * ndim
    here = (np.array(cell) + 0.5) / side
    mixed = 0.25 * np.eye(ndim) + 0.75 * pair.stretch
    offset = np.linalg.solve(mixed, here - 0.25 * pair.means[0] - 0.75 * pair.means[1])
    start = pair.means[0] + offset
    velocity = path.velocity(0.75)[:, *cell]
    np.testing.assert_allclose(velocity, pair.moved(start) - start, atol=0.15 / side)


@pytest.mark.usefixtures("entropic_only")
def test_entropic_frames_blur_by_a_fraction_of_a_cell(gaussians):
    pair = gaussians(2)
    assert pair.error(geonet.geodesic(*pair.ends(32)), 0.25, 32) < 0.015


@pytest.mark.parametrize("route", ["steps", "entropic"])
@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("side_moved", [0, 1])
def test_gradient_of_distance_matches_a_finite_difference(
    gaussians, ndim, side_moved, route, request
):
    if route == "entropic":
        request.getfixturevalue("entropic_only")
    side = 16 if ndim == 3 else 24
    ends = [torch.tensor(3 * end + 0.3 * end.mean()) for end in gaussians(ndim).ends(side)]
    direction = ends[side_moved] * torch.linspace(0, 1, side).view(-1, *(1,) * (ndim - 1))

    def distance(amount):
        moved = [end + amount * direction * (k == side_moved) for k, end in enumerate(ends)]
        return geonet.geodesic(*moved, spacing=0.5).distance

    amount = torch.zeros((), dtype=torch.float64, requires_grad=True)
    distance(amount).backward()
    assert amount.grad.item() == pytest.approx(
        (distance(0.3) - distance(-0.3)).item() / 0.6, rel=0.08
    )


def test_a_tighter_tolerance_is_met_on_a_finer_grid(gaussians):
    pair = gaussians(2)
    loose, tight = (geonet.geodesic(*pair.ends(24), tol=tol) for tol in (None, 2e-3))
    assert tight.residual <= 2e-3 < loose.residual
    assert pair.error(tight, 0.5, 24) < 0.005
