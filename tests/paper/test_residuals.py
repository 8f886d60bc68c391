"""The residuals and losses against closed forms, with derivatives from plain autograd."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from geonet.grid import Grid
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.loss import (
    boundary_losses,
    continuity_residual,
    draw_points,
    hamilton_jacobi_residual,
    pde_losses,
)
from geonet.networks.paper.model import PaperConfig, PaperGeONet

SMALL = {
    "cells": 8,
    "sensors": 3,
    "branch_width": 8,
    "trunk_width": 8,
    "trunk_depth": 3,
    "density_basis": 6,
    "potential_basis": 5,
    "points": 7,
}


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def uniform(*shape):
    return torch.rand(shape, dtype=torch.float64, generator=seeded())


def autograd_jet(field, points):
    def derivative(values):
        return torch.autograd.grad(values.sum(), points, create_graph=True)[0].movedim(-1, 0)

    points = points.clone().requires_grad_()
    value = field(points)
    first = derivative(value)
    laplacian = sum(derivative(part)[axis] for axis, part in enumerate(first[:-1]))
    return Jet(value, first[-1], first[:-1], laplacian)


def gaussian_path(ndim, std0, std1, shift, epsilon):
    """Return C and H between two Gaussians: the bridge, or for epsilon = 0 the geodesic.

    The bridge's Brownian motion has variance 2 epsilon, and its two ends have the covariance
    sqrt(std0^2 std1^2 + epsilon^2) - epsilon.
    """
    covariance = math.hypot(std0 * std1, epsilon) - epsilon
    # The drift is shift + (x - mean) k / (1 + k t), which takes x to its expected end point.
    k = covariance / std0**2 - 1

    def offset(points):
        return points[..., :-1] - 0.4 - shift * points[..., -1:]

    def density(points):
        t = points[..., -1]
        variance = ((1 - t) * std0) ** 2 + (t * std1) ** 2
        variance = variance + 2 * t * (1 - t) * (covariance + epsilon)
        exponent = offset(points).square().sum(-1) / (2 * variance)
        return (-exponent).exp() / (2 * math.pi * variance) ** (ndim / 2)

    def potential(points):
        t = points[..., -1]
        drift = shift * points[..., :-1].sum(-1) - ndim * shift**2 * t / 2
        spread = k / (1 + k * t) * offset(points).square().sum(-1) / 2
        return drift + spread - ndim * epsilon * (1 + k * t).log()

    return density, potential


def largest_residuals(fields, ndim, epsilon):
    density, potential = (autograd_jet(field, uniform(200, ndim + 1)) for field in fields)
    return (
        continuity_residual(density, potential, epsilon).abs().max(),
        hamilton_jacobi_residual(potential, epsilon).abs().max(),
    )


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 3), st.floats(0.1, 0.4), st.floats(0.1, 0.4), st.floats(-0.3, 0.3))
def test_both_residuals_vanish_on_a_gaussian_geodesic(ndim, std0, std1, shift):
    assert max(largest_residuals(gaussian_path(ndim, std0, std1, shift, 0), ndim, 0)) < 1e-11


@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("epsilon", [2.5e-4, 0.02])
def test_only_the_er_residuals_vanish_on_a_gaussian_bridge(ndim, epsilon):
    bridge = gaussian_path(ndim, 0.12, 0.25, 0.2, epsilon)
    assert max(largest_residuals(bridge, ndim, epsilon)) < 1e-11
    assert min(largest_residuals(bridge, ndim, 0)) > epsilon / 10


@pytest.mark.parametrize("ndim", [1, 2, 3])
@pytest.mark.parametrize("activation", ["sin", "tanh", "silu"])
@pytest.mark.parametrize("gated", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_fast_derivatives_equal_plain_autograd(ndim, activation, gated, shared):
    torch.manual_seed(0)
    config = PaperConfig(ndim, trunk_activation=activation, trunk_gated=gated, **SMALL)
    model = PaperGeONet(config).double()
    points = uniform(1 if shared else 3, 5, ndim + 1)
    for net in (model.density, model.potential):
        coefficients = net.coefficients(uniform(3, 2, 3**ndim))
        fast = net.jet(coefficients, points, laplacian=True)
        plain = autograd_jet(
            lambda at, net=net, c=coefficients: (net.trunk(at) * c[:, None]).sum(-1),
            points.expand(3, -1, -1),
        )
        torch.testing.assert_close(vars(fast), vars(plain), rtol=1e-10, atol=1e-12)


def test_the_potential_has_no_slope_across_a_wall():
    net = PaperGeONet(PaperConfig(2, **SMALL)).double().potential
    points = uniform(1, 2, 3)
    points[0, :, 1] = torch.tensor([0.0, 1.0])
    along, across = net.jet(uniform(4, 5), points, laplacian=False).gradient
    assert across.abs().max() < 1e-13
    assert along.abs().max() > 1e-3


def test_ge_adds_the_mean_squared_gradient_of_each_residual():
    config = PaperConfig(2, alpha1=2, alpha2=3, gradient_weight=0.5)

    def residuals(points):
        return points @ torch.tensor([1.0, 2.0, 3.0]).double(), points[..., 0] ** 2

    terms = pde_losses(config, residuals, uniform(1, 100_000, 3), seeded(1))
    assert terms["continuity_gradient"] == pytest.approx(2 * 0.5 * (1 + 4 + 9), rel=0.02)
    assert terms["hamilton_jacobi_gradient"] == pytest.approx(3 * 0.5 * 4 / 3, rel=0.02)
    assert terms["hamilton_jacobi"] == pytest.approx(3 / 5, rel=0.02)


@pytest.mark.parametrize("shared", [False, True])
def test_each_boundary_loss_is_its_weight_times_the_squared_misfit(shared):
    config = PaperConfig(2, cells=4, beta0=2, beta1=5, shared_points=shared)
    centres = (torch.arange(4.0) + 0.5) / 4
    plane = centres[:, None] + 3 * centres
    ends = torch.stack([plane + 0.1, plane + 7 - 0.2]).expand(3, -1, -1, -1)

    def density(points):
        return (points @ torch.tensor([1.0, 3.0, 7.0])).expand(3, -1)

    points = draw_points(config, ends, seeded())
    terms = boundary_losses(config, density, ends, points)
    assert len(points) == (1 if shared else 3)
    assert terms == pytest.approx({"source": 2 * 0.1**2, "target": 5 * 0.2**2}, rel=1e-3)


PRODUCT = {"branches": "product", "branch_gated": True, "shared_points": False, "wall_modes": 0}
ER_AND_GE = {"epsilon": 0.01, "gradient_weight": 0.01}


@pytest.mark.parametrize(
    "config",
    [
        *(PaperConfig(ndim, **SMALL, **PRODUCT) for ndim in (1, 2, 3)),
        *(PaperConfig(ndim, **SMALL, **ER_AND_GE) for ndim in (1, 2, 3)),
        PaperConfig(2, cells=8, sensors=8, form="separable", branch_width=4, **ER_AND_GE),
    ],
)
def test_the_gradient_of_the_loss_matches_finite_differences(config):
    torch.manual_seed(0)
    model = PaperGeONet(config).double()
    grid = Grid.unit((8,) * config.ndim)
    ends = uniform(2, 2, *grid.shape) * 2 / grid.cells

    def loss():
        return sum(model.losses(ends, grid, seeded()).values())

    loss().backward()
    moves = [(parameter, 1e-7 * torch.randn_like(parameter)) for parameter in model.parameters()]
    losses = []
    for sign in (-1, 2):
        for parameter, move in moves:
            parameter.data += sign * move
        losses.append(loss().item())
    predicted = sum((parameter.grad * move).sum().item() for parameter, move in moves)
    assert (losses[1] - losses[0]) / 2 == pytest.approx(predicted, rel=1e-5)


@pytest.mark.parametrize("bad", [{"branches": "sum"}, {"alpha2": -1.0}, {"points": 0}])
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        PaperConfig(2, **bad)
