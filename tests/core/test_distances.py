"""`geonet.distances`, against closed forms and the geodesic's own distance."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import geonet
from geonet.data.mnist import read_mnist
from geonet.routes.midpoint import drawing, problem
from geonet.routes.plan import distances as plan_distances


def bumps(count, shape, seed=0, floor=0.0):
    """Return round Gaussians, and the W2 between them if there is no ``floor``."""
    rng, ndim = np.random.default_rng(seed), len(shape)
    centres = rng.uniform(0.4, 0.6, (count, ndim)) * shape
    widths = rng.uniform(0.06, 0.09, (count, 1)) * min(shape)
    places = np.indices(shape).reshape(ndim, -1)
    squares = ((places - centres[..., None]) ** 2).sum(1) / (2 * widths**2)
    # Values at the cells' middles are the cell masses of a Gaussian with 1/12 less variance.
    points = np.hstack([centres, (ndim * (widths**2 - 1 / 12)) ** 0.5])
    exact = np.linalg.norm(points[:, None] - points, axis=2)
    return np.exp(-squares).reshape(count, *shape) + floor, exact


@pytest.fixture(scope="module")
def digits():
    return read_mnist("test")[::60].astype(float)


@pytest.mark.parametrize("method", ["auto", "classical"])
@pytest.mark.parametrize("shape", [(150,), (40, 48), (24, 24, 24)])
def test_gaussians_are_their_closed_form_apart(shape, method):
    inputs, exact = bumps(5, shape)
    found = geonet.distances(inputs, method=method, spacing=0.25)
    np.testing.assert_allclose(found, 0.25 * exact, rtol=5e-3)


def test_shifts_of_a_rough_picture_are_their_lengths_apart(digits):
    shifts = np.array([(0, 0), (1, 0), (3, 4), (9, 2)])
    inputs = [np.pad(digits[2], [(a, 9 - a), (b, 9 - b)]) for a, b in shifts]
    exact = np.linalg.norm(shifts[:, None] - shifts, axis=2)
    np.testing.assert_allclose(geonet.distances(inputs), exact, rtol=5e-3)


@pytest.mark.parametrize("spacing", [None, (1, 3)])
def test_every_kind_of_pair_agrees_with_its_geodesic(digits, spacing):
    smooth = bumps(2, (28, 28))[0], bumps(2, (28, 28), 1, 0.1)[0]
    inputs = np.concatenate([digits[:4], *smooth, digits[:1], digits[:1] + 0.01 * digits[1:2]])
    found = geonet.distances(inputs, spacing=spacing)
    rows, columns = np.triu_indices(len(inputs), 1)
    wanted = geonet.geodesics(inputs[rows], inputs[columns], spacing=spacing, method="classical")
    np.testing.assert_allclose(
        found[rows, columns], wanted.distance, rtol=0.02 if spacing else 0.012
    )
    assert (found == found.T).all()
    assert not found.diagonal().any()


def test_a_part_with_a_trace_of_mass_to_spare_does_not_inflate_the_distance():
    """The first end is a barycenter of dots, whose parts almost match those of the second."""
    ends = np.load(Path(__file__).with_name("separate_parts.npz"))["ends"]
    source = torch.tensor(ends[0], requires_grad=True)
    distance = geonet.geodesic(source, torch.tensor(ends[1])).distance
    distance.backward()
    # Between the cells' centres the exact linear program gives 5.42.
    assert distance.item() == pytest.approx(5.35, abs=0.1)
    assert geonet.distances(ends)[0, 1] == pytest.approx(5.35, abs=0.1)
    assert source.grad.abs().max() < 2 * 48**2 / 5.35


@pytest.mark.parametrize(("thin", "exact"), [((1, 1), 6**0.5), ((1, 7), 3**0.5), ((7, 7), 0)])
def test_a_thin_block_is_its_closed_form_away_from_a_concentric_square(thin, exact):
    inputs = [
        np.pad(np.ones(sides), [((21 - n) // 2,) * 2 for n in sides]) for sides in (thin, (7, 7))
    ]
    assert geonet.distances(inputs)[0, 1] == pytest.approx(exact, rel=0.02)


def test_lines_agree_with_their_geodesics_exactly(digits):
    lines = digits.sum(1)
    wanted = [geonet.geodesic(lines[0], line).distance for line in lines]
    np.testing.assert_allclose(geonet.distances(lines[:1], lines)[0], wanted, rtol=1e-12)


def test_blocks_and_rectangles_hold_the_same_distances(digits, monkeypatch):
    inputs = np.concatenate([digits, bumps(10, (28, 28), floor=0.1)[0]])
    whole = geonet.distances(inputs)
    monkeypatch.setattr("geonet.solve.distances.READY_CELLS", 1)
    np.testing.assert_allclose(geonet.distances(inputs), whole, rtol=1e-6)
    np.testing.assert_allclose(geonet.distances(inputs[7:], inputs[:11]), whole[7:, :11], 1e-4)
    assert geonet.distances(inputs[:1]).tolist() == [[0]]


def test_each_input_is_made_ready_once_and_no_frame_is_drawn(digits, monkeypatch):
    calls = []

    def counted(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: calls.append(name) or function(*args))

    monkeypatch.setattr("geonet.arrays.threads.CORES", 1)
    counted(plan_distances, "pyramid_of")
    counted(problem.windows, "tabulate")
    counted(drawing, "draw_versions")
    geonet.distances(digits)
    geonet.distances(bumps(7, (28, 28), floor=0.1)[0])
    assert calls == ["pyramid_of"] * len(digits) + ["tabulate"] * 7


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 9999), st.lists(st.integers(1, 12), min_size=1, max_size=3))
def test_any_inputs_obey_the_triangle_inequality(seed, shape):
    rng = np.random.default_rng(seed)
    inputs = rng.lognormal(0, 2, (4, *shape)) * (rng.random((4, *shape)) < rng.random())
    inputs.reshape(4, -1)[range(4), rng.integers(np.prod(shape), size=4)] += 1
    found = geonet.distances(inputs, spacing=[1] * len(shape))
    # An edge is read a little differently beside different partners.
    assert (found[:, None, :] <= found[:, :, None] + found[None] + 0.05).all()


@pytest.mark.parametrize("against_itself", [False, True])
@pytest.mark.parametrize("rough", [False, True])
def test_the_gradient_is_the_sum_of_the_pairs(digits, rough, against_itself):
    inputs = torch.tensor(digits[:5] if rough else bumps(5, (20, 20), floor=0.1)[0])
    stacks = [x.clone().requires_grad_() for x in ([inputs] if against_itself else inputs.split(3))]
    matrix = geonet.distances(*stacks, spacing=0.5, method="classical")
    weights = torch.rand(matrix.shape, generator=torch.Generator().manual_seed(0)).double()
    found = torch.autograd.grad((matrix * weights).sum(), stacks)
    total = sum(
        weights[i, j] * geonet.geodesic(a, b, spacing=0.5, method="classical").distance
        for i, a in enumerate(stacks[0])
        for j, b in enumerate(stacks[-1])
    )
    torch.testing.assert_close((matrix * weights).sum(), total, rtol=1e-3, atol=0)
    for own, wanted in zip(found, torch.autograd.grad(total, stacks), strict=True):
        assert (own - wanted).norm() < 0.01 * wanted.norm()


def test_a_gradient_reaches_only_the_tensor_that_wants_one(kind):
    inputs = bumps(4, (20, 20), floor=0.1)[0]
    targets = torch.tensor(inputs[2:]).float().requires_grad_()
    matrix = geonet.distances(kind(inputs[:2]), targets)
    matrix[0, 1].backward()
    assert not targets.grad[0].any()
    step = 0.02 * targets.detach() * torch.linspace(-1, 1, 20)
    change = np.diff(
        [geonet.distances(inputs[:1], (targets + k * step).detach())[0, 1] for k in (-1, 1)]
    )
    assert 2 * (targets.grad * step).sum().item() == pytest.approx(change.item(), rel=0.1)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_job_shows_progress_on_a_terminal_only(terminal, monkeypatch):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream := Stream())
    geonet.distances(np.eye(6))
    assert not stream.getvalue()
    monkeypatch.setattr("geonet.interface.progress.PATIENCE", 0)
    geonet.distances(np.eye(6))
    assert ("100%" in stream.getvalue()) == terminal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones((2, 4, 4)), np.ones((3, 4, 5))), "must share one grid"),
        ((np.ones((4, 4)), np.ones((3, 4, 4))), r"density\[None\]"),
        ((np.ones(4),), "first axis counts the densities"),
        ((np.ones((2, 4)), np.ones((0, 4))), "empty"),
        ((np.ones((2, 4)), [[1, 1, 1, 1], [1, -1, 1, 1]]), "targets 1 has 1 negative"),
        ((np.ones((10**5, 4)),), "100000 x 100000 matrix would need"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        geonet.distances(*arguments)
