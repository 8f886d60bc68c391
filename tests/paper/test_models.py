"""Trained models through `geonet.geodesic`, against classical solves of unseen pairs."""

import numpy as np
import pytest
import torch

import geonet
from geonet.data.catalogue import open_source
from geonet.data.mixtures import FAMILIES
from geonet.data.streams import stream
from geonet.grid import Grid
from geonet.networks.paper.model import PaperConfig, PaperGeONet
from geonet.training.soap import Soap


def unseen(family, count=24):
    mixtures = FAMILIES[family].draw(stream("validation", 0, "published"), count)
    ends = mixtures.quick_masses(FAMILIES[family].shape, np.float64)
    return ends, geonet.geodesics(ends[:, 0], ends[:, 1], method="classical")


def l1(frames, truth):
    return np.abs(frames - truth).sum() / len(truth)


@pytest.mark.parametrize(
    ("model", "family"),
    [("paper-gmm1d", "gmm1d"), ("paper-gmm2d", "gmm2d"), ("paper-poster", "gmm2d-poster")],
)
def test_a_shipped_model_follows_the_geodesics_of_its_family(model, family):
    ends, truth = unseen(family)
    path = geonet.geodesics(ends[:, 0], ends[:, 1], method="operator", model=model)
    middle = truth.frames([0.5])
    assert l1(path.frames([0.5]), middle) < l1(ends.mean(1, keepdims=True), middle) / 3
    assert np.mean(np.abs(path.distance / truth.distance - 1)) < 0.12
    slip = (middle * (path.velocity(0.5) - truth.velocity(0.5)) ** 2).sum()
    assert slip < 0.2**2 * (truth.distance**2).sum()


@pytest.mark.parametrize("model", ["paper-cifar", "er-cifar", "ge-cifar"])
def test_a_picture_model_fits_the_ends_of_photographs_and_beats_the_cross_fade(model):
    ends = open_source("photos").batch("validation", 0, 0, 24)[0].double().numpy()
    truth = geonet.geodesics(ends[:, 0], ends[:, 1], method="classical")
    path = geonet.geodesics(ends[:, 0], ends[:, 1], method="operator", model=model)
    middle = truth.frames([0.5])
    assert max(l1(path.frames([t])[:, 0], ends[:, t]) for t in (0, 1)) < 0.01
    assert l1(path.frames([0.5]), middle) < 0.75 * l1(ends.mean(1, keepdims=True), middle)
    assert np.mean(np.abs(path.distance / truth.distance - 1)) < 0.25


@pytest.mark.parametrize("model", ["paper-cifar", "er-cifar", "ge-cifar"])
def test_a_picture_model_moves_mass_towards_the_light(model):
    ramp = np.linspace(1, 3, 32) * np.ones((32, 1))
    path = geonet.geodesic(ramp, ramp[:, ::-1], method="operator", model=model)
    down, right = path.transport(np.array([[15.5, 15.5]]))[0] - 15.5
    assert l1(path.frames([0]), ramp / ramp.sum()) < 0.05
    assert abs(down) < 0.5
    # The true move is 7.2 cells, and these models are known to fall short of it.
    assert -7.2 < right < -1.5


def test_algorithm_1_learns_a_geodesic_from_its_end_points_alone():
    x = (torch.arange(40) + 0.5) / 40
    frames = torch.stack([(-((x - mean) ** 2) / 0.02).softmax(0) for mean in (0.4, 0.5, 0.6)])
    ends, grid = frames[None, ::2], Grid.unit((40,))
    torch.manual_seed(0)
    sizes = {"branch_width": 8, "trunk_width": 24, "density_basis": 24, "potential_basis": 8}
    model = PaperGeONet(PaperConfig(1, cells=40, points=128, wall_modes=0, **sizes))
    optimiser, generator = Soap(model.parameters(), 1e-2), torch.Generator().manual_seed(0)
    for step in range(500):
        optimiser.param_groups[0]["lr"] = 1e-2 * (1 - step / 500)
        optimiser.zero_grad()
        sum(model.losses(ends, grid, generator).values()).backward()
        optimiser.step()
    flow = model.flow(ends, grid)
    cross_fade = (ends.mean(1) - frames[1]).abs().sum()
    assert (flow.frames((0.5,), (40,)) - frames[1]).abs().sum() < cross_fade / 5
    assert flow.distance().item() == pytest.approx(0.2, rel=0.1)


def test_the_digit_model_fits_the_ends_of_digits_and_beats_the_cross_fade():
    ends = open_source("mnist").batch("validation", 0, 0, 24)[0].double().numpy()
    middle = geonet.geodesics(ends[:, 0], ends[:, 1], method="classical").frames([0.5])
    path = geonet.geodesics(ends[:, 0], ends[:, 1], method="operator", model="paper-mnist")
    assert max(l1(path.frames([t])[:, 0], ends[:, t]) for t in (0, 1)) < 0.03
    assert l1(path.frames([0.5]), middle) < 0.6 * l1(ends.mean(1, keepdims=True), middle)
