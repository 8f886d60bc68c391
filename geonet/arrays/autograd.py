"""The compiled loops as nodes of torch's autograd graph, for tensors on the CPU."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geonet.arrays.adjoints import adjoint_of
from geonet.arrays.kinds import to_host

COMPILED_ON = ("cpu",)
"""The kinds of device whose tensors are handed to the compiled loops."""


def is_compiled(device: torch.device) -> bool:
    return device.type in COMPILED_ON


def _on_host(values: Sequence[Any]) -> list[Any]:
    return [to_host(value) if isinstance(value, Tensor) else value for value in values]


class Loop(torch.autograd.Function):
    """``run`` is a kernel, and ``kernel`` makes one of another formula."""

    @staticmethod
    def forward(
        context: Any, run: Any, kernel: Any, shape: tuple[int, ...], *arguments: Any
    ) -> Any:
        context.kernels, context.shape, context.arguments = (
            (run, kernel),
            shape,
            _on_host(arguments),
        )
        results = run(shape, *context.arguments)
        if isinstance(results, list):
            return tuple(map(torch.from_numpy, results))
        return torch.from_numpy(results)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        pairs = list(zip(context.arguments, context.needs_input_grad[3:], strict=True))
        wanted = tuple((x.shape[1] if x.ndim == 2 else -1) if need else 0 for x, need in pairs)
        targets = [np.zeros(x.shape, x.dtype) for x, need in pairs if need and x.ndim > 2]
        adjoint = _adjoint(*context.kernels)
        sums = adjoint(context.shape, *context.arguments, *targets, *_on_host(gradients), wanted)
        fields, start, results = iter(targets), 1, list[Tensor | None]()
        for argument, count in zip(context.arguments, wanted, strict=True):
            result = next(fields) if count < 0 else None
            if count > 0:
                own, start = sums[:, start : start + count], start + count
                result = own.reshape(len(argument), -1, count).sum(1).astype(argument.dtype)
            results.append(None if result is None else torch.from_numpy(result))
        return None, None, None, *results


@cache
def _adjoint(run: Any, kernel: Callable[[Any], Any]) -> Any:
    return kernel(adjoint_of(run.formula))


class Filter(torch.autograd.Function):
    """``filtered`` multiplies by ``gains`` in the orthonormal basis that ``modes`` analyses in."""

    @staticmethod
    def forward(context: Any, filtered: Any, modes: Any, values: Tensor, gains: Any) -> Tensor:
        context.functions, context.arguments = (filtered, modes), _on_host([values, gains])
        return torch.from_numpy(filtered(*context.arguments))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (filtered, modes), (values, gains) = context.functions, context.arguments
        found, of_gains = to_host(gradient), None
        if context.needs_input_grad[3]:
            of_gains = torch.from_numpy((modes(values) * modes(found)).sum(0, keepdims=True))
        return None, None, torch.from_numpy(filtered(found, gains)), of_gains


def transposed(
    function: Callable[[Any], Any], values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return the gradient of the sum of ``weights * function(values)``."""
    with torch.inference_mode(False), torch.enable_grad():
        leaf = torch.tensor(values, device="cpu", requires_grad=True)
        return torch.autograd.grad(function(leaf), leaf, torch.from_numpy(weights))[0].numpy()
