"""The learned reconstruction, through `geonet.resample` and `geonet.geodesic`."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import geonet
from geonet.cli.main import app
from geonet.networks import checkpoint
from geonet.networks.reconstruction.model import Reconstruction, recipe
from geonet.networks.reconstruction.symmetry import symmetries
from geonet_bench.families.balls import draw_balls
from geonet_bench.families.shapes import draw_discs, draw_torn

TIMES = (0, 0.25, 0.5, 0.75, 1)


def pooled(fine, cuts):
    blocks = fine.reshape([size for n in fine.shape for size in (n // cuts, cuts)])
    return blocks.sum(tuple(range(1, blocks.ndim, 2)))


def speckled(seed, shape):
    rng = np.random.default_rng(seed)
    masses = rng.lognormal(0, 2, shape) * (rng.random(shape) < 0.6)
    masses.flat[0] = 1
    return masses


def solid(draw, side, ndim=2, seed=0):
    pair = draw(np.random.default_rng(seed), (1.0,) * ndim)
    return np.array([pair.frame(t, (side,) * ndim) for t in TIMES])


def errors(frames, truth):
    return np.abs(frames - truth).reshape(len(truth), -1).sum(1)


@pytest.fixture(scope="module")
def wild(tmp_path_factory):
    """Checkpoints with large random weights: what holds by construction must hold for them too."""
    torch.manual_seed(0)
    paths = {ndim: tmp_path_factory.mktemp("wild") / "model.safetensors" for ndim in (2, 3)}
    for ndim, path in paths.items():
        model = Reconstruction(recipe("reconstruction", ndim, "").config)
        model.layers[-1].data *= 300
        checkpoint.save(path, model, {})
    return paths


shapes = st.lists(st.integers(2, 11), min_size=2, max_size=3).map(tuple)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), shapes, st.integers(2, 6), st.booleans())
def test_every_cell_keeps_its_mass_and_no_sub_cell_is_negative(wild, seed, shape, cuts, shipped):
    masses, ndim = speckled(seed, shape), len(shape)
    model = f"reconstruction-{ndim}d" if shipped else wild[ndim]
    fine = geonet.resample(masses, [cuts * n for n in shape], reconstruction=model)
    assert fine.min() >= 0
    np.testing.assert_allclose(pooled(fine, cuts), masses, rtol=1e-11, atol=1e-13)


@pytest.mark.parametrize("shipped", [True, False])
@pytest.mark.parametrize("shape", [(9, 12), (5, 6, 7)])
def test_it_follows_flips_transposition_and_scaling(wild, shape, shipped):
    masses, ndim = speckled(1, shape), len(shape)
    model = f"reconstruction-{ndim}d" if shipped else wild[ndim]

    def enlarged(values):
        return geonet.resample(values, np.multiply(values.shape, 4), reconstruction=model)

    def turned(values, matrix):
        flips = tuple(np.flatnonzero(matrix.sum(1) < 0))
        return np.flip(values.transpose(np.abs(matrix).argmax(1)), flips)

    fine = enlarged(masses)
    assert np.abs(fine - np.kron(masses, np.full((4,) * ndim, 0.25**ndim))).sum() > 0.1 * fine.sum()
    for matrix, scale in zip(symmetries(ndim), np.geomspace(1e-200, 1e200, 48), strict=False):
        found = enlarged(turned(masses, matrix) * scale) / scale
        assert np.abs(found - turned(fine, matrix)).sum() < 1e-5 * fine.sum()


@pytest.mark.parametrize("cuts", [2, 3, 4, 8])
@pytest.mark.parametrize(("ndim", "background"), [(2, 0), (2, 0.01), (3, 0)])
def test_a_flat_block_stays_flat(ndim, background, cuts):
    block = np.pad(np.ones((5, 4, 3)[:ndim]), (2, 4)) + background
    fine = geonet.resample(block, np.multiply(block.shape, cuts))
    np.testing.assert_allclose(fine, np.kron(block, np.ones((cuts,) * ndim)) / cuts**ndim, 1e-6)


@pytest.mark.parametrize(("draw", "ndim", "side"), [(draw_torn, 2, 48), (draw_balls, 3, 20)])
def test_a_sharp_shape_is_enlarged_with_a_third_of_the_splines_error(draw, ndim, side):
    truth = draw(np.random.default_rng(0), (1.0,) * ndim).frame(0, (4 * side,) * ndim)
    learned, spline = (
        np.abs(geonet.resample(pooled(truth, 4), truth.shape, method=method) - truth).sum()
        for method in ("auto", "classical")
    )
    assert learned < spline / 3


def test_a_smooth_density_keeps_the_spline(gaussians):
    ends = gaussians(2).ends(24)
    np.testing.assert_array_equal(
        geonet.resample(ends[0], (50, 70)), geonet.resample(ends[0], (50, 70), method="classical")
    )
    np.testing.assert_array_equal(
        geonet.geodesic(*ends).frames(0.3),
        geonet.geodesic(*ends, reconstruction="spline").frames(0.3),
    )


@pytest.mark.parametrize("shape", [(7,), (200,), (5, 9), (64, 3), (31, 45), (3, 4, 5), (1, 40)])
def test_any_shape_keeps_the_total_and_the_centre_of_mass(shape):
    ndim = len(shape)
    masses = np.pad(speckled(2, (8,) * ndim), 2)
    result = geonet.resample(masses, shape)
    assert result.shape == shape
    assert result.sum() == pytest.approx(masses.sum(), rel=1e-12)
    for axis in range(ndim):
        given, found = (
            np.average(np.indices(x.shape)[axis] + 0.5, weights=x) / x.shape[axis]
            for x in (masses, result)
        )
        assert abs(found - given) < 0.5 / min(shape[axis], 12)


def test_a_tensor_gives_a_tensor_of_its_type():
    masses = solid(draw_discs, 32)[0]
    result = geonet.resample(torch.tensor(masses).float(), (64, 64))
    assert result.dtype == torch.float32
    assert np.abs(result.numpy() - geonet.resample(masses, (64, 64))).sum() < 1e-5


@pytest.mark.parametrize(
    ("draw", "ndim", "side"), [(draw_discs, 2, 64), (draw_torn, 2, 64), (draw_balls, 3, 24)]
)
@pytest.mark.parametrize("method", ["auto", "operator"])
def test_frames_of_sharp_shapes_beat_the_splines(draw, ndim, side, method):
    truth = solid(draw, side, ndim)
    learned, spline = (
        errors(geonet.geodesic(*truth[::4], method=method, **options).frames(TIMES), truth).max()
        for options in ({}, {"reconstruction": "spline"})
    )
    assert learned < (0.5 if method == "auto" else 0.8) * spline


@pytest.mark.parametrize("route", ["midpoint", "plan"])
def test_finer_frames_of_a_sharp_shape_have_half_the_classical_error(route, request):
    if route == "plan":
        request.getfixturevalue("entropic_only")
    truth = solid(draw_torn, 160)
    ends = [pooled(end, 4) for end in truth[::4]]
    learned, spline = (
        errors(geonet.geodesic(*ends, method=method).frames(TIMES, (160, 160)), truth).max()
        for method in ("auto", "classical")
    )
    assert learned < 0.5 * spline


def test_finer_end_frames_and_still_frames_are_the_resampled_inputs():
    source, target = solid(draw_discs, 32)[::4]
    wanted = geonet.resample(source, (96, 96))
    for path, t in ((geonet.geodesic(source, target), 0), (geonet.geodesic(source, source), 0.4)):
        np.testing.assert_allclose(path.frames(t, (96, 96)), wanted, atol=1e-12)


def test_the_smooth_partner_of_a_sharp_input_keeps_the_spline():
    slope = np.exp(-np.indices((32, 32)).sum(0) / 2)
    frame = geonet.geodesic(solid(draw_discs, 32)[0], slope).frames(1, (128, 128))
    spline = geonet.resample(slope / slope.sum(), (128, 128), method="classical")
    assert np.abs(frame - spline).sum() < 1e-5


@pytest.mark.parametrize("margin", [0, 5])
@pytest.mark.parametrize("length", [1.5, 4])
def test_a_slope_that_is_cut_off_at_its_top_is_read_as_well_as_by_the_spline(length, margin):
    places = np.arange(128) / 4
    slope = np.exp(-places / length) * (places >= margin)
    truth = np.outer(slope / slope.sum(), (places >= 10) & (places < 20)) / 40
    learned, spline = (
        np.abs(geonet.resample(pooled(truth, 4), truth.shape, method=method) - truth).sum()
        for method in ("auto", "classical")
    )
    assert learned < spline


def test_a_sharp_shape_that_barely_changes_is_not_blurred():
    ring = solid(draw_torn, 32)[0]
    assert np.abs(geonet.geodesic(ring, ring.astype(np.float32)).frames(0.5) - ring).sum() < 2e-3


def test_an_empty_density_stays_empty():
    assert geonet.resample(np.zeros((3, 4), bool), (5, 2)).tolist() == [[0, 0]] * 5


def test_a_pair_is_read_the_same_alone_and_in_a_batch(gaussians):
    ends = np.array([solid(draw_discs, 32)[::4], gaussians(2).ends(32)])
    together = geonet.geodesics(ends[[0, 1, 0], 0], ends[[0, 1, 0], 1]).frames(0.5)
    for frame, pair in zip(together, ends, strict=False):
        np.testing.assert_allclose(frame, geonet.geodesic(*pair).frames(0.5), atol=1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reconstruction": "reconstruction-3d"}, "for 3-D densities"),
        ({"reconstruction": "lagrangian-2d"}, "pass it as model="),
        ({"model": "reconstruction-2d"}, "pass it as reconstruction="),
        ({"reconstruction": "cubic"}, "neither a checkpoint file nor a shipped name"),
        ({"reconstruction": 4}, "reconstruction is 4"),
    ],
)
def test_a_wrong_reconstruction_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        geonet.geodesic(np.eye(8), np.eye(8)[::-1], **options)


@pytest.mark.parametrize(
    ("masses", "shape", "message"),
    [
        (np.eye(4), (8,), "2 positive whole numbers"),
        (-np.eye(4), (8, 8), "masses has 4 negative cells"),
        (np.full((9, 9), 1e307), (4, 4), "Scale it down"),
        (np.ones((2,) * 4), (4,) * 4, "4 axes"),
        (np.eye(4), (10**6, 10**6), "GB of memory"),
    ],
)
def test_bad_input_to_resample_is_named(masses, shape, message):
    with pytest.raises(ValueError, match=message):
        geonet.resample(masses, shape)


def test_a_user_can_train_it_on_sharper_files_of_any_size(tmp_path):
    def rings(seed, shape):
        rng, places = np.random.default_rng(seed), np.moveaxis(np.indices(shape), 0, -1)
        return (4 * np.sin(np.linalg.norm(places - rng.uniform(0, 99, 2), axis=-1) / 4)).clip(0, 1)

    for seed, shape in enumerate([(300, 150), (90, 140), (64, 64)]):
        np.save(tmp_path / f"{seed}.npy", rings(seed, shape))
    model = tmp_path / "own.safetensors"
    command = f"train --data {tmp_path} -o {model}"
    first = f"{command} --model reconstruction --steps 60 --batch 2 --set channels=6 --set depth=2"
    assert CliRunner().invoke(app, first.split()).exit_code == 0
    assert CliRunner().invoke(app, f"{command} --resume --steps 400".split()).exit_code == 0
    truth = rings(9, (128, 128))
    own, spline = (
        np.abs(geonet.resample(pooled(truth, 4), truth.shape, reconstruction=x) - truth).sum()
        for x in (model, "spline")
    )
    assert own < 0.6 * spline


@pytest.mark.parametrize("shape", [(8, 40), (64,)])
def test_data_too_small_to_pool_is_refused(tmp_path, shape):
    np.save(tmp_path / "stack.npy", np.ones((3, *shape)))
    command = f"train --model reconstruction --data {tmp_path}/stack.npy --steps 2 -o {tmp_path}/m"
    result = CliRunner().invoke(app, command.split())
    assert "at least 16 cells" in str(result.exception)
