"""Running a formula on whole tensors, which gives autograd and the GPU.

Nothing here depends on torch's default dtype or device, on autocast, or on its matmul precision.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geonet.arrays.formulas import Sums
from geonet.arrays.kinds import beside

sqrt, exp, log, sigmoid, floor = torch.sqrt, torch.exp, torch.log, torch.sigmoid, torch.floor
single, double, constant = Tensor.float, Tensor.double, Tensor.detach


def evaluate(formula: Callable[..., Any], shape: tuple[int, ...], arguments: Sequence[Any]) -> Any:
    """Return what the compiled loop of ``formula`` would. The first argument is a tensor."""
    like = arguments[0]

    def stand_in(argument: Any) -> Any:
        argument = beside(like, argument) if isinstance(argument, np.ndarray) else argument
        if not isinstance(argument, Tensor):
            return argument
        return _Numbers(argument, shape) if argument.ndim == 2 else _Field(argument, shape)

    cell = [
        torch.arange(size, dtype=torch.float32, device=like.device).view(
            [size if other == axis else 1 for other in range(len(shape))]
        )
        for axis, size in enumerate(shape[1:], 1)
    ]
    results = formula(cell, *map(stand_in, arguments))

    def assembled(result: Any) -> Tensor:
        if isinstance(result, Sums):
            sums = [
                term.expand(shape).flatten(1).sum(1, dtype=torch.float64) for term in result.terms
            ]
            return torch.stack(sums, 1)
        channels = [value.to(result[0].dtype).expand(shape) for value in result]
        return torch.stack(channels, 1) if len(channels) > 1 else channels[0].unsqueeze(1)

    arrays = list(map(assembled, results if isinstance(results, tuple) else [results]))
    return arrays if len(arrays) > 1 else arrays[0]


def _for_each_item(values: Tensor, batch: int) -> Tensor:
    return (
        values if len(values) in (1, batch) else values.repeat_interleave(batch // len(values), 0)
    )


class _Numbers:
    def __init__(self, values: Tensor, shape: tuple[int, ...]) -> None:
        self.values, self.shape = _for_each_item(values, shape[0]), shape

    def __getitem__(self, index: int) -> Tensor:
        return self.values[:, index].view(-1, *(1,) * len(self.shape[1:]))


class _Field:
    def __init__(self, values: Tensor, shape: tuple[int, ...]) -> None:
        self.values, self.shape, self.sizes = values, shape, values.shape[2:]
        self._channels = values.unbind(1) if values.shape[1] > 1 else (values.squeeze(1),)
        self._shifted: dict[tuple[int, tuple[int, ...]], Tensor] = {}

    def __call__(self, channel: int = 0, offset: tuple[int, ...] | None = None) -> Tensor:
        return self._shift(channel, offset or (0,) * len(self.sizes))

    def _shift(self, channel: int, offset: tuple[int, ...]) -> Tensor:
        """Return the channel shifted along the first ``len(offset)`` axes."""
        if not offset:
            return _for_each_item(self._channels[channel], self.shape[0])
        if (channel, offset) not in self._shifted:
            values, axis = self._shift(channel, offset[:-1]), len(offset)
            if values.shape[axis] > 1 and (offset[-1] or values.shape[axis] != self.shape[axis]):
                cells = torch.arange(self.shape[axis], device=values.device) + offset[-1]
                values = values.index_select(axis, cells.clamp_(0, values.shape[axis] - 1))
            self._shifted[channel, offset] = values
        return self._shifted[channel, offset]

    def patch(self, position: Sequence[Tensor], before: int = 0, after: int = 1) -> _Patch:
        address: Any = 0
        fractions = []
        for value, size in zip(position, self.sizes, strict=True):
            node = value.detach().nan_to_num(0).floor_().clamp_(before, size - 1 - after)
            address = node.long() + address * size
            fractions.append(value - node)
        return _Patch(self, address.expand(self.shape).reshape(len(self.values), -1), fractions)


@dataclass(frozen=True)
class _Patch:
    field: _Field
    address: Tensor
    fractions: list[Tensor]

    def of(self, field: _Field) -> _Patch:
        return _Patch(field, self.address, self.fractions)

    def read(self, channel: int, offset: tuple[int, ...]) -> Tensor:
        distance = 0
        for step, size in zip(offset, self.field.sizes, strict=True):
            distance = distance * size + step
        values, address = self.field.values[:, channel].flatten(1), self.address
        if distance < 0:
            address, distance = address + distance, 0
        return values[:, distance:].gather(1, address).view(self.field.shape)

    def pair(self, channel: int, offset: tuple[int, ...]) -> tuple[Tensor, Tensor]:
        return self.read(channel, offset), self.read(channel, (*offset[:-1], offset[-1] + 1))


def where(condition: Tensor, if_true: Any, if_false: Any) -> Tensor:
    if not isinstance(if_true, Tensor) and not isinstance(if_false, Tensor):
        if_true = torch.full_like(condition, if_true, dtype=torch.float32)
    return torch.where(condition, if_true, if_false)


def minimum(first: Tensor, second: Any) -> Tensor:
    return first.clamp(max=second)


def maximum(first: Tensor, second: Any) -> Tensor:
    return first.clamp(min=second)


def perceptron(layers: Sequence[_Numbers], widths: Sequence[int], inputs: Sequence[Tensor]) -> Any:
    shape = layers[0].shape
    values = torch.stack([value.expand(shape) for value in inputs]).flatten(1)
    with torch.autocast(values.device.type, enabled=False):
        for depth, (layer, width) in enumerate(zip(layers, widths, strict=True)):
            weights = layer.values.view(width, -1)
            values = torch.addmm(
                weights[:, :1], weights[:, 1:], values.relu_() if depth else values
            )
    return values.view(-1, *shape).unbind()


def either(condition: Tensor, rare: Callable[[], Tensor], usual: Tensor) -> Tensor:
    return torch.where(condition, rare(), usual) if condition.any() else usual


def loop(step: Callable[[Any], tuple[Any, Tensor]], state: Any) -> Any:
    while True:
        state, go_on = step(state)
        if not go_on.any():
            return state
