"""Trunk values kept from one query to the next."""

from collections import OrderedDict
from collections.abc import Callable, Hashable

import torch
from torch import Tensor, nn

CAPACITY = 2**26
"""The numbers kept for one trunk: 256 MB in float32, or five frames of 256 x 256."""


class Tables:
    """A trunk does not see the inputs, so on a known grid a frame is one matrix product."""

    def __init__(self) -> None:
        self._weights = torch.empty(0, device="cpu")
        self._tables: OrderedDict[Hashable, Tensor] = OrderedDict()

    def get(self, trunk: nn.Module, key: Hashable, build: Callable[[], Tensor]) -> Tensor:
        """Return the table ``key``, built anew if the trunk's weights have changed in any way."""
        tensors: list[Tensor] = [*trunk.parameters()] or [*trunk.buffers()]
        weights = torch.cat([tensor.detach().flatten() for tensor in tensors])
        kept = self._weights
        if (kept.dtype, kept.device) != (weights.dtype, weights.device) or not kept.equal(weights):
            self._weights, self._tables = weights, OrderedDict()
        table = self._tables.pop(key, None)
        if table is None:
            table = build()
            while self._tables and table.numel() + self._size() > CAPACITY:
                self._tables.popitem(last=False)
        self._tables[key] = table
        return table

    def _size(self) -> int:
        return sum(table.numel() for table in self._tables.values())
