"""Which trained model stands behind a solver, and what is known of its training."""

from pathlib import Path

import platformdirs
import torch

from geonet.data.folders import files_digest
from geonet.data.mixed import INGREDIENTS
from geonet.networks import checkpoint
from geonet.networks.catalogue import locate
from geonet.networks.paper.authors import load_authors
from geonet_bench.families.catalogue import FAMILIES
from geonet_bench.results import ModelInfo

_NEAREST_PAPER_MODEL = {
    "gmm2d-poster": "paper-poster",
    "gmm2d-sparse": "paper-poster",
    "cifar": "paper-cifar",
    "photos": "paper-cifar",
    "digits": "paper-mnist",
}


def default_model(solver: str, family: str, ndim: int) -> str:
    """Return the model that ``solver`` uses unless a suite names one; empty if there is none."""
    if solver == "geonet-operator" or (solver == "geonet-auto" and ndim > 1):
        return f"lagrangian-{ndim}d"
    if solver == "geonet-paper" and ndim < 3:
        return _NEAREST_PAPER_MODEL.get(family, f"paper-gmm{ndim}d")
    if solver in ("geonet-er", "geonet-ge") and ndim == 2:
        return f"{solver.removeprefix('geonet-')}-cifar"
    if solver == "geonet-authors" and ndim < 3:
        return f"authors-gmm{ndim}d"
    return ""


def untrained(name: str) -> str:
    """Return the path of a checkpoint like the shipped ``name``, with weights freshly drawn."""
    shipped = checkpoint.load(locate(name)).model
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        fresh = type(shipped)(shipped.config)
    folder = platformdirs.user_cache_path("geonet-bench", ensure_exists=True)
    checkpoint.save(path := folder / f"untrained-{name}.safetensors", fresh, {})
    return str(path)


def describe_model(name: str) -> ModelInfo | None:
    """Return None for a missing or damaged file; the rows of its solver then name the fault."""
    try:
        path = locate(name)
        stored = checkpoint.load(path)
    except ValueError:
        return None
    data = stored.record.get("data", "")
    mixes = {f"mixed-{ndim}d": list(parts) for ndim, parts in INGREDIENTS.items()}
    kinds = ["digits" if kind == "mnist" else kind for kind in mixes.get(data, [data])]
    return ModelInfo(
        sha256=files_digest([path]),
        parameters=sum(weights.numel() for weights in stored.model.parameters()),
        families=[family for family in kinds if family in FAMILIES],
        record=stored.record,
    )


def describe_authors(folder: Path, ndim: int) -> ModelInfo:
    model, family = load_authors(folder, ndim), f"gmm{ndim}d"
    return ModelInfo(
        sha256=files_digest(sorted((folder / family).glob("Cty_*.pth"))),
        parameters=sum(weights.numel() for weights in model.parameters()),
        families=[family],
        record={},
    )
