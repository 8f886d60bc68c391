"""Values carried along the flow, against flows that are known."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import geonet
from geonet_bench.families.catalogue import draw

ROWS, COLUMNS = np.indices((48, 64))
TEXTURE = np.random.default_rng(0).random((48, 64, 3))


def disc(row, column, radius):
    return np.hypot(ROWS - row, COLUMNS - column) < radius


def band(first, stop):
    return (abs(ROWS - 23.5) < 8) & (first <= COLUMNS) & (stop > COLUMNS)


def centres(shape):
    return np.moveaxis(np.indices(shape, float), 0, -1)


SOURCE, TARGET = disc(16, 16, 9), disc(28, 44, 9)


def shifted(values):
    """Return where the values are halfway from `SOURCE` to `TARGET`."""
    return np.roll(values, (6, 14), (0, 1))


@pytest.fixture(params=["midpoint", "plan"])
def route(request):
    if request.param == "plan":
        request.getfixturevalue("entropic_only")


@pytest.fixture(scope="module")
def shift():
    return geonet.geodesic(SOURCE, TARGET)


@pytest.mark.parametrize("spacing", [None, (3, 0.5)])
def test_a_shift_by_whole_cells_blurs_nothing_and_leaves_the_background(route, spacing):
    path, picture = geonet.geodesic(SOURCE, TARGET, spacing=spacing), TEXTURE * SOURCE[..., None]
    error = np.abs(path.warp(picture, 0.5) - shifted(picture))
    assert error[shifted(SOURCE)].mean() < 0.02
    assert not error[~disc(22, 30, 10.5)].any()


@pytest.mark.parametrize(("ndim", "side"), [(1, 64), (2, 48), (3, 24)])
@pytest.mark.parametrize("t", [0.3, 1])
def test_each_cell_takes_the_value_at_its_origin(gaussians, ndim, side, t):
    pair, places = gaussians(ndim), (centres((side,) * ndim) + 0.5) / side
    path, frame = geonet.geodesic(*pair.ends(side)), pair.frame(t, side)
    origins = path.warp(places, t)
    misses = np.linalg.norm((1 - t) * origins + t * pair.moved(origins) - places, axis=-1)
    assert (frame * misses).sum() * side < 0.05


def test_values_from_the_target_meet_their_particles(gaussians):
    pair, places = gaussians(2), (centres((48, 48)) + 0.5) / 48
    path = geonet.geodesic(*pair.ends(48))
    misses = path.warp(places, 0.3, from_target=True) - pair.moved(path.warp(places, 0.3))
    assert (pair.frame(0.3, 48) * np.linalg.norm(misses, axis=-1)).sum() * 48 < 0.1
    np.testing.assert_array_equal(path.warp(places, 1, from_target=True), places)


@pytest.mark.parametrize("t", [0.5, 1])
def test_a_fivefold_dilation_leaves_no_holes(route, t):
    small, middle = disc(24, 32, 4.3), np.array([24, 32])
    path, scale = geonet.geodesic(small, disc(24, 32, 21.5)), 1 + 4 * t
    origins = path.warp(np.where(small[..., None], centres(small.shape), np.nan), t)
    assert np.isfinite(origins[disc(24, 32, 4.3 * scale - 1)]).all()
    misses = origins - middle - (centres(small.shape) - middle) / scale
    assert np.abs(misses[disc(24, 32, 3 * scale)]).mean() < 0.1


@pytest.mark.parametrize("t", [0.25, 0.53, 0.95, 1])
def test_a_tear_keeps_its_sides_apart_and_its_gap_empty(route, t):
    path = geonet.geodesic(band(22, 42), band(4, 14) | band(50, 60))
    sides = path.warp(np.sign(COLUMNS - 31.5) * band(22, 42), t)
    covered = np.abs(np.abs(COLUMNS - 31.5) - 5 - 18 * t)
    inside = band(0, 64) & (covered < 5.25)
    np.testing.assert_allclose(sides[inside], np.sign(COLUMNS - 31.5)[inside], atol=0.02)
    assert not sides[covered > 6].any()


@pytest.mark.parametrize("t", [0.5, 1])
def test_parts_that_meet_keep_their_labels_up_to_the_seam(route, t):
    labels = 3 * disc(10, 10, 7) + 200 * disc(10, 53, 7) + 17 * disc(38, 32, 7)
    path = geonet.geodesic(labels > 0, disc(24, 32, 12))
    moved, frame = path.warp(labels, t), path.frames(t)
    assert set(np.unique(moved)) == {0, 3, 17, 200}
    for label in (3, 17, 200):
        assert frame[moved == label].sum() == pytest.approx(1 / 3, abs=0.03)
    assert np.count_nonzero(moved) < 1.35 * np.count_nonzero(labels)


def test_a_frame_that_a_shear_makes_faint_is_not_taken_for_haze():
    across, down = np.zeros((2, 240, 240), bool)
    across[120], down[:, 120] = True, True
    across[:, :2], down[:2] = True, True
    path = geonet.geodesic(across, down)
    assert path.frames(0.5)[path.warp(across, 0.5)].sum() > 0.985


def test_without_a_background_empty_cells_take_the_nearest_value():
    moved = geonet.geodesic(np.ones(8), [0, 0, 0, 1, 1, 0, 0, 0]).warp(np.arange(8.0), 1)
    np.testing.assert_allclose(moved, [1.5] * 4 + [5.5] * 4, atol=1e-3)


def test_nothing_moves_on_a_still_path():
    np.testing.assert_array_equal(geonet.geodesic(SOURCE, SOURCE).warp(TEXTURE, 0.4), TEXTURE)


def test_a_published_network_warps_as_it_transports():
    source, target = draw("gmm2d", 0, (32, 32), split="validation").ends((32, 32))
    path = geonet.geodesic(source, target, method="operator", model="paper-gmm2d")
    misses = path.transport(path.warp(centres((32, 32)), 0.5), 0.5) - centres((32, 32))
    assert (path.frames(0.5) * np.linalg.norm(misses, axis=-1)).sum() < 0.1


@pytest.mark.parametrize(
    ("dtype", "channels", "labels", "blended"),
    [
        (np.float32, (), None, True),
        (np.uint8, (3,), None, True),
        (np.uint8, (), None, False),
        (np.int64, (3,), None, False),
        (np.uint8, (3,), True, False),
        (np.float16, (), True, False),
        (">u2", (), False, True),
    ],
)
def test_floats_and_colour_pictures_are_blended_by_default(shift, dtype, channels, labels, blended):
    values = (200 * np.random.default_rng(1).integers(0, 2, (48, 64, *channels))).astype(dtype)
    moved = shift.warp(values, 0.3, labels=labels)
    assert (moved.dtype, len(np.unique(moved)) > 2) == (values.dtype, blended)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(
    st.lists(st.integers(1, 7), min_size=1, max_size=3),
    st.sampled_from([0, 0.5]),
    st.floats(0, 1),
    st.integers(0, 999),
)
def test_no_value_is_invented(shape, empty, t, seed):
    rng = np.random.default_rng(seed)
    ends = (rng.random((2, *shape)) - empty).clip(0)
    ends.reshape(2, -1)[:, 0] += 0.1
    path = geonet.geodesic(*ends, spacing=rng.uniform(0.5, 2, len(shape)), tol=2)
    values = np.stack([np.full(shape, 0.1), rng.normal(size=shape)], -1)
    moved = path.warp(values, t)
    assert (moved[..., 0] == 0.1).all()
    assert (
        values[..., 1].min() <= moved[..., 1].min() <= moved[..., 1].max() <= values[..., 1].max()
    )
    labels = rng.integers(2**62, 2**62 + 9, (*shape, 2))
    rows = [set(map(tuple, x.reshape(-1, 2).tolist())) for x in (path.warp(labels, t), labels)]
    assert rows[0] <= rows[1]
    start = path.warp(values, 0)
    assert np.array_equal(start, values)
    assert not np.shares_memory(start, values)


def test_a_batch_takes_shared_values_or_each_pair_s_own(shift):
    batch = geonet.geodesics([SOURCE, SOURCE], [TARGET, SOURCE])
    alone = shift.warp(TEXTURE, 0.3)
    np.testing.assert_allclose(batch.warp(TEXTURE, 0.3), [alone, TEXTURE], atol=1e-3)
    np.testing.assert_allclose(batch.warp([TEXTURE, -TEXTURE], 0.3), [alone, -TEXTURE], atol=1e-3)
    assert batch.warp(SOURCE, 0).shape == (2, 48, 64)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.int16, torch.bool])
def test_tensors_keep_their_type(shift, kind, dtype):
    path, values = geonet.geodesic(kind(SOURCE), kind(TARGET)), torch.tensor(SOURCE).to(dtype)
    moved = path.warp(values, 0.5)
    assert moved.dtype == dtype
    np.testing.assert_array_equal(moved.double(), shift.warp(SOURCE, 0.5))
    assert type(path.warp(SOURCE, 0.5)) is type(kind(SOURCE))


@pytest.mark.parametrize(
    ("values", "options", "words"),
    [
        (np.ones((3, 48, 64)), {}, "last axis of channels"),
        (np.ones((48, 64, 0)), {}, "has shape"),
        (1.0, {}, "has shape"),
        (TEXTURE * 1j, {}, "real numbers"),
        (np.where(disc(16, 16, 1), np.nan, 0), {}, "in 1 cells that have mass"),
        (TEXTURE, {"t": 1.5}, "outside"),
        (TEXTURE, {"t": [0.2, 0.4]}, "one number"),
        (TEXTURE, {"labels": SOURCE}, "True or False"),
        (np.broadcast_to(0.0, (48, 64, 10**7)), {}, "memory"),
    ],
)
def test_bad_input_is_refused(shift, values, options, words):
    with pytest.raises(ValueError, match=words):
        shift.warp(values, **{"t": 0.5, **options})


def test_a_long_line_keeps_fractions_of_a_cell():
    source = np.zeros(2**21)
    source[-40:-20] = 1
    ramp = np.arange(2.0**21)
    moved = geonet.geodesic(source, np.roll(source, 10)).warp(ramp, 0.33)
    np.testing.assert_allclose(moved[-35:-20], ramp[-35:-20] - 3.3, rtol=0, atol=1e-3)


def test_a_model_s_axis_of_one_cell_is_not_read_past():
    source = np.exp(-((COLUMNS[:1].T - 24.0) ** 2) / 50)
    path = geonet.geodesic(source, np.roll(source, 8), model="lagrangian-2d")
    np.testing.assert_allclose(path.warp(COLUMNS[:1].T * 1.0, 1)[24:40, 0], range(16, 32), atol=0.1)
