"""A density moved along a known potential.

At t = 1/2 the density is a mixture rho. The particle then at z is at x = z + (t - 1/2) grad u(z)
at time t, where the density is rho(z) / det(I + (t - 1/2) Hess u(z)). This flow is optimal because
the eigenvalues of Hess u lie inside (-2, 2), and it keeps the box because u is a sum of cosines.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from numpy.polynomial import legendre

from geonet_bench.families.pair import ClosedForm, Shape

_MODES = 3  # cosines along each axis, the constant included
# By dimension: the largest |eigenvalue| of Hess u, and the nodes a side that resolve the result.
_STRAIN = {1: 1.4, 2: 1.4, 3: 1.3}
_NODES = {1: 256, 2: 128, 3: 56}
_CHUNK = 4096  # points whose intermediate arrays stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Warp(ClosedForm):
    lengths: tuple[float, ...]
    coefficients: np.ndarray  # of u, (_MODES,) * ndim
    weights: np.ndarray  # of rho's Gaussians, (components,)
    means: np.ndarray  # (components, ndim)
    deviations: np.ndarray  # (components, ndim)
    nodes: int

    def frame(self, t: float, shape: Shape) -> np.ndarray:
        # The density is analytic, so its interpolating polynomial gives the masses on any grid.
        points, _ = self._quadrature(self.nodes)
        chunks = np.array_split(points, 1 + points.shape[1] // _CHUNK, axis=1)
        masses = np.concatenate([self._density(chunk, t - 0.5) for chunk in chunks])
        masses = masses.reshape((self.nodes,) * len(shape))
        for cells in shape:
            masses = np.tensordot(masses, _cell_integrals(self.nodes, cells), (0, 1))
        masses = masses.clip(0)
        return masses / masses.sum()

    def distance(self) -> float:
        points, weights = self._quadrature(32)
        speeds = (self._derivatives(points)[0] ** 2).sum(axis=0)
        return float(np.average(speeds, weights=weights * self._middle(points)) ** 0.5)

    def strain(self) -> float:
        """Return the largest |eigenvalue| of Hess u."""
        hessian = self._derivatives(self._quadrature(20)[0])[1]
        return float(abs(np.linalg.eigvalsh(hessian)).max())

    def _density(self, x: np.ndarray, step: float) -> np.ndarray:
        """Return the unnormalised density at ``x``, ``(ndim, count)``, at time 1/2 + ``step``."""
        z = x
        for iteration in range(50):
            gradient, hessian = self._derivatives(z)
            miss, jacobian = z + step * gradient - x, np.eye(len(x)) + step * hessian
            if abs(miss).max() < 1e-9:
                return self._middle(z) / np.linalg.det(jacobian)
            # Fixed-point steps always contract; Newton's may cycle until they are close.
            if iteration >= 3:
                miss = np.linalg.solve(jacobian, miss.T[..., None])[..., 0].T
            z = z - miss
        raise ArithmeticError("The warp could not be inverted; its potential is too strong.")

    def _middle(self, z: np.ndarray) -> np.ndarray:
        scores = (z - self.means[..., None]) / self.deviations[..., None]
        heights = self.weights / self.deviations.prod(axis=1)
        return heights @ np.exp(-0.5 * (scores**2).sum(axis=1))

    def _derivatives(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return grad u ``(ndim, count)`` and Hess u ``(count, ndim, ndim)`` at ``z``."""
        # Keyed by the axes differentiated along; each pass sums over one axis's modes.
        partials: dict[Shape, np.ndarray] = {(): self.coefficients[..., None]}
        for axis, length in enumerate(self.lengths):
            rates = np.arange(_MODES)[:, None] * np.pi / length
            cosines = np.cos(rates * z[axis])
            basis = (cosines, -rates * np.sin(rates * z[axis]), -(rates**2) * cosines)
            partials = {
                (*taken, *[axis] * order): np.einsum("k...n,kn->...n", values, basis[order])
                for taken, values in partials.items()
                for order in range(3 - len(taken))
            }
        axes = range(len(z))
        hessian = [[partials[min(i, j), max(i, j)] for j in axes] for i in axes]
        return np.array([partials[i,] for i in axes]), np.array(hessian).T

    def _quadrature(self, nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """Return Gauss-Legendre points ``(ndim, nodes^ndim)`` in the box, and relative weights."""
        x, weights = legendre.leggauss(nodes)
        mesh = np.meshgrid(*[(x + 1) / 2 * length for length in self.lengths], indexing="ij")
        products = reduce(np.multiply.outer, [weights] * len(mesh))
        return np.reshape(mesh, (len(mesh), -1)), products.ravel()


def draw_warp(rng: np.random.Generator, lengths: tuple[float, ...]) -> Warp:
    ndim = len(lengths)
    frequencies = np.indices((_MODES,) * ndim)
    coefficients = rng.standard_normal(frequencies.shape[1:]) / (1 + (frequencies**2).sum(axis=0))
    warp = Warp(
        lengths,
        coefficients,
        weights=rng.uniform(0.5, 1.5, 3),
        means=rng.uniform(0.3, 0.7, (3, ndim)) * lengths,
        deviations=rng.uniform(0.13, 0.2, (3, ndim)) * lengths,
        nodes=_NODES[ndim],
    )
    return replace(warp, coefficients=coefficients * _STRAIN[ndim] / warp.strain())


def _cell_integrals(nodes: int, cells: int) -> np.ndarray:
    """Return the map ``(cells, nodes)`` from a polynomial's nodal values to its cell integrals."""
    to_series = np.linalg.inv(legendre.legvander(legendre.leggauss(nodes)[0], nodes - 1))
    at_edges = legendre.legvander(np.linspace(-1, 1, cells + 1), nodes)
    return np.diff(at_edges @ legendre.legint(to_series), axis=0)
