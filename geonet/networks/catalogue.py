"""Finding and loading models, shipped or the user's own."""

from functools import lru_cache
from pathlib import Path

import torch

from geonet.networks import checkpoint
from geonet.networks.operator import Operator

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


def load_model(name_or_path: str | Path, device: str | torch.device = "cpu") -> Operator:
    """Return the model, frozen for inference. It is shared, and read again if its file changes."""
    path = locate(name_or_path)
    status = path.stat()
    return _load(path, (status.st_ino, status.st_size, status.st_ctime_ns), str(device))


@lru_cache(maxsize=16)
def _load(path: Path, stamp: tuple[int, int, int], device: str) -> Operator:
    # Weights made in inference mode would be useless to a later caller who wants gradients.
    with torch.inference_mode(False):
        return checkpoint.load(path).model.to(device).eval().requires_grad_(False)
