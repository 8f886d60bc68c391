"""Saving and loading a model as a torch module. A checkpoint rebuilds its own model."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from geonet.arrays.kinds import to_host
from geonet.networks import storage
from geonet.networks.kinds import KINDS, kind_of
from geonet.networks.operator import Model


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    record: dict[str, Any]
    """How the model was trained."""
    optimiser: dict[str, Tensor]
    """The optimiser's state; empty once training has finished."""


def save(
    path: str | Path,
    model: Model,
    record: dict[str, Any],
    optimiser: dict[str, Tensor] | None = None,
) -> None:
    """Write a checkpoint. ``path`` holds either its old contents or all of the new ones."""
    weights, state = (
        {name: to_host(value) for name, value in tensors.items()}
        for tensors in (model.state_dict(), optimiser or {})
    )
    config = dataclasses.asdict(model.config)
    storage.write(Path(path), storage.Stored(kind_of(model), config, record, weights, state))


def load(path: str | Path) -> Checkpoint:
    """Return the checkpoint's model on the CPU, or raise a ValueError that names the fault."""
    stored = storage.read(Path(path))
    if stored.kind not in KINDS:
        raise ValueError(
            f"{path} holds a model of the unknown kind {stored.kind!r}. Upgrade geonet-bench."
        )
    weights, state = (
        {name: torch.tensor(array, device="cpu") for name, array in arrays.items()}
        for arrays in (stored.weights, stored.optimiser)
    )
    model_class, config_class = KINDS[stored.kind].classes()
    try:
        config = config_class(**{k: frozen(v) for k, v in stored.config.items()})
        # Forked, so that loading a model leaves the caller's random numbers alone.
        with torch.random.fork_rng(devices=[]), torch.device("cpu"), _Allowance(weights):
            model = model_class(config).float()
        model.load_state_dict(weights)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise storage.mismatch(path, error) from error
    return Checkpoint(model, stored.record, state)


def read_record(path: str | Path) -> dict[str, Any]:
    """Return the training record, without building the model."""
    return storage.read(Path(path)).record


def frozen(value: Any) -> Any:
    """Return a JSON value with its lists as tuples, as frozen configurations hold them."""
    return tuple(map(frozen, value)) if isinstance(value, list) else value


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
