"""Banded matrices, applied along one axis of an array of either kind."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geonet.arrays.caches import cached
from geonet.arrays.compiling import compiled
from geonet.arrays.kinds import Array
from geonet.arrays.lanes import FAST, INT64, LANES, Lanes, vector
from geonet.arrays.threads import spread_range

TILE_ROWS = 8
PANEL = 16 * LANES
"""Columns that are finished before the next ones begin, so that their inputs stay in cache."""
WORK_PER_THREAD = 2**24
"""Multiplications that repay the start of a thread."""


@dataclass(frozen=True, eq=False)
class Banded:
    """Output ``LANES * b + r`` is the sum over k of ``blocks[b, k, r] * input[starts[b] + k]``."""

    blocks: np.ndarray
    starts: np.ndarray
    outputs: int

    @classmethod
    def of(cls, columns: np.ndarray, weights: np.ndarray, dtype: Any) -> "Banded":
        """Return the matrix whose row i has ``weights[i]`` in ``columns[i]``; repeats add up."""
        firsts = np.arange(0, len(columns), LANES)
        starts = np.minimum.reduceat(columns.min(1), firsts)
        depth = int((np.maximum.reduceat(columns.max(1), firsts) - starts).max()) + 1
        starts = np.minimum(starts, columns.max() + 1 - depth)
        block, lane = np.divmod(np.arange(len(columns))[:, None], LANES)
        places = (block * depth + columns - starts[block]) * LANES + lane
        weights = np.broadcast_to(weights, places.shape)
        blocks = np.bincount(places.ravel(), weights.ravel(), len(starts) * depth * LANES)
        return cls(blocks.reshape(-1, depth, LANES).astype(dtype), starts, len(columns))

    @classmethod
    def dense(cls, matrix: np.ndarray, dtype: Any) -> "Banded":
        return cls.of(np.indices(matrix.shape)[1], matrix, dtype)

    def along(self, values: Array, axis: int, onto: Array | None = None) -> Array:
        """Return the product along a negative ``axis``. ``onto`` is added to it, and used up."""
        if type(values) is not np.ndarray:
            product = self._along_tensor(values, axis)
            return product if onto is None else onto + product
        shape, blocks = values.shape, self.blocks
        after = shape[axis:][1:]
        out = (
            np.empty((*shape[:axis], self.outputs, *after), blocks.dtype) if onto is None else onto
        )
        inner = math.prod(after)
        outer = values.size // (inner * shape[axis])
        count = outer * -(-inner // PANEL) if inner > 1 else -(-outer // TILE_ROWS)
        arguments = (
            values.ravel(), blocks, self.starts, out.ravel(),
            outer, shape[axis], self.outputs, inner, onto is not None,
        )  # fmt: skip
        parts = out.size * (blocks.shape[1] + LANES) // WORK_PER_THREAD
        if parts < 2:
            _multiply(0, count, *arguments)
        else:
            spread_range(_multiply, count, parts, *arguments)
        return out

    def _along_tensor(self, values: Any, axis: int) -> Any:
        # Products in float64 are the same whatever autocast and TF32 are set to.
        lines, (matrix, rows) = values.double().movedim(axis, -1), _on_device(self, values.device)
        if rows is None:
            product = lines[..., : len(matrix)] @ matrix
        else:
            pieces = lines.reshape(-1, lines.shape[-1])[:, rows].transpose(0, 1)
            product = (pieces @ matrix).transpose(0, 1).reshape(*lines.shape[:-1], -1)
            product = product[..., : self.outputs]
        return product.movedim(-1, axis).to(values.dtype)


@cached
def _on_device(matrix: Banded, device: Any) -> tuple[Any, Any]:
    """Return the blocks and the inputs that each reads, or the whole matrix if it is dense."""
    import torch

    with torch.inference_mode(False):  # Training may use them later.
        blocks = torch.tensor(matrix.blocks, dtype=torch.float64, device=device)
        if not matrix.starts.any():
            return blocks.transpose(0, 1).flatten(1)[:, : matrix.outputs].contiguous(), None
        rows = matrix.starts[:, None] + np.arange(blocks.shape[1])
        return blocks, torch.tensor(rows, device=device)


def _products(
    first: int,
    last: int,
    values: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
    outer: int,
    size: int,
    outputs: int,
    inner: int,
    add: bool,
) -> None:
    """Multiply the flat ``(outer, size, inner)`` values into ``(outer, outputs, inner)``."""
    depth, panels = blocks.shape[1], (inner + PANEL - 1) // PANEL
    for job in range(first, last):
        for block in range(starts.shape[0]):
            output, weights = block * LANES, block * depth * LANES
            if inner == 1:
                line = job * TILE_ROWS
                _tile(
                    values, (line * size + starts[block], size, 1),
                    blocks, (weights, LANES),
                    out, (line * outputs + output, outputs),
                    (outer - line, depth, outputs - output), add,
                )  # fmt: skip
                continue
            slab, column = job // panels, job % panels * PANEL
            for column in range(column, min(column + PANEL, inner), LANES):  # noqa: B020
                for row in range(output, min(output + LANES, outputs), TILE_ROWS):
                    _tile(
                        blocks, (weights + row - output, 1, LANES),
                        values, ((slab * size + starts[block]) * inner + column, inner),
                        out, ((slab * outputs + row) * inner + column, inner),
                        (outputs - row, depth, inner - column), add,
                    )  # fmt: skip


_multiply = compiled(_products, _nrt=False)


@intrinsic
def _tile(
    context: Any, a: Any, of_a: Any, b: Any, of_b: Any, c: Any, of_c: Any, sizes: Any, add: Any
) -> Any:
    """Set or add C = A B, for at most TILE_ROWS rows and LANES columns, in registers.

    Each matrix is an array with its first element's index and its strides, of which B's and C's
    last are 1. ``sizes`` are C's rows, A's columns and C's columns.
    """
    if a.dtype != b.dtype:
        return None
    triple, pair = types.UniTuple(types.intp, 3), types.UniTuple(types.intp, 2)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        lanes = Lanes(builder)

        def matrix(place: int) -> Any:
            data = context.make_array(signature.args[place])(context, builder, args[place]).data
            start, *strides = cgutils.unpack_tuple(builder, args[place + 1])

            def element(*indices: Any) -> Any:
                pointer = builder.gep(data, [start])
                for index, stride in zip(indices, strides, strict=True):
                    pointer = builder.gep(pointer, [builder.mul(index, stride)])
                return pointer

            return element

        left, right, result = matrix(0), matrix(2), matrix(4)
        count, depth, columns = cgutils.unpack_tuple(builder, args[6])
        mask, zero = lanes.below(lanes.numbers, columns), vector(context.get_value_type(a.dtype))(0)
        # Rows past the end repeat the first, and so store the same values in the same place.
        rows = [
            builder.select(builder.icmp_signed("<", row, count), row, INT64(0))
            for row in map(INT64, range(TILE_ROWS))
        ]
        sums = [cgutils.alloca_once_value(builder, zero) for _ in rows]
        with builder.if_then(args[7]):
            for row, place in zip(rows, sums, strict=True):
                builder.store(lanes.load(result(row), mask, zero), place)
        with cgutils.for_range(builder, depth) as loop:
            line = lanes.load(right(loop.index), mask, zero)
            for row, place in zip(rows, sums, strict=True):
                term = builder.fmul(
                    lanes.splat(builder.load(left(row, loop.index))), line, flags=FAST
                )
                builder.store(builder.fadd(builder.load(place), term, flags=FAST), place)
        for row, place in zip(rows, sums, strict=True):
            lanes.store(result(row), mask, builder.load(place))

    return types.none(a, triple, b, pair, c, pair, triple, add), generate
