import inspect
import pickle

import numpy as np
import pytest
import torch

import geonet
from geonet.interface.hints import MatrixOptions, Options
from geonet.interface.inputs import grid_of

rng = np.random.default_rng(0)
A, B = rng.integers(1, 9, (2, 12, 14))
CLOUD = rng.standard_normal((200, 2))


def spoiled(value):
    cells = A.astype(float)
    cells[3, 4:6] = value
    return cells


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.astype(np.uint8),
        lambda x: x.astype(np.float16),
        lambda x: x.astype(">f4"),
        lambda x: x.tolist(),
        lambda x: x.T.copy().T,
        lambda x: x[::-1].copy()[::-1],
        lambda x: x * 1e307,
        lambda x: x * 1e-300,
        read_only,
    ],
)
def test_every_way_of_holding_the_same_masses_gives_the_same_frames(convert):
    frames = geonet.geodesic(convert(A), convert(B)).frames([0.3])
    assert frames.dtype == np.float64
    np.testing.assert_allclose(frames, geonet.geodesic(A, B).frames([0.3]), atol=1e-6)


def test_masks_count_as_masses():
    masks = A > 4, B > 4
    expected = geonet.geodesic(*(1.0 * mask for mask in masks)).distance
    assert geonet.geodesic(*masks).distance == expected


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        (spoiled(np.nan), B, {}, "source has 2 NaN cells"),
        (A, spoiled(np.inf), {}, "target has 2 infinite cells"),
        (A, spoiled(-0.3), {}, r"target has 2 negative cells \(lowest -0.3\)"),
        (0 * A, B, {}, "source has zero mass"),
        (A, B.T, {}, r"\(12, 14\) and target has shape \(14, 12\)"),
        (np.ones((2,) * 4), np.ones((2,) * 4), {}, "4 axes"),
        (1.0, 2.0, {}, "0 axes"),
        ([], [], {}, "empty"),
        ([[1, 2], [3]], B, {}, "not a rectangular array"),
        (torch.tensor(A).to_sparse(), B, {}, "sparse tensor"),
        (A, B, {"device": "meta"}, "cannot be used"),
        (A * 1j, B, {}, "real numbers"),
        (np.ma.masked_less(A, 3), B, {}, "masked cells"),
        (np.ones((8, 8, 3)), np.ones((8, 8, 3)), {}, "colour image"),
        (np.ones((8, 8, 4)), np.ones((8, 8, 4)), {"spacing": 2}, "colour image"),
        (np.ones((3, 8, 8)), np.ones((3, 8, 8)), {}, "colour image"),
        (np.ones((4, 8, 9)), np.ones((4, 8, 9)), {"spacing": 2}, "colour image"),
        (CLOUD, np.add(CLOUD, (3, 4)), {}, "list of points.*histogramdd"),
        (CLOUD.T, CLOUD.T + 1, {"spacing": 2}, "list of points"),
        (np.ones((50, 3)), np.ones((50, 3)), {}, "list of points"),
        (A, spoiled(-1e-9), {}, "target has 2 negative cells"),
        (A, B, {"spacing": (1, 2, 3)}, "one for each of the 2 axes"),
        (A, B, {"spacing": 0}, "positive"),
        (A, B, {"method": "sinkhorn"}, "choose from auto, operator, classical"),
        (A, B, {"tol": -1}, "tol is -1"),
        (A, B, {"tol": 0.1, "method": "operator"}, "takes no tol"),
        (A, B, {"model": "lagrangian-2d", "method": "classical"}, "takes no model"),
        (A, B, {"model": "lagrangian-3d"}, "for 3-D densities"),
        (A, B, {"model": "paper-gmm2d"}, "Only a Lagrangian model"),
        (A, B, {"model": __file__}, "not a safetensors file"),
        (A, B, {"device": "abacus"}, "cannot be used"),
        (*[np.broadcast_to(1.0, (2000,) * 3)] * 2, {}, "GB of memory, over the limit of 16"),
    ],
)
def test_bad_input_is_refused_with_its_cause(source, target, options, message):
    with pytest.raises(ValueError, match=message):
        geonet.geodesic(source, target, **options)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda path: path.frames([0, 1.5]), r"t = 1.5 is outside \[0, 1\]"),
        (lambda path: path.frames([np.nan]), "outside"),
        (lambda path: path.frames([0.5], shape=(8,)), "2 positive whole numbers"),
        (lambda path: path.frames([0.5], shape=(10**6, 10**6)), "GB of memory"),
        (lambda path: path.velocity(-0.1), "outside"),
        (lambda path: path.transport([[1, 2, 3]]), r"must be \(count, 2\)"),
        (lambda path: path.transport([[13, 2]]), "inside the box"),
    ],
)
def test_bad_questions_to_a_path_are_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(geonet.geodesic(A, B))


@pytest.mark.parametrize("shape", [(3000, 4000), (256, 256, 256)])
def test_a_photograph_and_a_large_volume_fit_under_the_default_limit(shape):
    ones = np.broadcast_to(1.0, shape)
    assert grid_of({"source": ones, "target": ones}, None, "single").shape == shape


def test_three_spacings_mark_a_thin_volume():
    source, target = np.zeros((2, 8, 8, 3))
    source[2, 2, 0] = target[2, 2, 2] = 1
    assert geonet.geodesic(source, target, spacing=(1, 1, 1)).distance == pytest.approx(2, abs=0.01)


