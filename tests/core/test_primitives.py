import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.ndimage import correlate1d

from geonet.arrays.kinds import to_host
from geonet.grid import Grid
from geonet.grids import matrices
from geonet.grids.conjugate import c_transform
from geonet.grids.poisson import solve_poisson
from geonet.grids.reconstruction import resample
from geonet.routes.midpoint.ends import Ends
from geonet.routes.midpoint.traits import densities_of

SHAPES = [(7,), (401,), (5, 8), (400, 3), (130, 359), (4, 5, 6), (100, 3, 330)]


@pytest.mark.parametrize("shape", SHAPES)
def test_poisson_solve_inverts_the_laplacian(shape, kind):
    grid = Grid(shape, (1.0, 0.7, 1.3)[: len(shape)])
    source = np.random.default_rng(0).standard_normal(shape, np.float32)
    source -= source.mean()
    solved = to_host(solve_poisson(kind(source[None, None]), grid))[0, 0].astype(float)
    again = sum(correlate1d(solved, [-1, 2, -1], k) / h**2 for k, h in enumerate(grid.spacing))
    np.testing.assert_allclose(again, source, atol=5e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_unwarped_cells_hold_their_own_mass(shape, kind):
    grid, masses = Grid.unit(shape), np.random.default_rng(0).random((1, 2, *shape))
    masses /= masses.sum(tuple(range(2, masses.ndim)), keepdims=True)
    pulled = Ends(densities_of(kind(masses))[0], grid).pull_back(kind(np.zeros((1, 1, *shape))))
    np.testing.assert_allclose(pulled.masses, masses * grid.cells, atol=2e-4)


@pytest.mark.parametrize("size", [2, 3, 5, 40, 200])
def test_reconstruction_is_the_cubic_spline_through_the_running_sums(size, kind):
    masses = np.random.default_rng(0).uniform(1, 2, size)
    spline = CubicSpline(np.linspace(0, 1, size + 1), np.r_[0, masses.cumsum()])
    for cells in (3 * size + 1, size // 3 + 1):
        expected = np.diff(spline(np.linspace(0, 1, cells + 1)))
        np.testing.assert_allclose(resample(kind(masses), (cells,)), expected, atol=1e-6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([0, 1e-30, 1e-3, 1, 50]), min_size=1, max_size=30), st.integers(2, 5)
)
def test_refining_keeps_every_cell_mass_and_sign(values, factor):
    masses = np.array(values, float)
    fine = resample(masses, (len(masses) * factor,))
    assert fine.min() >= 0
    np.testing.assert_allclose(fine.reshape(-1, factor).sum(1), masses, atol=1e-12, rtol=1e-9)


@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_matrix_formulas_agree_with_linalg(ndim):
    batch = torch.randn(50, ndim, ndim, generator=torch.Generator().manual_seed(0)).double()
    rows = batch.movedim(0, -1)
    torch.testing.assert_close(matrices.determinant(rows), torch.linalg.det(batch))
    solved = torch.stack(matrices.solved(rows, rows[0]), 1)
    torch.testing.assert_close(solved, torch.linalg.solve(batch, batch[:, 0]))
    batch = batch + batch.mT + 2 * torch.eye(ndim)
    rows, lowest = batch.movedim(0, -1), torch.linalg.eigvalsh(batch)[:, 0]
    torch.testing.assert_close(matrices.lowest_eigenvalue(rows), lowest, atol=1e-4, rtol=0)
    assert matrices.is_positive(rows, matrices.determinant(rows)).equal(lowest > 0)


@pytest.mark.parametrize("shape", [(9,), (7, 12), (4, 6, 5)])
def test_the_c_transform_is_the_least_over_every_cell(shape):
    rng, spacing = np.random.default_rng(1), (1.0, 0.5, 0.8)[: len(shape)]
    potential = np.where(rng.random(shape) < 0.3, 5 * rng.standard_normal(shape), -np.inf)
    points = np.indices(shape).reshape(len(shape), -1).T * spacing
    costs = ((points[:, None] - points) ** 2).sum(-1) / 2 - potential.ravel()
    np.testing.assert_allclose(c_transform(potential, spacing).ravel(), costs.min(1), atol=1e-12)
