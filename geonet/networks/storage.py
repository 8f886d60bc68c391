"""The checkpoint format: a safetensors file with a checksum. Nothing is unpickled."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load as deserialise
from safetensors.numpy import save as serialise

from geonet.atomic import replacing

FORMAT = "geonet-checkpoint"
VERSION = 1

_CONTENTS = ("kind", "config", "record")
_MOST_BYTES = 10**9
_OPTIMISER = "optimiser/"


@dataclass(frozen=True)
class Stored:
    kind: str
    config: dict[str, Any]
    record: dict[str, Any]
    weights: dict[str, np.ndarray]
    optimiser: dict[str, np.ndarray]


def write(path: Path, stored: Stored) -> None:
    """``path`` holds either its old contents or all of the new ones."""
    arrays = stored.weights | {_OPTIMISER + k: v for k, v in stored.optimiser.items()}
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    if name := _first_non_finite(arrays):
        raise ValueError(f"{path} was not written: {name} is not finite. Lower the learning rate.")
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "kind": stored.kind,
        "config": json.dumps(stored.config),
        "record": json.dumps(stored.record),
    }
    metadata["sha256"] = _digest(metadata, arrays)
    with replacing(path) as file:
        file.write(serialise(arrays, metadata))


def read(path: Path) -> Stored:
    """Return the file's contents, or raise a ValueError that names the fault."""
    if not path.is_file():
        raise ValueError(f"There is no checkpoint file at {path}.")
    way_out = "Restore it from a copy, or train it again."
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is over 1 GB, too large to be a GeONet checkpoint.")
    # Read once: `safe_open` opens a file twice, and a training run may replace it in between.
    data = path.read_bytes()
    try:
        arrays = deserialise(data)
    except (KeyError, SafetensorError) as error:
        raise ValueError(
            f"{path} is damaged or is not a safetensors file ({error}). {way_out}"
        ) from error
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    metadata = header.get("__metadata__") or {}
    _check_format(path, metadata)
    if metadata.get("sha256") != _digest(metadata, arrays):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum. {way_out}")
    if name := _first_non_finite(arrays):
        raise ValueError(f"{path} is damaged: {name} is not finite. {way_out}")
    weights = {k: v for k, v in arrays.items() if not k.startswith(_OPTIMISER)}
    state = {k.removeprefix(_OPTIMISER): v for k, v in arrays.items() if k not in weights}
    config, record = (json.loads(metadata[key]) for key in ("config", "record"))
    return Stored(metadata["kind"], config, record, weights, state)


def mismatch(path: Path | str, error: Exception) -> ValueError:
    """Return the error for a file whose model could not be built."""
    cause = " ".join(str(error).split())[:300]
    return ValueError(
        f"{path} has a configuration that does not fit its weights or this version of "
        f"geonet-bench ({cause}). Train it again."
    )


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


def _digest(metadata: dict[str, str], arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps([metadata[key] for key in _CONTENTS]).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} torch.{array.dtype} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _first_non_finite(arrays: dict[str, np.ndarray]) -> str | None:
    return next((name for name, array in arrays.items() if not np.isfinite(array).all()), None)
