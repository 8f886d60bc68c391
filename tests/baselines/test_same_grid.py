import subprocess
import sys

import numpy as np
import pytest

from geonet_baselines.protocol import Status, UnsupportedError
from geonet_baselines.registry import load_solver


@pytest.mark.parametrize("solve_on", ["input", "output"])
def test_frames_on_a_finer_grid_are_smooth(solve_on, prepare, gaussians, l1):
    source, *_, target = gaussians((24, 24))
    solution = prepare("benamou-brenier", (24, 24), (48, 48), solve_on=solve_on)(source, target)
    # Enlarging even the true frames in blocks errs by 12 %.
    assert l1(solution.masses, gaussians((48, 48))) < 0.02


def test_solving_at_full_size_or_refining_removes_aliasing(prepare, gaussians, l1):
    coarse, fine = gaussians((32,)), gaussians((256,))

    def error(truth, **settings):
        solve = prepare("pot-exact", (32,), truth.shape[1:], **settings)
        return l1(solve(coarse[0], coarse[-1]).masses, truth)

    assert error(fine, solve_on="output") < error(fine) / 3
    assert error(coarse, refine=8) < error(coarse) / 3


@pytest.mark.parametrize("times", [(1.0, 0.25, 0.0, 0.25), (1.0, 0.0), (0.75,)])
def test_times_may_come_in_any_order(times, prepare, gaussians, l1):
    truth = gaussians((64,))
    solution = prepare("benamou-brenier", (64,), times=times)(truth[0], truth[-1])
    assert l1(solution.masses, truth[[int(4 * t) for t in times]]) < 0.01
    assert solution.distance == pytest.approx(0.24, rel=0.01)


def test_nan_from_a_library_is_reported_as_invalid(prepare):
    source, target = np.eye(32)[[0, -1]]
    solve = prepare(
        "pot-barycenter", (32,), (64,), epsilon=1e-4, domain="kernel", max_iterations=50
    )
    solution = solve(source, target)
    assert solution.status is Status.INVALID
    assert solution.masses.shape == (5, 64)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("pot-exact", (128, 128)),
        ("pot-debiased", (10**5,)),
        ("ott-bridge", (10**5,)),
        ("benamou-brenier", (256, 256, 256)),
    ],
)
def test_job_that_would_exhaust_memory_is_refused(name, shape, prepare):
    with pytest.raises(UnsupportedError, match=r"over the limit of 3\.221 GB"):
        prepare(name, shape)


@pytest.mark.parametrize(
    "setting",
    [
        {"epsilon": 0},
        {"epsilon": "1e-3"},
        {"tolerance": float("nan")},
        {"max_iterations": 1.5},
        {"domain": "lse"},
        {"debiased": "no"},
        {"solve_on": "both"},
    ],
)
def test_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} is"):
        load_solver("ott-barycenter")(**setting)


@pytest.mark.parametrize(
    ("name", "foreign"),
    [("pot-debiased", "jax"), ("ott-bridge", "ot torch"), ("benamou-brenier", "jax ot torch")],
)
def test_solver_imports_no_rival_library(name, foreign):
    code = (
        f"import sys; from geonet_baselines.registry import load_solver; load_solver({name!r});"
        f"print(*sys.modules.keys() & {foreign.split()})"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_breakdown_too_large_for_the_log_domain_is_a_status(prepare):
    source, target = np.random.default_rng(0).dirichlet(np.ones(512**2), 2).reshape(2, 512, 512)
    solution = prepare("pot-barycenter", (512, 512), times=(0.5,), max_iterations=1)(source, target)
    assert solution.status is Status.NOT_CONVERGED
    assert "over the limit of 3.221 GB" in solution.message


def test_summing_back_removes_most_of_an_exact_plans_noise_from_finer_frames(
    prepare, gaussians, l1
):
    source, *_, target = gaussians((16, 16))

    def error(**settings):
        solve = prepare("pot-multiscale", (16, 16), (64, 64), refine=2, **settings)
        return l1(solve(source, target).masses, gaussians((64, 64)))

    assert error(sum_back=True) < error() / 2
