import numpy as np
import ot
import pytest
import torch

import geonet
from geonet.grid import Grid
from geonet.routes.midpoint.cropping import Crop
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.flow import MidpointFlow
from geonet.routes.midpoint.traits import densities_of
from hard_inputs import hard_pair

methods = pytest.mark.parametrize("method", ["auto", "classical"])


def lit(shape, *cells):
    masses = np.zeros(shape)
    for cell in cells:
        masses[cell] += 1
    return masses


def disc(centre, radius=4):
    return 1.0 * (np.hypot(*(np.indices((32, 48)) - np.reshape(centre, (2, 1, 1)))) <= radius)


@methods
@pytest.mark.parametrize(("start", "end"), [((3, 4), (27, 20)), ((0, 0, 0), (4, 8, 8))])
def test_one_pixel_stays_a_compact_spot_on_the_straight_line(start, end, method):
    shape = (32, 32) if len(start) == 2 else (6, 9, 11)
    path = geonet.geodesic(lit(shape, start), lit(shape, end), method=method)
    for t in (0.25, 0.5):
        assert (
            path.frames(t)[tuple(int(a + t * (b - a)) for a, b in zip(start, end, strict=True))]
            > 0.99
        )
    assert path.distance == pytest.approx(np.linalg.norm(np.subtract(start, end)), abs=0.01)


@methods
def test_a_narrow_peak_is_shifted_at_the_same_height(method):
    def peak(centre):
        return np.exp(-((np.arange(200) - centre) ** 2) / 1.5)

    path = geonet.geodesic(peak(20), peak(180), method=method)
    np.testing.assert_allclose(path.frames(0.25), peak(60) / peak(60).sum(), atol=1e-6)
    assert path.distance == pytest.approx(160)


@methods
def test_a_blob_splits_into_two_halves_that_fly_apart(method):
    whole = disc((15.5, 23.5), 8)
    left, right = whole * (np.arange(48) < 24), whole * (np.arange(48) >= 24)

    def apart(by):
        return np.roll(left, -by, 1) + np.roll(right, by, 1)

    path = geonet.geodesic(whole, apart(12), method=method)
    assert np.abs(path.frames(0.5) - apart(6) / whole.sum()).sum() < 0.05
    assert path.distance == pytest.approx(12, abs=0.1)


@methods
@pytest.mark.parametrize("shape", [(48, 48), (24, 24, 24)])
def test_a_box_shifted_by_whole_cells_keeps_its_edges(shape, method):
    box, axes = lit(shape, (slice(3, 10),) * len(shape)), tuple(range(len(shape)))
    path = geonet.geodesic(box, np.roll(box, 8, axes), method=method)
    for t in (0.25, 0.5):
        assert np.abs(path.frames(t) - np.roll(box, int(8 * t), axes) / box.sum()).sum() < 0.01


@methods
def test_far_apart_discs_translate(method):
    path = geonet.geodesic(disc((5, 5)), disc((25, 41)), method=method)
    assert np.abs(path.frames(0.25) - disc((10, 14)) / disc((10, 14)).sum()).sum() < 0.05


@methods
@pytest.mark.parametrize("shape", [(9,), (20, 31), (5, 6, 7), (1, 1)])
def test_identical_inputs_give_a_constant_path(shape, method):
    masses = np.random.default_rng(0).random(shape)
    path = geonet.geodesic(masses, 3 * masses, method=method)
    np.testing.assert_allclose(path.frames(0.3), masses / masses.sum(), atol=1e-15)
    assert path.distance == 0
    assert not path.velocity(0.5).any()


@methods
@pytest.mark.parametrize("kind", ["scattered", "magnitudes", "speck"])
@pytest.mark.parametrize("shape", [(2, 3), (1, 50), (20, 20), (6, 7, 11)])
def test_distance_is_within_half_a_cell_of_the_linear_program(shape, kind, method):
    rng = np.random.default_rng(5)
    source, target = 10 ** rng.uniform(-30 * (kind == "magnitudes"), 0, (2, *shape))
    if kind != "magnitudes":
        source, target = (
            lit(shape, *map(tuple, rng.integers(0, shape, (5, len(shape))))) for _ in "ab"
        )
    if kind == "speck":
        target = source + 0.003 * target
    spacing = (1.0, 0.5, 0.8)[: len(shape)]
    points = np.indices(shape).reshape(len(shape), -1).T * spacing
    cost = ot.emd2(source.ravel() / source.sum(), target.ravel() / target.sum(), ot.dist(points))
    path = geonet.geodesic(source, target, method=method, spacing=spacing)
    assert path.distance == pytest.approx(np.sqrt(cost), abs=0.5)


