import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp

from geonet.grid import Grid
from geonet.transport import jets
from geonet.transport.calculus import calculus, potential_dtype
from geonet.transport.entropic.cloud import Cloud, transform
from geonet.transport.spline import resample
from geonet.transport.warp import Ends

CPU = torch.device("cpu")
SHAPES = [(7,), (301,), (5, 8), (300, 3), (130, 259), (4, 5, 6), (100, 3, 260)]


@pytest.mark.parametrize("shape", SHAPES)
def test_poisson_solve_inverts_the_laplacian(shape):
    operators = calculus(Grid(shape, (1.0, 0.7, 1.3)[: len(shape)]), CPU)
    source = torch.randn(1, 1, *shape, generator=torch.Generator().manual_seed(0))
    source -= source.mean()
    again = operators.convergence(operators.gradient(operators.cosines.solve_poisson(source)))
    torch.testing.assert_close(again, source, atol=3e-3, rtol=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_unwarped_cells_hold_their_own_mass(shape):
    grid = Grid.unit(shape)
    masses = torch.rand(1, 2, *shape, generator=torch.Generator().manual_seed(0)).double()
    masses /= masses.sum(tuple(range(2, masses.ndim)), keepdim=True)
    ends = Ends(masses, grid)
    pulled = ends.pull_back(ends.jet(torch.zeros(1, 1, *shape, dtype=potential_dtype(grid))))
    torch.testing.assert_close(pulled.masses.double(), masses * grid.cells, atol=2e-4, rtol=0)


@pytest.mark.parametrize("size", [5, 40, 200])
def test_reconstruction_is_the_cubic_spline_through_the_running_sums(size):
    masses = np.random.default_rng(0).uniform(1, 2, size)
    spline = CubicSpline(np.linspace(0, 1, size + 1), np.r_[0, masses.cumsum()])
    expected = np.diff(spline(np.linspace(0, 1, 3 * size + 2)))
    np.testing.assert_allclose(resample(torch.tensor(masses), (3 * size + 1,)), expected, atol=1e-6)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([0, 1e-30, 1e-3, 1, 50]), min_size=1, max_size=30), st.integers(2, 5)
)
def test_refining_keeps_every_cell_mass_and_sign(values, factor):
    masses = torch.tensor(values, dtype=torch.float64)
    fine = resample(masses, (len(masses) * factor,))
    assert fine.min() >= 0
    torch.testing.assert_close(fine.view(-1, factor).sum(1), masses, atol=1e-12, rtol=1e-9)


@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_matrix_formulas_agree_with_linalg(ndim):
    matrices = torch.randn(50, ndim, ndim, generator=torch.Generator().manual_seed(0)).double()
    above = [(j, k) for j in range(ndim) for k in range(j + 1, ndim)]
    order = [(k, k) for k in range(ndim)] + above
    general = tuple(matrices[:, j, k] for j, k in order + [(k, j) for j, k in above])
    torch.testing.assert_close(jets.determinant(general), torch.linalg.det(matrices))
    matrices = matrices + matrices.mT
    lowest = jets.lowest_eigenvalue(tuple(matrices[:, j, k] for j, k in order))
    torch.testing.assert_close(lowest, torch.linalg.eigvalsh(matrices)[:, 0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("epsilon", [0.3, 30])
def test_windowed_soft_transform_equals_the_dense_sum(epsilon):
    rng = np.random.default_rng(1)
    clouds = [
        Cloud.occupied(rng.random(shape) * (rng.random(shape) < 0.5), tuple(map(np.arange, shape)))
        for shape in [(5, 9, 4), (6, 7, 8)]
    ]
    here, there = (
        np.stack(np.meshgrid(*c.lines, indexing="ij"), -1).reshape(-1, 3) for c in clouds
    )
    potential = 10 * rng.standard_normal(clouds[0].masses.shape)
    exponents = (potential.ravel() - ((there[:, None] - here) ** 2).sum(-1)) / epsilon
    expected = -epsilon * logsumexp(exponents + clouds[0].logs.ravel(), axis=1)
    found = transform(clouds[0], potential, clouds[1], epsilon).potential.ravel()
    occupied = clouds[1].masses.ravel() > 0
    np.testing.assert_allclose(found[occupied], expected[occupied], atol=1e-4)
