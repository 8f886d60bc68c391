from dataclasses import replace

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from geonet.data.mixtures import Mixture
from geonet_bench.families.catalogue import FAMILIES, draw
from geonet_bench.families.folder import read_pairs
from geonet_bench.families.pair import pool
from geonet_bench.families.pictures import Pictures
from geonet_bench.families.product import Product
from geonet_bench.families.shapes import Polygons

CLOSED = [("warp", (32, 24)), ("product", (24, 32)), ("discs", (32, 32)), ("torn", (28, 32))]


def centres(shape):
    return (np.indices(shape).reshape(len(shape), -1).T + 0.5) / max(shape)


def exact_distance(source, target):
    points = centres(source.shape)
    return ot.emd2(source.ravel(), target.ravel(), ot.dist(points), numItermax=10**7) ** 0.5


@pytest.mark.parametrize(("family", "shape"), CLOSED)
def test_closed_forms_are_shortest_paths_at_constant_speed(family, shape):
    pair = draw(family, 0, shape)
    source, quarter, target = pair.frames((0, 0.25, 1), shape)
    whole, cell = pair.distance(), 1 / max(shape)
    # Moving between cell centres adds up to cell^2 / 4 on each axis to the squared distance.
    for start, end, part in (source, target, 1), (source, quarter, 0.25), (quarter, target, 0.75):
        excess = exact_distance(start, end) ** 2 - (part * whole) ** 2
        assert -0.003 * whole**2 < excess < cell**2 / 2 + 0.003 * whole**2


@pytest.mark.parametrize(("family", "shape"), CLOSED)
@settings(max_examples=4, deadline=None, derandomize=True, database=None)
@given(index=st.integers(0, 10**6), t=st.floats(0, 1))
def test_closed_forms_agree_across_grids_and_move_their_centre_linearly(family, shape, index, t):
    pair, fine = draw(family, index, shape), tuple(8 * n for n in shape)
    frames = pair.frames((0, t, 1), fine)
    assert abs(pool(frames[1], shape) - pair.frame(t, shape)).sum() < 1e-6
    start, middle, end = frames.reshape(3, -1) @ centres(fine)
    np.testing.assert_allclose(middle, (1 - t) * start + t * end, atol=2e-5)


@pytest.mark.parametrize("shape", [(32, 32), (16, 16, 16)])
def test_warp_has_converged_in_its_quadrature(shape):
    pair = draw("warp", 1, shape)
    finer = replace(pair, nodes=pair.nodes * 5 // 4)
    assert abs(pair.frame(1, shape) - finer.frame(1, shape)).sum() < 5e-5


def test_geodesic_of_two_gaussians_interpolates_mean_and_deviation():
    def gaussian(mean, deviation):
        return Mixture((1.0,), np.ones(1), np.array([[mean]]), np.array([[[deviation**2]]]))

    pair = Product((1.0,), ((gaussian(0.3, 0.03), gaussian(0.6, 0.07)),))
    expected = np.diff(norm.cdf(np.linspace(0, 1, 101), 0.375, 0.04))
    assert abs(pair.frame(0.25, (100,)) - expected).sum() < 1e-6
    assert pair.distance() == pytest.approx(np.hypot(0.3, 0.04), rel=1e-5)


def test_a_moving_triangle_covers_exact_areas_and_leaves_exact_zeros():
    triangle = np.array([[[0.5, 0.5], [2.5, 0.5], [0.5, 2.5]]]) / 4
    pair = Polygons((1.0, 1.0), triangle, triangle + np.array([0.25, 0]))
    areas = np.array([[2, 4, 1, 0], [4, 4, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]) / 16
    np.testing.assert_allclose(pair.ends((4, 4)), [areas, np.roll(areas, 1, axis=0)], rtol=1e-12)
    assert pair.distance() == pytest.approx(0.25)


@pytest.mark.parametrize("family", sorted(FAMILIES.keys() - {"cifar", "dotmark", "gmm3d"}))
def test_a_draw_depends_on_its_index_seed_and_split_alone(family):
    shape = FAMILIES[family].shape
    first = draw(family, 0, shape).ends(shape)
    np.testing.assert_array_equal(first, draw(family, 0, shape).ends(shape))
    np.testing.assert_allclose(first.reshape(len(first), -1).sum(axis=1), 1)
    for other in ({"index": 3}, {"index": 0, "seed": 1}, {"index": 0, "split": "validation"}):
        assert abs(draw(family, shape=shape, **other).ends(shape)[:2] - first[:2]).sum() > 0.01


def test_poster_pairs_take_the_three_component_counts_in_turn():
    pairs = [draw("gmm2d-poster", index, (32, 32)) for index in range(4)]
    counts = [np.count_nonzero(pair.pair.weights, axis=1).tolist() for pair in pairs]
    assert counts == [[3, 2], [4, 2], [5, 2], [3, 2]]
    assert pairs[1].variant == "k0=4,k1=2"


def test_a_picture_of_a_ramp_is_the_same_ramp_on_a_finer_grid():
    def ramp(cells):
        values = np.add.outer(np.arange(cells) + 0.5, np.full(cells, cells))
        return np.array([values, values.T]) / values.sum()

    np.testing.assert_allclose(Pictures(ramp(32)).ends((128, 128)), ramp(128), rtol=1e-9)


def test_a_folder_is_paired_in_natural_order(tmp_path):
    for number in (1, 2, 9, 10):
        np.save(tmp_path / f"scan{number}.npy", np.arange(6.0) + number)
    pairs = read_pairs(tmp_path)
    assert [pair.variant for pair in pairs] == ["scan1.npy to scan2.npy", "scan9.npy to scan10.npy"]
    np.testing.assert_allclose(pairs[0].ends((6,))[0], np.arange(1, 7) / 21)


@pytest.mark.parametrize(
    ("arrays", "complaint"),
    [
        ([np.ones(4)] * 3, "has 3 readable files"),
        ([np.ones(4), np.zeros(4)], r"1\.npy has no mass"),
        ([np.ones((8, 8)), np.ones((8, 16))], "same proportions"),
    ],
)
def test_a_folder_that_cannot_be_paired_is_refused(tmp_path, arrays, complaint):
    for number, array in enumerate(arrays):
        np.save(tmp_path / f"{number}.npy", array)
    with pytest.raises(ValueError, match=complaint):
        read_pairs(tmp_path)
