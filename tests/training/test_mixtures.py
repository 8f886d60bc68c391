import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

from geonet.data.mixtures import FAMILIES


def quadrature(mixture, shape, order=5):
    """Cell masses by Gauss-Legendre quadrature of SciPy's density."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    axes = [
        ((np.arange(n)[:, None] + (nodes + 1) / 2) * side / n).ravel()
        for n, side in zip(shape, mixture.lengths, strict=True)
    ]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    values = sum(w * multivariate_normal(m, c).pdf(points) for w, m, c in parts)
    for n in shape:
        values = np.tensordot(values.reshape(n, order, *values.shape[1:]), weights, (1, 0))
        values = np.moveaxis(values, 0, -1)
    return values / values.sum()


def test_one_dimensional_masses_are_differences_of_the_normal_cdf(rng):
    mixture = FAMILIES["gmm1d"].draw(rng, 1)[0, 0]
    cdf = norm.cdf(np.linspace(0, 10, 101), mixture.means, np.sqrt(mixture.covariances[:, 0]))
    expected = np.diff(cdf.sum(axis=0))
    assert np.abs(mixture.masses((100,)) - expected / expected.sum()).sum() < 1e-9


@pytest.mark.parametrize(
    ("family", "shape"),
    [
        ("gmm2d", (32, 32)),
        ("gmm2d-poster", (16, 24)),
        ("gmm2d-sparse", (37, 20)),
        ("gmm3d", (8, 10, 12)),
    ],
)
def test_masses_agree_with_quadrature(rng, family, shape):
    mixture = FAMILIES[family].draw(rng, 1)[0, 0]
    assert np.abs(mixture.masses(shape) - quadrature(mixture, shape)).sum() < 1e-5


def test_quick_masses_are_of_fourth_order(rng):
    mixture = FAMILIES["gmm2d-sparse"].draw(rng, 1)[0, 0]
    coarse, fine = (
        np.abs(mixture.quick_masses((n, n), np.float64) - quadrature(mixture, (n, n))).sum()
        for n in (16, 32)
    )
    assert 14 < coarse / fine < 18


def test_gmm2d_has_six_narrow_and_six_wide_components(rng):
    mixtures = FAMILIES["gmm2d"].draw(rng, 50)
    variances = np.diagonal(mixtures.covariances, axis1=-2, axis2=-1)
    narrow = ((variances >= 0.35) & (variances <= 0.4)).all(axis=-1)
    wide = ((variances >= 0.75) & (variances <= 0.9)).all(axis=-1)
    assert (narrow.sum(axis=-1) == 6).all()
    assert (wide.sum(axis=-1) == 6).all()
    assert 0.099 < np.abs(mixtures.covariances[..., 0, 1]).max() <= 0.1


def test_poster_pairs_have_the_components_asked_for(rng):
    family = FAMILIES["gmm2d-poster"]
    fixed, free = (
        {tuple(k) for k in np.count_nonzero(family.draw(rng, 50, components).weights, axis=-1)}
        for components in ((4, 2), None)
    )
    assert fixed == {(4, 2)}
    assert free == {(3, 2), (4, 2), (5, 2)}


def test_sparse_components_have_correlations_up_to_a_half(rng):
    c = FAMILIES["gmm2d-sparse"].draw(rng, 200).covariances
    assert 0.49 < np.abs(c[..., 0, 1] / np.sqrt(c[..., 0, 0] * c[..., 1, 1])).max() <= 0.5


@settings(derandomize=True, deadline=None, max_examples=15)
@given(seed=st.integers(0, 1000), rows=st.integers(1, 40), columns=st.integers(1, 40))
def test_masses_on_a_finer_grid_add_up_to_those_on_a_coarser(seed, rows, columns):
    mixture = FAMILIES["gmm2d-sparse"].draw(np.random.default_rng(seed), 1)[0, 1]
    pooled = mixture.masses((2 * rows, 3 * columns)).reshape(rows, 2, columns, 3).sum(axis=(1, 3))
    assert np.abs(pooled - mixture.masses((rows, columns))).sum() < 1e-5
