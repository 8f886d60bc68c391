"""The published GeONet. Its output is scored as it comes, neither clipped nor normalised."""

from pathlib import Path

import numpy as np
import torch
from pydantic.dataclasses import dataclass

from geonet.grid import Grid
from geonet.networks.catalogue import load_model, locate
from geonet.networks.paper.authors import BOX, load_authors
from geonet.networks.paper.flow import PaperFlow
from geonet.networks.paper.model import PaperGeONet
from geonet_baselines.protocol import (
    Masses,
    Query,
    Solution,
    Solve,
    UnavailableError,
    UnsupportedError,
)
from geonet_bench.solvers.library import STRICT
from geonet_bench.solvers.spec import Deferred

HOW_TO_ADD_AUTHORS = "Give the folder of the authors' released weights with --authors-weights DIR."


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Published:
    model: str | None = None

    def prepare(self, query: Query) -> Solve:
        if self.model is None:
            raise UnsupportedError(f"no such model is shipped for {query.input_grid.ndim}-D input")
        try:
            locate(self.model)
        except ValueError:
            raise UnavailableError(f"the model {self.model} is not on this machine") from None
        return _solver(load_published(self.model, query.device), query)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class Authors:
    weights: str | None = None

    def prepare(self, query: Query) -> Solve:
        ndim = query.input_grid.ndim
        if ndim not in BOX:
            raise UnsupportedError(f"the authors released no {ndim}-D network")
        if self.weights is None:
            raise UnavailableError(HOW_TO_ADD_AUTHORS)
        return _solver(load_authors(Path(self.weights), ndim).to(query.device), query)


def load_published(name: str, device: str = "cpu") -> PaperGeONet:
    model = load_model(name, device)
    if not isinstance(model, PaperGeONet):
        raise UnsupportedError(f"{name} is not a published model; run it as geonet-operator")
    return model


@torch.inference_mode()
def predict(model: PaperGeONet, ends: Masses, grid: Grid, device: str = "cpu") -> PaperFlow:
    return model.flow(torch.as_tensor(ends[None], dtype=torch.float32, device=device), grid)


def _solver(model: PaperGeONet, query: Query) -> Solve:
    grid = query.input_grid
    if model.config.ndim != grid.ndim:
        raise UnsupportedError(f"the model is for {model.config.ndim}-D input")

    def solve(source: Masses, target: Masses) -> Solution:
        flow = predict(model, np.array([source, target]), grid, query.device)
        frames = flow.raw_frames(query.times, query.output_grid.shape)[0].cpu().numpy()

        def details() -> dict[str, float | None]:
            distance = None if model.potential is None else flow.distance().item()
            return {"distance": distance, "residual": flow.residual().item()}

        return Deferred(frames, details=details)

    return solve
