"""Algorithm 1: the continuity, Hamilton-Jacobi and boundary losses at random points."""

from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor

from geonet.networks.paper.config import PaperConfig
from geonet.networks.paper.jet import Jet, dot

Residuals = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Points ``(batch or 1, count, ndim + 1)``, or a lattice's shift, to both PDE residuals."""


def continuity_residual(density: Jet, potential: Jet, epsilon: float) -> Tensor:
    """Return dC/dt + div(C grad H) - epsilon Lap C."""
    assert potential.laplacian is not None
    residual = density.rate + dot(density, potential) + density.value * potential.laplacian
    if epsilon:
        assert density.laplacian is not None
        residual = residual - epsilon * density.laplacian
    return residual


def hamilton_jacobi_residual(potential: Jet, epsilon: float) -> Tensor:
    """Return dH/dt + |grad H|^2 / 2 + epsilon Lap H."""
    residual = potential.rate + dot(potential, potential) / 2
    if epsilon:
        assert potential.laplacian is not None
        residual = residual + epsilon * potential.laplacian
    return residual


def draw_points(config: PaperConfig, like: Tensor, generator: torch.Generator) -> Tensor:
    """Return uniform points (x, t) for the batch ``like``, ``(batch or 1, N, ndim + 1)``."""
    count = 1 if config.even_points else config.points
    shape = (1 if config.shared_points else len(like), count, config.ndim + 1)
    points = torch.rand(shape, generator=generator, device=generator.device).to(like)
    if config.even_points:
        # Shifted at random around the torus, each Sobol point is still uniform on the cube.
        points = (points + _sobol(config.points, config.ndim + 1).to(like)).frac()
    return points


def pde_losses(
    config: PaperConfig, residuals: Residuals, points: Tensor, generator: torch.Generator
) -> dict[str, Tensor]:
    """Return the weighted mean squares of both residuals and, for GE, of their gradients."""
    weights = {"continuity": config.alpha1, "hamilton_jacobi": config.alpha2}
    if not config.gradient_weight:
        return _mean_squares(weights, residuals(points))
    # Along a vector of random signs the squared derivative has mean |grad|^2, so one forward
    # pass stands in for ndim + 1.
    signs = torch.randint(2, points.shape, generator=generator, device=generator.device)
    values, slopes = torch.func.jvp(residuals, (points,), (2 * signs.to(points) - 1,))[:2]
    slope_weights = {f"{name}_gradient": w * config.gradient_weight for name, w in weights.items()}
    return _mean_squares(weights, values) | _mean_squares(slope_weights, slopes)


def boundary_losses(
    config: PaperConfig, density: Callable[[Tensor], Tensor], ends: Tensor, points: Tensor
) -> dict[str, Tensor]:
    """Return the weighted mean squares of C(x, 0) - mu0(x) and C(x, 1) - mu1(x).

    ``ends`` holds the densities on the model's cube, ``(batch, 2, cells, ..., cells)``. They are
    known cell by cell, so each x moves to the centre of its cell.
    """
    index = (points[..., :-1] * config.cells).long()
    centres = (index.to(points) + 0.5) / config.cells
    both = torch.cat([torch.nn.functional.pad(centres, (0, 1), value=t) for t in (0, 1)], 1)
    strides = config.cells ** torch.arange(config.ndim - 1, -1, -1, device=index.device)
    flat = (index * strides).sum(-1)[:, None].expand(len(ends), 2, -1)
    misfit = density(both).unflatten(1, (2, -1)) - ends.flatten(2).gather(2, flat)
    return misfit_losses(config, misfit)


def misfit_losses(config: PaperConfig, misfit: Tensor) -> dict[str, Tensor]:
    """Return the boundary losses from C - mu at both ends, ``(batch, 2, ...)``."""
    return _mean_squares({"source": config.beta0, "target": config.beta1}, misfit.unbind(1))


@lru_cache
def _sobol(count: int, size: int) -> Tensor:
    return torch.quasirandom.SobolEngine(size, scramble=True, seed=0).draw(count)


def _mean_squares(weights: dict[str, float], terms: tuple[Tensor, ...]) -> dict[str, Tensor]:
    pairs = zip(weights.items(), terms, strict=True)
    return {name: weight * term.square().mean() for (name, weight), term in pairs}