def test_the_check_catches_a_folded_flow_that_fits_both_ends():
    """Two blobs that swap places match at both ends, but their paths cross."""
    columns, grid = np.tile(np.arange(64.0), (8, 1)), Grid((8, 64), (1.0, 1.0))
    blobs = sum(np.exp(-((columns - centre) ** 2) / 4) for centre in (22, 42))
    masses = np.array([[blobs, blobs]]) / blobs.sum()
    potential = (-20 * np.tanh((columns - 31.5) / 0.5)).cumsum(1)[None, None]
    ends = Ends(densities_of(masses)[0], grid)
    flow = MidpointFlow(masses, Crop.of_whole(grid, 1), ends, potential)
    assert flow.gap().item() > 0.5


def test_an_impossible_tolerance_raises_with_the_best_result(gaussians):
    pair = gaussians(2)
    with pytest.raises(geonet.ConvergenceError, match="did not reach tol=1e-14") as caught:
        geonet.geodesic(*pair.ends(24), tol=1e-14)
    assert caught.value.residual == caught.value.path.residual > 1e-14
    assert pair.error(caught.value.path, 0.5, 24) < 0.02


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (lit((32, 48), (3, 5), (20, 2)), lit((32, 48), (13, 15), (30, 9), (2, 40))),
        (disc((10, 12), 7), disc((20, 30), 9)),
        (lit((1, 50), (0, 3), (0, 20)), lit((1, 50), (0, 10), (0, 30), (0, 45))),
    ],
)
@pytest.mark.parametrize("cell", [(0, 47), (-1, 22)])
def test_gradient_in_an_empty_cell_matches_the_linear_program(source, target, cell):
    costs = ot.dist(np.indices(source.shape).reshape(2, -1).T)

    def exact(amount):
        a, b = (source / source.sum() + amount * lit(source.shape, cell)).ravel(), target.ravel()
        return np.sqrt(ot.emd2(a[a > 0] / a.sum(), b[b > 0] / b.sum(), costs[np.ix_(a > 0, b > 0)]))

    weights = torch.tensor(source / source.sum(), requires_grad=True)
    geonet.geodesic(weights, torch.tensor(target)).distance.backward()
    assert weights.grad[cell].item() == pytest.approx((exact(1e-4) - exact(0)) / 1e-4, abs=0.7)


@pytest.mark.parametrize("shape", [(5000,), (40, 40), (1, 9, 9)])
def test_the_network_alone_gives_densities_and_a_sane_distance_on_spikes(shape):
    source, target = lit(shape, (0,) * len(shape)), lit(shape, (-1,) * len(shape))
    path = geonet.geodesic(source, target, method="operator", model=f"lagrangian-{len(shape)}d")
    frames = path.frames([1e-6, 0.5]).reshape(2, -1)
    assert frames.min() >= 0
    np.testing.assert_allclose(frames.sum(1), 1)
    assert path.distance > 0.999 * np.linalg.norm(np.subtract(shape, 1))


@methods
@pytest.mark.parametrize("shape", [(48, 48), (12, 12, 12)])
def test_pixel_noise_that_barely_moves_is_not_blurred(shape, method):
    source = np.pad(1.0 * (np.random.default_rng(0).random(shape) < 0.4), (0, 5))
    first, middle, last = (
        source + lit(source.shape, (k,) + (-1,) * (len(shape) - 1)) for k in (0, 2, 4)
    )
    path = geonet.geodesic(first, last, method=method)
    assert np.abs(path.frames(0.5) - middle / middle.sum()).sum() < 0.015


@methods
def test_a_faint_far_speck_counts_in_the_distance(method):
    points = np.indices((32, 32)).reshape(2, -1).T

    def scene(blob, speck):
        masses = np.exp(-((points - blob) ** 2).sum(1) / 11.5)
        return 0.9877 * masses / masses.sum() + 0.0123 * lit((32, 32), speck).ravel()

    source, target = scene((5, 5), (31, 31)), scene((6.3, 5), (31, 2))
    path = geonet.geodesic(source.reshape(32, 32), target.reshape(32, 32), method=method)
    exact = np.sqrt(ot.emd2(source, target, ot.dist(points)))
    assert path.distance == pytest.approx(exact, abs=0.2)


@methods
@pytest.mark.parametrize("stride", [1, 2])
def test_a_small_shift_of_a_large_pattern_is_a_translation(stride, method):
    source = np.zeros((128, 128))
    source[2:-6:stride, 2:-6] = 1
    path = geonet.geodesic(source, np.roll(source, 4, 1), method=method)
    assert path.distance == pytest.approx(4, abs=0.02)
    np.testing.assert_allclose(path.transport([[60, 60]]), [[60, 64]], atol=0.2)


@methods
def test_a_thin_line_that_swells_is_drawn_truly_near_its_own_end(method):
    pair, times = hard_pair(3, 725), np.array([0, 0.03, 1])
    frames = geonet.geodesic(pair.source, pair.target, method=method).frames(times)
    start, early, end = frames.sum(1) @ np.arange(32)
    assert early == pytest.approx(start + 0.03 * (end - start), abs=0.1)
