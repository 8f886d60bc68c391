"""Tensors in and out. Only a caller who brings a tensor or names a device comes here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from geonet.arrays.autograd import is_compiled
from geonet.arrays.kinds import Array, to_host
from geonet.interface.hints import Device, TensorLike

Gradients = Callable[[np.ndarray], Iterable[np.ndarray]]
"""From a weight for each value to the gradient of their weighted sum in each input."""
LEAST_GPU_CELLS = 2**19
"""With fewer cells than this in all its pairs, a job waits on a GPU's launches, so the CPU wins."""


def checked_tensor(values: TensorLike, name: str) -> Tensor:
    """Return a tensor, or a list of them stacked."""
    if not isinstance(values, Tensor):
        if len({x.shape for x in values}) > 1:
            raise ValueError(f"{name} holds tensors of different shapes; they must share one.")
        values = torch.stack(list(values))
    if values.layout != torch.strided:
        raise ValueError(f"{name} is a sparse tensor; call .to_dense() on it first.")
    if values.is_complex():
        raise ValueError(f"{name} is complex; take its modulus or its real part first.")
    return values


def checked_device(device: str | torch.device, dtype: torch.dtype = torch.float64) -> torch.device:
    """Return the torch device of this name, if it can compute in ``dtype``."""
    try:
        chosen = torch.device(device)
        torch.ones(1, dtype=dtype, device=chosen).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0][:200]
        raise ValueError(f"The device {device!r} cannot be used ({cause}). Try cpu.") from None
    return chosen


def quickest_device(home: torch.device, cells: int) -> torch.device:
    """Return where to solve pairs of ``cells`` in all, whose inputs lie on ``home``."""
    return home if cells >= LEAST_GPU_CELLS else torch.device("cpu")


@dataclass(frozen=True)
class Tensors:
    """Where a call computes, and where its results go."""

    device: torch.device
    home: tuple[torch.device, torch.dtype] | None
    """The results' device and type; None for NumPy."""
    links: tuple[Tensor | None, ...]
    """Each input that wants a gradient, as its graph stood at the call."""
    compiled: bool
    """Whether the masses go to the compiled loops as NumPy's arrays."""

    @classmethod
    def of(cls, arrays: tuple[Array, ...], device: Device, cells: int) -> Tensors:
        tensors, home = [array for array in arrays if isinstance(array, Tensor)], None
        if tensors:  # Half precision cannot hold small masses.
            double = any(tensor.dtype == torch.float64 for tensor in tensors)
            home = tensors[0].device, torch.float64 if double else torch.float32
        wanted = torch.is_grad_enabled()
        links = [
            x.clone() if wanted and getattr(x, "requires_grad", False) else None for x in arrays
        ]
        where = (
            quickest_device(tensors[0].device, cells) if device is None else checked_device(device)
        )
        return cls(where, home, tuple(links), is_compiled(where))

    @property
    def differentiable(self) -> bool:
        return torch.is_grad_enabled() and any(link is not None for link in self.links)

    def stacked(self, arrays: list[Array], count: int) -> Tensor:
        """Return a float64 copy on the device, ``(count, len(arrays), cells)``."""
        ends = [
            x.detach()
            if isinstance(x, Tensor)
            else torch.from_numpy(np.array(x, np.float64, order="C"))
            for x in arrays
        ]
        return torch.stack([x.to(self.device, torch.float64).reshape(count, -1) for x in ends], 1)

    def handed_back(self, values: Array) -> Array:
        if self.home is None:
            return to_host(values)[()] if isinstance(values, Tensor) else values
        return torch.as_tensor(values, device=self.home[0], dtype=self.home[1])

    def differentiated(self, values: Tensor, gradients: Gradients) -> Tensor:
        """Return ``values`` with a graph that leads to the inputs."""
        return _Distance.apply(lambda: values, gradients, *self.links)


class _Distance(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, distance: Callable[[], Tensor], gradient: Gradients, *links: Tensor | None
    ) -> Tensor:
        context.gradient = gradient
        context.kinds = [None if x is None else (x.shape, x.device, x.dtype) for x in links]
        return distance()

    @staticmethod
    @once_differentiable
    def backward(context: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        results = [
            kind and torch.from_numpy(gradient.reshape(kind[0])).to(kind[1], kind[2])
            for gradient, kind in zip(
                context.gradient(to_host(weights)), context.kinds, strict=True
            )
        ]
        return None, None, *results
