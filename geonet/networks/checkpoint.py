"""Checkpoints: safetensors files that rebuild their own model. Nothing is unpickled."""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load as deserialise
from safetensors.torch import save as serialise
from torch import Tensor
from torch.overrides import TorchFunctionMode

from geonet.atomic import replacing
from geonet.networks.kinds import KINDS, kind_of
from geonet.networks.operator import Operator

FORMAT = "geonet-checkpoint"
VERSION = 1

_CONTENTS = ("kind", "config", "record")
_MOST_BYTES = 10**9
_OPTIMISER = "optimiser/"


@dataclass(frozen=True)
class Checkpoint:
    model: Operator
    record: dict[str, Any]
    """How the model was trained."""
    optimiser: dict[str, Tensor]
    """The optimiser's state; empty once training has finished."""


def save(
    path: str | Path,
    model: Operator,
    record: dict[str, Any],
    optimiser: dict[str, Tensor] | None = None,
) -> None:
    """Write a checkpoint. ``path`` holds either its old contents or all of the new ones."""
    named = model.state_dict() | {_OPTIMISER + k: v for k, v in (optimiser or {}).items()}
    tensors = {
        name: value.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, value in named.items()
    }
    if name := _first_non_finite(tensors):
        raise ValueError(f"{path} was not written: {name} is not finite. Lower the learning rate.")
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "kind": kind_of(model),
        "config": json.dumps(dataclasses.asdict(model.config)),
        "record": json.dumps(record),
    }
    metadata["sha256"] = _digest(metadata, tensors)
    with replacing(Path(path)) as file:
        file.write(serialise(tensors, metadata))


def load(path: str | Path) -> Checkpoint:
    """Return the checkpoint's model on the CPU, or raise a ValueError that names the fault."""
    metadata, tensors = _read(Path(path))
    if metadata["kind"] not in KINDS:
        raise ValueError(
            f"{path} holds a model of the unknown kind {metadata['kind']!r}. Upgrade geonet-bench."
        )
    kind = KINDS[metadata["kind"]]
    weights = {k: v for k, v in tensors.items() if not k.startswith(_OPTIMISER)}
    state = {k.removeprefix(_OPTIMISER): v for k, v in tensors.items() if k not in weights}
    model_class, config_class = kind.classes()
    try:
        config = config_class(**{k: frozen(v) for k, v in json.loads(metadata["config"]).items()})
        # Forked, so that loading a model leaves the caller's random numbers alone.
        with torch.random.fork_rng(devices=[]), _Allowance(weights):
            model = model_class(config)
        model.load_state_dict(weights)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:300]
        raise ValueError(
            f"{path} has a configuration that does not fit its weights or this version of "
            f"geonet-bench ({cause}). Train it again."
        ) from error
    return Checkpoint(model, json.loads(metadata["record"]), state)


def read_record(path: str | Path) -> dict[str, Any]:
    """Return the training record, without building the model."""
    return json.loads(_read(Path(path))[0]["record"])


def frozen(value: Any) -> Any:
    """Return a JSON value with its lists as tuples, as frozen configurations hold them."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


def _read(path: Path) -> tuple[dict[str, str], dict[str, Tensor]]:
    if not path.is_file():
        raise ValueError(f"There is no checkpoint file at {path}.")
    way_out = "Restore it from a copy, or train it again."
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is over 1 GB, too large to be a GeONet checkpoint.")
    # Read once: `safe_open` opens a file twice, and a training run may replace it in between.
    data = path.read_bytes()
    try:
        tensors = deserialise(data)
    except (KeyError, SafetensorError) as error:
        raise ValueError(
            f"{path} is damaged or is not a safetensors file ({error}). {way_out}"
        ) from error
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    metadata = header.get("__metadata__") or {}
    _check_format(path, metadata)
    if metadata.get("sha256") != _digest(metadata, tensors):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum. {way_out}")
    if name := _first_non_finite(tensors):
        raise ValueError(f"{path} is damaged: {name} is not finite. {way_out}")
    return metadata, tensors


def _check_format(path: Path, metadata: dict[str, str]) -> None:
    if metadata.get("format") != FORMAT or not all(key in metadata for key in _CONTENTS):
        raise ValueError(
            f"{path} is a safetensors file but not a GeONet checkpoint. "
            "Use a file written by `geonet train`."
        )
    if metadata.get("version") != str(VERSION):
        raise ValueError(
            f"{path} has format version {metadata.get('version')}, and this geonet-bench reads "
            f"version {VERSION}. Upgrade geonet-bench."
        )


def _digest(metadata: dict[str, str], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps([metadata[key] for key in _CONTENTS]).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def _first_non_finite(tensors: dict[str, Tensor]) -> str | None:
    return next((name for name, value in tensors.items() if not value.isfinite().all()), None)


class _Allowance(TorchFunctionMode):
    """Stops a constructor before it allocates far more than the file's weights account for."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        self.left = 4 * sum(value.numel() for value in weights.values()) + 2**25

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if args and func in (torch.empty, torch.zeros, torch.ones, torch.rand, torch.randn):
            # The charge for each call also stops an endless stack of tiny layers.
            self.left -= torch.empty(*args, device="meta").numel() + 2**12
            if self.left < 0:
                raise ValueError("it asks for far more memory than the file's weights take")
        return func(*args, **(kwargs or {}))
