"""Finding and loading models, shipped or the user's own."""

from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geonet.networks import storage
from geonet.networks.lagrangian.network import LagrangianConfig, LagrangianNetwork
from geonet.networks.reconstruction.network import ReconstructionConfig, ReconstructionNetwork

if TYPE_CHECKING:
    from geonet.networks.operator import Model

Network = LagrangianNetwork | ReconstructionNetwork

WEIGHTS = Path(__file__).parent.parent / "weights"


def shipped_names() -> list[str]:
    return sorted(path.stem for path in WEIGHTS.glob("*.safetensors"))


def locate(name_or_path: str | Path) -> Path:
    """Return the file of a shipped model's name, or of a checkpoint's path."""
    path = Path(name_or_path).expanduser()
    if isinstance(name_or_path, str) and path.name == name_or_path:
        shipped = WEIGHTS / f"{name_or_path}.safetensors"
        if shipped.is_file():
            return shipped
    if not path.is_file():
        raise ValueError(
            f"The model {str(name_or_path)!r} is neither a checkpoint file nor a shipped name. "
            f"The shipped models are {', '.join(shipped_names())}."
        )
    return path.absolute()


def load_model(name_or_path: str | Path, device: Any = "cpu") -> Model:
    """Return the torch module, frozen. It is shared, and read again if its file changes."""
    path = locate(name_or_path)
    return _module(path, _stamp(path), str(device))


def load_network(name_or_path: str | Path, device: Any) -> Network | Model:
    """Return the model for inference. Only a published GeONet needs torch and the ``device``."""
    path = locate(name_or_path)
    return _without_torch(path, _stamp(path)) or load_model(path, device)


@cache
def default_network(kind: str, ndim: int) -> Any:
    return load_network(f"{kind}-{ndim}d", "cpu")


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


@lru_cache(maxsize=16)
def _without_torch(path: Path, stamp: tuple[int, int, int]) -> Network | None:
    stored = storage.read(path)
    try:
        if stored.kind == "lagrangian":
            return LagrangianNetwork(LagrangianConfig(**stored.config), stored.weights, fixed=True)
        if stored.kind == "reconstruction":
            return ReconstructionNetwork(ReconstructionConfig(**stored.config), stored.weights)
    except (KeyError, TypeError, ValueError) as error:
        raise storage.mismatch(path, error) from error
    return None


@lru_cache(maxsize=16)
def _module(path: Path, stamp: tuple[int, int, int], device: str) -> Model:
    import torch

    from geonet.networks import checkpoint

    # Weights made in inference mode would be useless to a later caller who wants gradients.
    with torch.inference_mode(False):
        return checkpoint.load(path).model.to(device).eval().requires_grad_(False)
