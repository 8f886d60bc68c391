"""The flow's units and quadratures, on a trunk whose C and H are known."""

import math

import pytest
import torch

from geonet.grid import Grid
from geonet.networks.paper import flow as flow_module
from geonet.networks.paper import tables
from geonet.networks.paper.jet import Jet
from geonet.networks.paper.model import PaperConfig, PaperGeONet

TIMES = (0.0, 0.3, 1.0)
RATE = 0.4


def small_model(ndim, **options):
    torch.manual_seed(0)
    sizes = {"cells": 16, "sensors": 4, "branch_width": 8, "trunk_width": 8}
    return PaperGeONet(PaperConfig(ndim, density_basis=6, potential_basis=5, **sizes, **options))


def random_ends(shape, batch=2):
    ends = 1 + torch.rand(batch, 2, math.prod(shape), generator=torch.Generator().manual_seed(0))
    return (ends.double() / ends.double().sum(2, keepdim=True)).unflatten(2, shape)


def dilation(points):
    """H = k |x - 1/2|^2 / (2 (1 + k t)), which scales the cube by 1 + k t about its centre."""
    x = points.value if isinstance(points, Jet) else points
    x, t = x[..., :-1] - 0.5, x[..., -1:]
    velocity = RATE * x / (1 + RATE * t)
    value = (x * velocity).sum(-1, keepdim=True) / 2
    if isinstance(points, Jet):
        return Jet(value, torch.zeros_like(value), velocity.movedim(-1, 0)[..., None], None)
    return value


def spreading_gaussian(points):
    variance = (0.08 * (1 + RATE * points[..., -1:])) ** 2
    squares = (points[..., :-1] - 0.5).square().sum(-1, keepdim=True)
    ndim = points.shape[-1] - 1
    return (-squares / (2 * variance)).exp() / (2 * math.pi * variance) ** (ndim / 2)


def exact_flow(grid, ends=None):
    model = small_model(grid.ndim).double()
    for net, field in ((model.density, spreading_gaussian), (model.potential, dilation)):
        net.trunk.forward = field
        net.coefficients = lambda readings: readings.new_ones(len(readings), 1)
    return model.flow(random_ends(grid.shape) if ends is None else ends, grid)


def offsets(grid):
    """Return each cell centre less the box's centre, (ndim, *shape)."""
    axes = [
        h * (torch.arange(n).double() - (n - 1) / 2)
        for n, h in zip(grid.shape, grid.spacing, strict=True)
    ]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"))


GRIDS = [
    Grid((40,), (0.25,)),
    Grid((24, 32), (1.0, 1.0)),
    Grid((20, 40), (3.0, 1.5)),
    Grid((16, 16, 16), (2.0, 2.0, 2.0)),
]


@pytest.mark.parametrize("grid", GRIDS)
def test_a_dilation_has_its_known_velocity_potential_and_distance(grid):
    flow, x = exact_flow(grid), offsets(grid)
    spacing = torch.tensor(grid.spacing).view(-1, *[1] * grid.ndim)
    torch.testing.assert_close(flow.velocity(0.5)[0] * spacing, RATE * x / (1 + RATE / 2))
    start = RATE * x.square().sum(0) / 2
    torch.testing.assert_close(flow.potentials()[0], torch.stack([-start, start / (1 + RATE)]))
    std = 0.08 * max(grid.lengths)
    assert flow.distance()[0] == pytest.approx(RATE * std * grid.ndim**0.5, rel=5e-3)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("copies", [1, 30])
def test_a_dilation_moves_few_or_many_points_on_straight_lines(grid, copies):
    x = offsets(grid).flatten(1).T[::7].repeat(copies, 1)
    centre = -x[0]
    spacing = x.new_tensor(grid.spacing)
    cells = ((centre + x) / spacing).T.expand(2, -1, -1)
    moved = exact_flow(grid).mover(0.7, len(x))(cells).mT * spacing
    torch.testing.assert_close(moved[1], centre + (1 + 0.7 * RATE) * x, atol=1e-4, rtol=0)


def test_a_round_blob_stays_round_in_a_wide_box():
    grid = Grid((48, 64), (1.0, 1.0))
    frame = exact_flow(grid).raw_frames((0.0,), grid.shape)[0, 0]
    assert frame.sum() == pytest.approx(1, abs=1e-4)
    variances = (frame * offsets(grid).square()).sum((1, 2))
    assert variances.tolist() == pytest.approx([(0.08 * 64) ** 2] * 2, rel=1e-3)


def test_a_coarse_frame_holds_the_mass_of_each_cell():
    frame = exact_flow(Grid.unit((16, 16))).raw_frames((0.0,), (2, 1))[0, 0]
    assert frame.flatten().tolist() == pytest.approx([0.5, 0.5], abs=1e-6)


def test_the_residual_is_the_larger_misfit_of_the_two_ends():
    grid = Grid.unit((40,))
    ends = exact_flow(grid).frames((0.0, 1.0), grid.shape)
    ends[1, 1, 19:21] += torch.tensor([0.01, -0.01])
    assert exact_flow(grid, ends).residual().tolist() == pytest.approx([0, 0.02], abs=1e-9)


@pytest.mark.parametrize(
    ("shape", "output"), [((7,), (50,)), ((1, 50), (3, 9)), ((37, 21), (8, 40)), ((6, 7, 5),) * 2]
)
def test_frames_are_the_raw_output_clipped_and_normalised_on_any_grid(shape, output):
    flow = small_model(len(shape)).flow(random_ends(shape), Grid.unit(shape))
    positive = flow.raw_frames(TIMES, output).flatten(2).clamp_min(0)
    frames = flow.frames(TIMES, output)
    assert frames.shape == (2, 3, *output)
    assert frames.dtype == torch.float64
    assert frames.min() >= 0
    torch.testing.assert_close(frames.flatten(2).sum(2), torch.ones(2, 3).double())
    torch.testing.assert_close(frames.flatten(2) * positive.sum(2, keepdim=True), positive)


def test_kept_trunk_values_follow_a_change_of_weights():
    model, grid = small_model(2), Grid.unit((16, 16))
    ends = random_ends(grid.shape)
    before = model.flow(ends, grid).raw_frames(TIMES, grid.shape)
    other = small_model(2)
    for changed in (model, other):
        changed.density.trunk.mlp.output.bias.data += 1
    after = model.flow(ends, grid).raw_frames(TIMES, grid.shape)
    assert not torch.allclose(after, before)
    assert after.equal(other.flow(ends, grid).raw_frames(TIMES, grid.shape))


def test_a_grid_too_large_to_keep_gives_the_same_answer_in_chunks(monkeypatch):
    grid = Grid.unit((9, 11))
    flow = small_model(2).flow(random_ends(grid.shape), grid)
    kept = flow.raw_frames(TIMES, grid.shape), flow.velocity(0.3)
    monkeypatch.setattr(flow_module, "CAPACITY", 0)
    monkeypatch.setattr(flow_module, "CHUNK", 13)
    torch.testing.assert_close((flow.raw_frames(TIMES, grid.shape), flow.velocity(0.3)), kept)


def test_the_least_recently_used_table_makes_way(monkeypatch):
    monkeypatch.setattr(tables, "CAPACITY", 20)
    store, trunk, built = tables.Tables(), torch.nn.Linear(1, 1), []
    for key in "abacab":
        store.get(trunk, key, lambda key=key: built.append(key) or torch.zeros(10))
    assert built == ["a", "b", "c", "b"]
