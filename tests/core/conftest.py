from dataclasses import dataclass

import numpy as np
import pytest
import torch


@dataclass(frozen=True)
class Gaussians:
    """Two Gaussians in the unit box whose geodesic is known: x -> mean1 + A (x - mean0)."""

    ndim: int

    @property
    def means(self):
        return np.array([[0.42, 0.55, 0.47], [0.57, 0.46, 0.52]])[:, : self.ndim]

    @property
    def stretch(self):
        matrix = np.array([[0.85, 0.15, 0.05], [0.15, 1.05, -0.1], [0.05, -0.1, 0.95]])
        return matrix[: self.ndim, : self.ndim]

    deviation = 0.08

    def frame(self, t, side):
        """Return cell masses by three-point Gauss quadrature."""
        nodes, weights = np.polynomial.legendre.leggauss(3)
        line = ((np.arange(side)[:, None] + (nodes + 1) / 2) / side).ravel()
        points = np.stack(np.meshgrid(*[line] * self.ndim, indexing="ij"), -1)
        inverse = np.linalg.inv((1 - t) * np.eye(self.ndim) + t * self.stretch)
        offsets = (points - (1 - t) * self.means[0] - t * self.means[1]) @ inverse
        masses = np.exp(-(offsets**2).sum(-1) / 2 / self.deviation**2)
        for _ in range(self.ndim):
            masses = np.moveaxis(masses.reshape(*masses.shape[:-1], side, 3) @ weights, -1, 0)
        return masses / masses.sum()

    def ends(self, side):
        return self.frame(0, side), self.frame(1, side)

    def error(self, path, t, side):
        return np.abs(path.frames(t, shape=(side,) * self.ndim) - self.frame(t, side)).sum()

    def moved(self, points):
        return self.means[1] + (points - self.means[0]) @ self.stretch

    @property
    def distance(self):
        strain = ((self.stretch - np.eye(self.ndim)) ** 2).sum() * self.deviation**2
        return np.sqrt((np.diff(self.means, axis=0) ** 2).sum() + strain)


@pytest.fixture(scope="session")
def gaussians():
    return Gaussians


@pytest.fixture
def entropic_only(monkeypatch):
    """Send every pair to the plan route."""
    monkeypatch.setattr("geonet.solve.tolerances.is_rough", lambda traits: True)


@pytest.fixture
def on_tensors(monkeypatch):
    """Send tensors on the CPU down the path that they take on a GPU."""
    monkeypatch.setattr("geonet.arrays.autograd.COMPILED_ON", ())


@pytest.fixture(params=["arrays", "compiled tensors", "tensors"])
def kind(request):
    """Return what turns a NumPy array into the input of each way to run a formula."""
    if request.param == "tensors":
        request.getfixturevalue("on_tensors")
    return np.asarray if request.param == "arrays" else torch.tensor
