import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import geonet
from geonet.cli.main import app
from geonet.data.mixtures import FAMILIES
from geonet.grid import Grid
from geonet.networks import checkpoint
from geonet.networks.catalogue import load_model
from geonet.networks.lagrangian.model import LagrangianConfig, LagrangianGeONet


def test_a_short_training_run_lowers_the_error_on_unseen_pairs(tmp_path):
    untrained, trained = tmp_path / "untrained.safetensors", tmp_path / "trained.safetensors"
    torch.manual_seed(0)
    checkpoint.save(untrained, LagrangianGeONet(LagrangianConfig(1, stages=3)), {})
    arguments = f"train --model lagrangian --data gmm1d --steps 150 --set stages=3 -o {trained}"
    assert CliRunner().invoke(app, arguments.split()).exit_code == 0
    rng = np.random.default_rng(12345)
    ends = FAMILIES["gmm1d"].draw(rng, 20).masses((100,))
    exact = geonet.geodesics(ends[:, 0], ends[:, 1], method="classical").frames(0.5)

    def error(model):
        path = geonet.geodesics(ends[:, 0], ends[:, 1], method="operator", model=model)
        return np.abs(path.frames(0.5) - exact).sum(1).mean()

    assert error(trained) < 0.6 * error(untrained)


def test_swapping_the_inputs_flips_the_potential(gaussians):
    ends, grid = torch.tensor(np.array([gaussians(2).ends(24)])), Grid((24, 24), (1.0, 1.0))
    forward, backward = (load_model("lagrangian-2d").flow(x, grid) for x in (ends, ends.flip(1)))
    assert forward.potential.abs().max() > 10
    torch.testing.assert_close(backward.potential, -forward.potential, atol=1e-2, rtol=0)


def test_trained_stages_save_work_and_untrained_ones_do_not(tmp_path):
    torch.manual_seed(0)
    checkpoint.save(untrained := tmp_path / "model", LagrangianGeONet(LagrangianConfig(2)), {})
    ends = FAMILIES["gmm2d-sparse"].draw(np.random.default_rng(12345), 12).masses((32, 32))

    def work(**options):
        return geonet.geodesics(ends[:, 0], ends[:, 1], **options).steps.sum()

    assert 0 < work() < 0.65 * work(method="classical") < work(model=untrained)


@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_a_diverged_network_gives_a_gradient_that_can_be_skipped(gaussians, ndim):
    model = LagrangianGeONet(LagrangianConfig(ndim, stages=2))
    model.stages[0].filters.data.fill_(torch.inf)
    ends = torch.tensor(np.array([gaussians(ndim).ends(8)])).float()
    sum(model.losses(ends, Grid.unit((8,) * ndim), torch.Generator()).values()).backward()
    assert not model.stages[0].filters.grad.isfinite().all()
