import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from geonet.networks.kinds import KINDS, Kind
from geonet.networks.operator import Operator
from geonet.networks.recipe import Recipe


@dataclass(frozen=True)
class LineConfig:
    ndim: int = 1
    widths: tuple[int, ...] = (4,)
    depth: int = 1
    noise: float = 0.01
    broken_share: float = 0.0


class Line(Operator):
    """Learns to output 1. It is quick, and its loss depends on the data and the generator."""

    def __init__(self, config):
        super().__init__()
        self.config = config
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(2, config.widths[0]) for _ in range(config.depth)
        )

    def errors(self, ends):
        return (self.layers[0](ends.flatten(2).amax(2)) - 1).square().mean(1)

    def flow(self, ends, grid):
        return SimpleNamespace(residual=lambda: self.errors(ends))

    def losses(self, ends, grid, generator):
        draw = torch.rand((), generator=generator)
        scale = torch.nan if draw < self.config.broken_share else 1
        return {
            "fit": self.errors(ends).mean() * scale,
            "jitter": self.config.noise * draw * self.layers[0].weight.square().mean(),
        }


@pytest.fixture
def line(monkeypatch):
    """Register `Line` as the model "line", and return its module."""
    module = SimpleNamespace(
        Line=Line,
        LineConfig=LineConfig,
        recipe=lambda kind, ndim, data: Recipe(LineConfig(ndim), batch=4, learning_rate=0.1),
    )
    monkeypatch.setitem(sys.modules, "line_model", module)
    monkeypatch.setitem(KINDS, "line", Kind("line_model", "Line", "LineConfig", ("line",)))
    return module


@pytest.fixture(autouse=True)
def no_cifar(monkeypatch, tmp_path):
    monkeypatch.delenv("GEONET_CIFAR", raising=False)
    monkeypatch.setattr("geonet.data.cifar._cache", lambda: tmp_path / "cache")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