def test_two_spacings_mark_a_thin_picture():
    source, target = np.zeros((2, 200, 2))
    source[20:40] = target[50:70] = 1
    assert geonet.geodesic(source, target, spacing=(1, 1)).distance == pytest.approx(30)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [np.asarray, torch.tensor])
def test_round_off_below_zero_counts_as_zero(dtype, kind):
    source = np.pad(A, 6).astype(dtype)
    noisy = np.fft.ifft2(np.fft.fft2(source)).real
    assert noisy.min() < 0
    frames = [geonet.geodesic(kind(x), np.pad(B, 6)).frames([0]) for x in (source, noisy)]
    assert frames[1].min() == 0
    np.testing.assert_allclose(*frames, atol=1e-7)


def test_a_single_row_is_a_line_with_no_motion_across_it():
    path = geonet.geodesic([[1, 0, 0, 0, 0]], [[0, 0, 0, 0, 1]], spacing=(7, 2))
    np.testing.assert_allclose(path.frames(0.5, shape=(2, 5)), [[0, 0, 0.5, 0, 0]] * 2, atol=1e-9)
    np.testing.assert_allclose(path.velocity(0.5)[:, 0, 2], [0, 8], atol=1e-6)
    np.testing.assert_allclose(path.transport([[1, 0]]), [[1, 8]], atol=1e-6)


@pytest.mark.parametrize("method", ["auto", "classical", "operator"])
def test_a_batch_gives_each_pair_its_own_answer(gaussians, method, monkeypatch):
    monkeypatch.setattr("geonet.solve.choice.CPU_CHUNK_CELLS", 3 * 24 * 24)
    near, far = gaussians(2).ends(24)
    dots = np.zeros((2, 24, 24))
    dots[0, 3, 4] = dots[0, 20, 9] = dots[1, 7, 21] = 1
    pairs = [(near, far), (far, near + near.mean()), (near, far.T), (near, near), (far, near)]
    pairs += [tuple(dots), (far, near)] * (method != "operator")
    batch = geonet.geodesics(*zip(*pairs, strict=True), method=method)
    frames, moved = batch.frames([0.2, 1]), batch.transport([[10, 13]])
    for k, pair in enumerate(pairs):
        alone = geonet.geodesic(*pair, method=method)
        assert batch.route[k] == alone.route
        assert np.abs(frames[k] - alone.frames([0.2, 1])).sum() < 1e-3
        assert batch.distance[k] == pytest.approx(alone.distance, abs=2e-3)
        np.testing.assert_allclose(moved[k], alone.transport([[10, 13]]), atol=0.05)


def test_a_list_of_tensors_is_a_batch_of_tensors():
    source = torch.tensor(1.0 * A, requires_grad=True)
    geonet.geodesics([source, source], np.stack([B, B])).distance.sum().backward()
    assert source.grad.abs().max() > 0


def test_a_bad_pair_in_a_batch_is_named():
    with pytest.raises(ValueError, match="target 1 has 2 NaN cells"):
        geonet.geodesics([A, A], [B, spoiled(np.nan)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_tensors_in_give_ordinary_tensors_out(dtype):
    path = geonet.geodesic(torch.tensor(A, dtype=dtype), torch.tensor(B, dtype=dtype))
    members = path.frames([0.5]), path.velocity(0), path.transport([[1, 1]]), path.distance
    assert all(member.dtype == dtype and not member.is_inference() for member in members)
    np.testing.assert_allclose(members[0], geonet.geodesic(A, B).frames([0.5]), atol=1e-7)


def test_distance_serves_as_a_loss(gaussians):
    source, target = map(torch.tensor, gaussians(2).ends(16))
    logits = (source + source.mean()).log().requires_grad_()
    optimiser, losses = torch.optim.Adam([logits], lr=0.2), []
    for _ in range(20):
        optimiser.zero_grad()
        losses.append(geonet.geodesic(logits.exp(), target).distance)
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.3 * losses[0]


def test_changing_inputs_or_results_does_not_change_the_path():
    source = A.astype(float)
    path = geonet.geodesic(source, B)
    before = path.frames([0, 0.25, 0.5, 0.75]).copy()
    source[:] = 0
    path.frames([0, 0.25, 0.5, 0.75])[:] = 0
    np.testing.assert_array_equal(path.frames([0, 0.25, 0.5, 0.75]), before)


def test_a_convergence_error_can_cross_between_processes():
    error = pickle.loads(pickle.dumps(geonet.ConvergenceError("stalled", geonet.geodesic(A, B))))
    assert (str(error), error.path.distance) == ("stalled", geonet.geodesic(A, B).distance)


def test_resample_has_no_default_shape():
    with pytest.raises(ValueError, match="shape is None"):
        geonet.resample(A, None)


@pytest.mark.parametrize("inputs", [[A, A], [A, B], [A + 20, B + 20, A + B], np.eye(3)])
def test_writing_into_a_barycenter_s_density_leaves_the_barycenter_unchanged(inputs):
    mean = geonet.barycenter(inputs)
    mean.density()[:] = 0
    assert mean.density().sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("function", "keywords"),
    [
        (geonet.geodesic, Options),
        (geonet.geodesics, Options),
        (geonet.barycenter, Options),
        (geonet.distances, MatrixOptions),
    ],
)
def test_a_type_checker_is_told_of_every_keyword(function, keywords):
    assert set(inspect.unwrap(function).__kwdefaults__) == keywords.__optional_keys__
