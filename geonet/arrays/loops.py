"""Compiling a recorded formula into a loop over the cells, which Numba keeps on disk."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from geonet.arrays import emitter, lanes
from geonet.arrays.compiling import compiled, source_digest
from geonet.arrays.symbols import Program


def compile_loop(
    name: str, program: Program, ndim: int, arrays: Sequence[tuple[str, int]]
) -> Callable[..., None]:
    """Return ``loop(first, last, span, shape, arrays)``; ``arrays`` gives their dtypes and axes.

    ``shape`` is ``(batch, *sizes)``. Each item of the batch is cut into blocks of ``span`` along
    its first axis, and the loop covers the blocks numbered from ``first`` up to ``last``.
    """
    text = json.dumps(program)

    def loop(first: int, last: int, span: int, shape: Any, arrays: Any) -> None:
        _run(text, first, last, span, shape, arrays)

    loop.__qualname__ = name
    key = f"{text}{ndim}{arrays}{lanes.LANES}{source_digest('arrays')}"
    kinds = [types.Array(getattr(types, dtype), axes, "A") for dtype, axes in arrays]
    signature = (*[types.intp] * 3, types.UniTuple(types.intp, 1 + ndim), types.Tuple(kinds))
    return compiled(loop, key, _nrt=False).compile(signature)


@intrinsic(prefer_literal=True)
def _run(context: Any, text: Any, first: Any, last: Any, span: Any, shape: Any, arrays: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        unpacked = zip(arrays, cgutils.unpack_tuple(builder, args[5]), strict=True)
        views = [
            emitter.View(builder, context.make_array(kind)(context, builder, a))
            for kind, a in unpacked
        ]
        sizes = cgutils.unpack_tuple(builder, args[4])
        emitter.Emitter(builder, views).emit(
            json.loads(text.literal_value), args[1], args[2], args[3], sizes
        )

    return types.none(text, first, last, span, shape, arrays), generate
