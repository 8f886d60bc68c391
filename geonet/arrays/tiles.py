"""The compiled products behind `geonet.arrays.banded`, in tiles that fit the registers.

NumPy's own product runs on the caller's BLAS threads, and cannot skip a band's zeros.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geonet.arrays.compiling import compiled
from geonet.arrays.lanes import FAST, INT64, LANES, Lanes, vector

TILE_ROWS = 8
PANEL = 16 * LANES
"""Columns that are finished before the next ones begin, so that their inputs stay in cache."""


def job_count(outer: int, inner: int) -> int:
    """Return how many jobs `multiply` makes of ``(outer, size, inner)`` values."""
    return outer * -(-inner // PANEL) if inner > 1 else -(-outer // TILE_ROWS)


@partial(compiled, _nrt=False)
def multiply(
    first: int,
    last: int,
    values: np.ndarray,
    out: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    passes: np.ndarray,
    scratch: np.ndarray,
    gains: np.ndarray,
    add: bool,
) -> None:
    """Apply banded matrices to flat ``values`` one after another, and set or add to ``out``.

    A row of ``passes`` has the values' ``outer``, ``size`` and ``inner`` extents, the matrix's
    outputs and depth, its places in ``weights`` and ``starts``, and its count of jobs. Of those
    only the jobs from ``first`` up to ``last`` are done. Results between passes go to the two
    halves of ``scratch`` in turn. Any ``gains`` multiply each item of the result reached halfway.
    """
    source, read = values, 0
    for index in range(passes.shape[0]):
        outer, size, inner = passes[index, 0], passes[index, 1], passes[index, 2]
        outputs, depth = passes[index, 3], passes[index, 4]
        result, write = out, 0
        if index < passes.shape[0] - 1:
            result, write = scratch, index % 2 * (scratch.shape[0] // 2)
        panels = (inner + PANEL - 1) // PANEL
        for job in range(first, min(last, passes[index, 7])):
            slab, left = job // panels, job % panels * PANEL
            for block in range((outputs + LANES - 1) // LANES):
                output, start = block * LANES, starts[passes[index, 6] + block]
                matrix = passes[index, 5] + block * depth * LANES
                if inner == 1:
                    line = job * TILE_ROWS
                    _tile(
                        source, (read + line * size + start, size, 1),
                        weights, (matrix, LANES),
                        result, (write + line * outputs + output, outputs),
                        (outer - line, depth, outputs - output), add,
                    )  # fmt: skip
                    continue
                for column in range(left, min(left + PANEL, inner), LANES):
                    for row in range(output, min(output + LANES, outputs), TILE_ROWS):
                        _tile(
                            weights, (matrix + row - output, 1, LANES),
                            source, (read + (slab * size + start) * inner + column, inner),
                            result, (write + (slab * outputs + row) * inner + column, inner),
                            (outputs - row, depth, inner - column), add,
                        )  # fmt: skip
        source, read = result, write
        if gains.shape[0] and 2 * index + 2 == passes.shape[0]:
            for item in range(write, write + outer * outputs * inner, gains.shape[0]):
                for k in range(gains.shape[0]):
                    result[np.uint64(item + k)] *= gains[k]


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
        zero = vector(context.get_value_type(a.dtype))(0)
        # Rows past the end repeat the first, and so store the same values in the same place.
        rows = [
            builder.select(builder.icmp_signed("<", row, count), row, INT64(0))
            for row in map(INT64, range(TILE_ROWS))
        ]

        def product(mask: Any) -> None:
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

        lanes.masked(lanes.below(lanes.numbers, columns), product)

    return types.none(a, triple, b, pair, c, pair, triple, add), generate
