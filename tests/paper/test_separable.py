"""The separable form's short cuts, against the plain sum over its basis functions."""

import pytest
import torch

from geonet.grid import Grid
from geonet.networks import checkpoint
from geonet.networks.paper.collocation import Lattice
from geonet.networks.paper.flow import PaperFlow
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.model import PaperConfig, PaperGeONet

SMALL = {"form": "separable", "cells": 8, "sensors": 8, "branch_width": 4, "branch_depth": 2}


def small_model(**options):
    torch.manual_seed(0)
    return PaperGeONet(PaperConfig(2, **SMALL, **options)).double()


def random_ends(shape):
    ends = 0.2 + torch.rand(3, 2, *shape, dtype=torch.float64)
    return ends / ends.sum((2, 3), keepdim=True)


@pytest.mark.parametrize("degree", [1, 4])
@pytest.mark.parametrize("field", ["density", "potential"])
def test_derivatives_at_points_and_on_a_lattice_equal_plain_autograd(degree, field):
    net = getattr(small_model(time_degree=degree), field)
    coefficients = torch.randn_like(net.coefficients(torch.zeros(3, 2, 64).double()))
    x, y, t = (torch.rand(count).double() for count in (4, 5, 2))
    points = torch.cartesian_prod(t, x, y).roll(-1, 1).repeat(3, 1, 1).requires_grad_()

    def derivative(values):
        return torch.autograd.grad(values.sum(), points, create_graph=True)[0].movedim(-1, 0)

    value = (net.trunk(points) * coefficients[:, None]).sum(-1)
    first = derivative(value)
    plain = Jet(value, first[2], first[:2], derivative(first[0])[0] + derivative(first[1])[1])
    lattice = net.lattice_jet(coefficients, (x, y, t), True).linear(lambda part: part.flatten(-3))
    for fast in (lattice, net.jet(coefficients, points, True)):
        torch.testing.assert_close(vars(fast), vars(plain), rtol=1e-5, atol=1e-5)
    torch.testing.assert_close(net.values(coefficients, points[:1]), value)


@pytest.mark.parametrize("grid", [Grid.unit((8, 8)), Grid((9, 20), (2.0, 1.5))])
def test_the_flow_equals_one_from_tables_of_every_basis_function(grid):
    fast = small_model().flow(random_ends(grid.shape), grid)
    plain = PaperFlow(**vars(fast))
    for query in (
        lambda flow: flow.raw_frames((0.0, 0.3, 1.0), (13, 3)),
        lambda flow: flow.velocity(0.3),
        lambda flow: flow.potentials(),
    ):
        torch.testing.assert_close(query(fast), query(plain))


def test_the_linear_path_alone_is_the_cross_fade():
    model, ends = small_model(), random_ends((8, 8))
    model.density.branches[0].pyramid.output.weight.data.zero_()
    frames = model.flow(ends, Grid.unit((8, 8))).raw_frames((0.0, 0.25, 1.0), (8, 8))
    shares = torch.tensor([[1, 0], [0.75, 0.25], [0, 1]]).double()
    torch.testing.assert_close(frames, torch.einsum("te,bexy->btxy", shares, ends))


def test_shifted_lattices_average_to_the_integral_over_the_cube():
    model = small_model()
    net, lattice = model.density, Lattice(model.config)
    # t cos(pi x) + (1 - t) cos(7 pi y) + t, whose square has the mean 1/6 + 1/6 + 1/3.
    coefficients = torch.zeros(1, 5, 8, 8).double()
    coefficients[0, 1, 1, 0] = coefficients[0, 0, 0, 7] = coefficients[0, 1, 0, 0] = 1
    draws = [lattice.draw(coefficients, torch.Generator().manual_seed(seed)) for seed in range(300)]
    values = [lattice.jet(net, coefficients.flatten(1), draw, False).value for draw in draws]
    assert torch.stack(values).square().mean() == pytest.approx(2 / 3, rel=0.03)


def test_each_boundary_loss_is_its_weight_times_the_squared_misfit_of_every_cell():
    model, grid, ends = small_model(beta0=2.0, beta1=5.0), Grid.unit((8, 8)), random_ends((8, 8))
    terms = model.losses(ends, grid, torch.Generator())
    misfit = 64 * (model.flow(ends, grid).raw_frames((0.0, 1.0), grid.shape) - ends)
    assert terms["source"].item() == pytest.approx(2 * misfit[:, 0].square().mean().item())
    assert terms["target"].item() == pytest.approx(5 * misfit[:, 1].square().mean().item())


def test_a_checkpoint_rebuilds_the_same_frames(tmp_path):
    model, grid, ends = small_model().float(), Grid.unit((8, 8)), random_ends((8, 8))
    checkpoint.save(tmp_path / "model", model, {})
    flows = [net.flow(ends, grid) for net in (model, checkpoint.load(tmp_path / "model").model)]
    assert torch.equal(*(flow.frames((0.4,), grid.shape) for flow in flows))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (SMALL | {"ndim": 3}, "not 3-D"),
        (SMALL | {"cells": 10, "sensors": 10}, "cells=10"),
        (SMALL | {"sensors": 4}, "sensors=4"),
        (SMALL | {"trunk_width": 8}, "trunk_width has no effect"),
        ({"time_degree": 2}, "time_degree has no effect"),
    ],
)
def test_a_setting_that_the_form_cannot_use_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        PaperConfig(**{"ndim": 2} | settings)
