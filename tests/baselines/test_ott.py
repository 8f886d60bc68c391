"""OTT's conventions and traps: each is shown in the library, then absent from the adapter."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from ott.geometry.grid import Grid as Geometry
from ott.problems.linear.barycenter_problem import FixedBarycenterProblem
from ott.solvers.linear.discrete_barycenter import FixedBarycenter

from geonet_baselines.ott.barycenter import OttBarycenter
from geonet_baselines.protocol import Status, UnavailableError

SHAPE = (32, 32)
HAS_GPU = any(device.platform == "gpu" for device in jax.devices())


def direct_quarter_frame(ends, epsilon, **options):
    @jax.jit
    def run(flat):
        geometry = Geometry(x=[jnp.arange(32) / 32] * 2, epsilon=epsilon)
        problem = FixedBarycenterProblem(geometry, flat, jnp.array([0.75, 0.25]))
        return FixedBarycenter(threshold=1e-3, **options)(problem)

    with jax.enable_x64(True):
        output = jax.tree.map(np.asarray, run(ends.reshape(2, -1)))
    return output.histogram.reshape(1, *SHAPE), output.errors[output.errors != -1][-1]


@pytest.fixture
def corners():
    """The frames of a square that crosses the whole box, over which the kernel underflows."""
    frames = np.zeros((5, *SHAPE))
    for frame, at in zip(frames, range(0, 29, 7), strict=True):
        frame[at : at + 4, at : at + 4] = 1 / 16
    return frames


def test_plain_barycenter_gains_half_of_epsilon_in_variance(prepare, gaussians, moments):
    truth = gaussians((24, 32), (0.35, 0.4), (0.4, 0.6), (0.06, 0.06))
    solve = prepare("ott-barycenter", (24, 32), epsilon=0.01, debiased=False, dtype="float32")
    gain = moments(solve(truth[0], truth[-1]).masses[1])[1] - moments(truth[1])[1]
    assert gain == pytest.approx([0.005, 0.005], rel=0.02)


@pytest.mark.parametrize("domain", ["kernel", "log"])
def test_bridge_has_the_variance_of_the_gaussian_bridge(domain, prepare, gaussians, moments):
    truth, epsilon, t = gaussians((64,), widths=(0.06, 0.06)), 0.01, 0.25
    solve = prepare("ott-bridge", (64,), epsilon=epsilon, domain=domain, relaxation=1.3)
    variance = moments(truth[0])[1]
    expected = ((1 - t) ** 2 + t**2) * variance + t * (1 - t) * np.hypot(2 * variance, epsilon / 2)
    assert moments(solve(truth[0], truth[-1]).masses[1])[1] == pytest.approx(expected, rel=0.003)


def test_debiasing_in_the_log_domain_is_wrong_unless_repaired(prepare, gaussians, l1):
    truth = gaussians(SHAPE)
    frame, error = direct_quarter_frame(truth[[0, -1]], 1e-3, debiased=True)
    assert error < 1e-3
    assert l1(frame, truth[1:2]) > 0.04
    ours = prepare("ott-barycenter", SHAPE, domain="log")(truth[0], truth[-1])
    assert l1(ours.masses, truth) < 0.002


def test_exact_zeros_are_mishandled_in_the_log_domain_unless_floored(corners, l1):
    exact, _ = direct_quarter_frame(corners[[0, -1]], 1e-3)
    floored, _ = direct_quarter_frame(corners[[0, -1]] + 1e-30, 1e-3)
    assert l1(floored, corners[1:2]) < 0.6
    assert not l1(exact, floored) < 0.1


def test_underflow_is_never_called_converged_and_is_repeated(prepare, corners, l1):
    ends = corners[[0, -1]]
    assert prepare("ott-barycenter", SHAPE, domain="kernel")(*ends).status is not Status.OK
    solution = prepare("ott-barycenter", SHAPE)(*ends)
    assert solution.status is Status.OK
    assert "log domain" in solution.message
    assert l1(solution.masses, corners) < 0.25


def test_default_is_double_precision_and_leaves_jax_as_it_was(prepare, gaussians, l1):
    truth = gaussians(SHAPE)
    solution = prepare("ott-barycenter", SHAPE)(truth[0], truth[-1])
    # In float32 this kernel underflows, which would show as a repeat in the log domain.
    assert not solution.message
    assert l1(solution.masses, truth) < 0.002
    assert jnp.ones(1).dtype == np.float32


@pytest.mark.parametrize(("name", "allowed"), [("ott-barycenter", 0.01), ("ott-bridge", 0.08)])
def test_volume_is_transported(name, allowed, prepare, gaussians, l1):
    truth = gaussians((16, 15, 14))
    solution = prepare(name, (16, 15, 14), epsilon=0.01)(truth[0], truth[-1])
    assert l1(solution.masses, truth) < allowed


@pytest.mark.parametrize("domain", ["kernel", "log"])
def test_warm_start_gives_the_frames_of_a_cold_one_in_the_order_asked(
    domain, prepare, gaussians, l1
):
    truth = gaussians((64,))
    for warm_start in (True, False):
        solve = prepare(
            "ott-barycenter", (64,), times=(0.75, 0.25, 0.5), domain=domain, warm_start=warm_start
        )
        assert l1(solve(truth[0], truth[-1]).masses, truth[[3, 1, 2]]) < 0.002


@pytest.mark.parametrize("log", [False, True])
def test_warm_start_saves_iterations_after_the_first_time(log):
    x = np.arange(64) / 64
    ends = np.array([1 + 0.5 * np.sin(2 * np.pi * x), 1 + 0.5 * np.cos(2 * np.pi * x)]) / 64

    def checks(warm_start):
        solver = OttBarycenter(warm_start=warm_start)
        with jax.enable_x64(True):
            geometry = Geometry(x=[jnp.array(x)], epsilon=solver.epsilon)
            errors = solver.interpolate(geometry, jnp.array(ends), (0.25, 0.5), log)[1]
        return (np.asarray(errors) != -1).sum(1)

    warm, cold = checks(True), checks(False)
    assert warm[0] == cold[0]
    assert warm[1] < cold[1] / 2


def test_bridge_chooses_a_relaxation_that_saves_iterations(prepare, gaussians, l1):
    ends = gaussians((64,), widths=(0.15, 0.2))[[0, -1]]
    chosen = prepare("ott-bridge", (64,))(*ends)
    plain = prepare("ott-bridge", (64,), relaxation=1)(*ends)
    assert chosen.steps < plain.steps / 2
    assert l1(chosen.masses, plain.masses) < 0.002


def test_missing_device_is_unavailable(prepare):
    with pytest.raises(UnavailableError, match="cuda:99"):
        prepare("ott-bridge", SHAPE, device="cuda:99")


@pytest.mark.skipif(not HAS_GPU, reason="JAX has no GPU")
def test_gpu_agrees_with_cpu(prepare, gaussians, l1):
    ends = gaussians(SHAPE)[[0, -1]]
    frames = [prepare("ott-barycenter", SHAPE, device=d)(*ends).masses for d in ("cpu", "cuda")]
    assert l1(*frames) < 1e-6
