import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geonet.grid import Grid
from geonet_baselines.benamou_brenier.poisson import poisson_solver
from geonet_baselines.protocol import Status
from geonet_bench.families.catalogue import draw

NAME = "benamou-brenier"
TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)
shapes = st.lists(st.integers(1, 7), min_size=1, max_size=3).map(tuple)
quick = settings(max_examples=20, deadline=None, derandomize=True)


@pytest.mark.parametrize("shape", [(300,), (5, 300), (300, 2), (4, 1, 6, 7)])
def test_poisson_solver_inverts_the_laplacian(shape):
    spacing = (0.5, 1.0, 2.0, 0.7)[: len(shape)]
    exact = np.random.default_rng(0).normal(size=shape)
    exact -= exact.mean()
    load = np.zeros(shape)
    for axis, h in enumerate(spacing):
        load -= np.diff(np.diff(exact, axis=axis), axis=axis, prepend=0, append=0) / h**2
    found = poisson_solver(shape, spacing)(load.astype(np.float32))
    np.testing.assert_allclose(found, exact, atol=1e-3)


def test_error_falls_fourfold_when_the_grid_is_refined(prepare, l1):
    pair, errors = draw("warp", 0, (16, 16), split="validation"), []
    for n in (16, 32, 64):
        truth = pair.frames(TIMES, (n, n))
        solve = prepare(NAME, (n, n), time_steps=n // 4, tolerance=5e-5)
        errors.append(l1(solve(truth[0], truth[-1]).masses, truth))
    assert -np.diff(np.log2(errors)) == pytest.approx([2, 2], abs=0.4)


@pytest.mark.parametrize("shape", [(64,), (32, 32), (24, 40), (16, 14, 15)])
def test_energy_is_half_the_squared_distance(shape, prepare):
    pair = draw("warp", 1, shape, split="validation")
    distance = prepare(NAME, shape, refine=2 if len(shape) == 3 else 1)(*pair.ends(shape)).distance
    assert distance**2 / 2 == pytest.approx(pair.distance() ** 2 / 2, rel=0.01)


def test_unequal_spacing_sets_the_distance(prepare, gaussians, l1):
    grid = Grid((40, 24), (2.0, 5.0))
    truth = gaussians(grid, (34, 50), (46, 66), (9, 9))
    solution = prepare(NAME, grid)(truth[0], truth[-1])
    assert solution.distance == pytest.approx(20, rel=0.005)
    assert l1(solution.masses, truth) < 0.03


def test_frames_between_time_nodes_are_interpolated(prepare, gaussians, l1):
    truth = gaussians((64,))
    assert l1(prepare(NAME, (64,), time_steps=15)(truth[0], truth[-1]).masses, truth) < 0.01


def test_tighter_tolerance_comes_closer_to_the_discrete_optimum(prepare, l1):
    ends = draw("gmm2d", 0, (32, 32), split="validation").ends((32, 32))
    *rough, best = (prepare(NAME, (32, 32), tolerance=t)(*ends) for t in (1e-2, 1e-4, 2e-6))
    assert best.status is Status.OK
    assert l1(rough[1].masses, best.masses) < 5e-4 < l1(rough[0].masses, best.masses)


@quick
@given(shapes, st.integers(0, 99))
def test_equal_inputs_stay_put(prepare, shape, seed):
    masses = np.random.default_rng(seed).dirichlet(np.full(np.prod(shape), 0.3)).reshape(shape)
    solution = prepare(NAME, shape)(masses, masses)
    assert solution.status is Status.OK
    assert solution.distance < 1e-6
    np.testing.assert_allclose(solution.masses[2], masses, atol=1e-6)


@quick
@given(shapes, st.integers(0, 99))
def test_transposing_and_flipping_the_inputs_does_the_same_to_the_frames(prepare, l1, shape, seed):
    ends = np.random.default_rng(seed).dirichlet(np.ones(np.prod(shape)), 2).reshape(2, *shape)
    plain = prepare(NAME, shape, tolerance=2e-5)(*ends)
    turned = prepare(NAME, shape[::-1], tolerance=2e-5)(*(end[::-1].T for end in ends))
    assert l1(turned.masses, [frame[::-1].T for frame in plain.masses]) < 0.002
    assert turned.distance == pytest.approx(plain.distance, rel=1e-3, abs=1e-6)
