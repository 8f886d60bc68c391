"""POT's conventions and traps: each is shown in the library, then absent from the adapter."""

import numpy as np
import ot
import pytest

from geonet.grid import Grid
from geonet_baselines.protocol import Status, UnsupportedError

QUARTER = np.array([0.75, 0.25])
NARROW = {"start": (0.25, 0.3), "end": (0.75, 0.7), "widths": (0.06, 0.06)}


@pytest.mark.parametrize("shape", [(24,), (24, 24), (44, 44)])
@pytest.mark.parametrize("domain", ["kernel", "log"])
def test_plain_barycenter_gains_half_of_epsilon_in_variance(
    shape, domain, prepare, gaussians, moments
):
    truth = gaussians(shape, widths=(0.07, 0.07))
    solve = prepare("pot-barycenter", shape, times=(0.25,), epsilon=0.01, domain=domain)
    gain = moments(solve(truth[0], truth[-1]).masses[0])[1] - moments(truth[1])[1]
    # Passing epsilon as POT's reg, whose box runs between cell centres, would gain 4 to 8 % less.
    assert gain == pytest.approx([0.005] * len(shape), rel=0.02)


def test_default_stabilisation_gives_a_wrong_barycenter_that_converges(prepare, gaussians, l1):
    truth = gaussians((32, 32), **NARROW)
    frame, record = ot.bregman.convolutional_barycenter2d_debiased(
        truth[[0, -1]], 4e-3, QUARTER, log=True
    )
    assert record["err"][-1] < 1e-3
    assert l1(frame[None], truth[1:2]) > 0.2
    assert l1(prepare("pot-debiased", (32, 32), epsilon=4e-3)(*truth[[0, -1]]).masses, truth) < 0.01


def test_dense_plain_barycenter_is_biased_at_quarter_time(prepare, gaussians, moments):
    truth = gaussians((64,), widths=(0.04, 0.12))
    ends, cost = truth[[0, -1]], ot.dist(np.arange(64.0)[:, None] / 64)
    right = ot.barycenter(ends.T, cost, 0.01, QUARTER, method="sinkhorn_log", stopThr=1e-7)
    dense = ot.barycenter(ends.T, cost, 0.01, QUARTER, stopThr=1e-7)
    ours = prepare("pot-barycenter", (64,), epsilon=0.01, tolerance=1e-7)(*ends).masses[1]
    assert np.abs(dense - right).sum() > 0.01
    assert np.abs(ours - right).sum() < 1e-5


def test_wide_image_is_stretched_unless_padded(prepare, gaussians, moments):
    truth = gaussians((16, 32), (0.25, 0.4), (0.25, 0.6), (0.04, 0.04))
    reg = 4e-3 / (31 / 32) ** 2
    direct = ot.bregman.convolutional_barycenter2d(truth[[0, -1]], reg, QUARTER, stabThr=1e-300)
    ours = prepare("pot-barycenter", (16, 32), epsilon=4e-3)(*truth[[0, -1]]).masses[1]
    variance = moments(truth[1])[1]
    assert (moments(direct)[1] - variance)[0] < 0.001
    assert moments(ours)[1] - variance == pytest.approx([0.002, 0.002], rel=0.03)


def test_padding_loses_no_mass_at_the_wall(prepare):
    flat = np.full((6, 16), 1 / 96)
    masses = prepare("pot-barycenter", (6, 16), epsilon=0.01)(flat, flat).masses
    np.testing.assert_allclose(masses.sum((1, 2)), 1, atol=1e-4)


def test_column_is_solved_as_a_row(prepare, gaussians, l1):
    truth = gaussians((24, 1))
    direct = ot.bregman.convolutional_barycenter2d_debiased(truth[[0, -1]], 0.01, stabThr=1e-300)
    assert direct.shape != (24, 1)
    assert l1(prepare("pot-debiased", (24, 1), epsilon=4e-3)(*truth[[0, -1]]).masses, truth) < 0.01


def test_exact_zeros_give_nan_unless_floored(prepare):
    ends = np.zeros((2, 32, 32))
    ends[0, 4:10, 4:10] = ends[1, 20:26, 20:26] = 1 / 36
    with np.errstate(all="ignore"):
        direct = ot.bregman.convolutional_barycenter2d(
            ends, 1e-3, QUARTER, numItermax=100, stabThr=1e-300, warn=False
        )
    assert np.isnan(direct).any()
    assert prepare("pot-barycenter", (32, 32), domain="kernel")(*ends).status is Status.OK


@pytest.mark.parametrize("name", ["pot-barycenter", "pot-debiased"])
def test_underflow_is_repeated_in_the_log_domain(name, prepare, gaussians, l1):
    truth = gaussians((64,), (0.1,), (0.9,), (0.02, 0.02))
    ends = np.where(truth > 1e-9, truth, 0)[[0, -1]]
    settings = {"epsilon": 2.5e-4, "max_iterations": 300, "times": (0.25,)}
    assert prepare(name, (64,), domain="kernel", **settings)(*ends).status is not Status.OK
    solution = prepare(name, (64,), **settings)(*ends)
    assert solution.status is Status.OK
    assert "log domain" in solution.message
    assert l1(solution.masses, truth[1:2]) < 0.15


@pytest.mark.parametrize("grid", [Grid.unit((8, 8, 8)), Grid((8, 8), (1.0, 0.3))])
def test_volumes_and_cells_that_fill_no_square_are_unsupported(grid, prepare):
    with pytest.raises(UnsupportedError, match="convolutional"):
        prepare("pot-debiased", grid)


@pytest.mark.parametrize("shape", [(12,), (12, 7), (12, 3, 4)])
def test_exact_plan_carries_a_cell_in_a_straight_line(shape, prepare):
    source, target, expected = np.zeros((3, *shape))
    rest = (2,) * (len(shape) - 1)
    source[1, *rest], expected[2, *rest], expected[3, *rest] = 1, 0.5, 0.5
    # POT itself refuses totals that differ in the fourth decimal.
    target[7, *rest] = 1.0001
    solution = prepare("pot-exact", Grid(shape, (0.5, 2.0, 3.0)[: len(shape)]))(source, target)
    np.testing.assert_allclose(solution.masses[1], expected, atol=1e-12)
    assert solution.distance == pytest.approx(3)
