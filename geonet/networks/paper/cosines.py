"""A separable trunk: polynomials of t times cosines of x and of y, on the unit square."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.polynomial import legendre
from torch import Tensor, nn

from geonet.networks.paper.jet import Jet

Contraction = Callable[[Tensor, Tensor, Tensor], Tensor]
"""A map that is linear in each of the factors of x, y and t, ``(..., functions)``."""


def end_polynomials(degree: int) -> np.ndarray:
    """Return 1 - t, t, and polynomials that are 0 at both ends and have orthogonal slopes.

    Column j holds the coefficients of function j on the Legendre polynomials of 2 t - 1.
    """
    columns = np.eye(degree + 1)
    inner = (columns[:, :-2] - columns[:, 2:]) / (1.5 * np.arange(1, degree))
    return np.hstack([columns[:, :2] @ [[0.5, 0.5], [-0.5, 0.5]], inner])


def falling_polynomials(degree: int) -> np.ndarray:
    """Return the Legendre polynomials themselves, scaled by 1, 1/2, 1/3 and so on."""
    return np.diag(1 / np.arange(1, degree + 2))


class CosineTrunk(nn.Module):
    """T_jkl(x, y, t) = p_j(t) cos(k pi x) cos(l pi y), for k and l below ``modes``.

    It has no weights, spans every picture of ``modes`` cells a side, and is flat across the walls.
    """

    rates: Tensor
    powers: Tensor

    def __init__(self, modes: int, polynomials: np.ndarray) -> None:
        super().__init__()
        powers = np.zeros_like(polynomials)
        for column, series in zip(powers.T, polynomials.T, strict=True):
            converted = legendre.leg2poly(series)
            column[: len(converted)] = converted
        slopes = 2 * np.diag(np.arange(1, len(powers)), 1) @ powers
        both = torch.tensor(np.stack([powers, slopes]), dtype=torch.float32)
        self.register_buffer("rates", math.pi * torch.arange(modes).float(), persistent=False)
        self.register_buffer("powers", both, persistent=False)

    def forward[Field: (Tensor, Jet)](self, points: Field) -> Field:
        """Return every basis function, ``(..., basis)``. A jet must be `Jet.of_points`."""

        def outer(x: Tensor, y: Tensor, t: Tensor) -> Tensor:
            return torch.einsum("...j,...k,...l->...jkl", t, x, y).flatten(-3)

        if isinstance(points, Tensor):
            return self.values(outer, points.unbind(-1))
        return self.jet(outer, points.value.unbind(-1), points.laplacian is not None)

    def values(self, contract: Contraction, axes: Sequence[Tensor]) -> Tensor:
        """Return ``contract`` of the factors at the coordinates ``axes``, which are x, y and t."""
        x, y = ((axis[..., None] * self.rates).cos() for axis in axes[:2])
        return contract(x, y, self._monomials(axes[2]) @ self.powers[0])

    def jet(self, contract: Contraction, axes: Sequence[Tensor], laplacian: bool) -> Jet:
        """Return `values` with its derivatives."""
        angles = [axis[..., None] * self.rates for axis in axes[:2]]
        x, y = (angle.cos() for angle in angles)
        dx, dy = (-self.rates * angle.sin() for angle in angles)
        t, dt = (self._monomials(axes[2]) @ powers for powers in self.powers)
        bend = -self.rates.square()
        return Jet(
            contract(x, y, t),
            contract(x, y, dt),
            torch.stack([contract(dx, y, t), contract(x, dy, t)]),
            contract(bend * x, y, t) + contract(x, bend * y, t) if laplacian else None,
        )

    def _monomials(self, t: Tensor) -> Tensor:
        return torch.stack([(2 * t - 1) ** n for n in range(self.powers.shape[1])], -1)


def on_lattice(coefficients: Tensor) -> Contraction:
    """Sum ``(batch, j, k, l)`` at every combination of the coordinates: ``(batch, t, x, y)``."""

    def contract(x: Tensor, y: Tensor, t: Tensor) -> Tensor:
        at_times = (t @ coefficients.flatten(2)).unflatten(2, coefficients.shape[2:])
        return x @ (at_times @ y.T)

    return contract


def at_points(coefficients: Tensor) -> Contraction:
    """Sum ``(batch, j, k, l)`` at points ``(batch or 1, count)``: ``(batch, count)``."""

    def contract(x: Tensor, y: Tensor, t: Tensor) -> Tensor:
        along_y = (x[:, None] @ coefficients * y[:, None]).sum(-1)
        return (along_y * t.mT).sum(1)

    return contract
