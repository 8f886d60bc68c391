"""One formula, two ways to run it: compiled for NumPy's arrays, and as it stands on tensors.

    @kernel
    def rise(cell, heights, scale):
        change = (heights(0, (1, 0)) - heights()) * scale[0]
        return [change], Sums([abs(change)])

    changes, sums = rise((batch, rows, columns), heights, scale)

The call gives the shape of the cells to visit, and the formula gets the index of one of them. An
array of two axes becomes `Numbers`, one of more a `Field`, and any other argument is a constant
of the compiled code. An array with a smaller batch serves each of its items to as many cells'
items in turn. The formula returns lists of channels, each of which becomes an array
``(batch, channels, *sizes)``, and perhaps `Sums` last.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import ndarray

from geonet.arrays import symbols
from geonet.arrays.buffers import allocate
from geonet.arrays.formulas import Sums
from geonet.arrays.loops import compile_loop
from geonet.arrays.threads import spread_range

BLOCK_CELLS = 2**14
"""Sums are taken over blocks of about this size, so the number of threads cannot change them."""
SMALL_CELLS = 2**13
"""Results on fewer cells are not worth asking `allocate` for."""
WORK_PER_THREAD = 2**25
"""Cells times their cost, in arithmetic instructions, that repay the start of a thread."""
COSTS = {"gather": 30, "gather_pair": 40, "load": 4, "store": 12}
USUAL_REPEATS = 3


@dataclass(frozen=True, slots=True)
class _Variant:
    """A formula compiled for one set of constants, dtypes and numbers of axes."""

    loop: Callable[..., None]
    fields: list[tuple[int, np.dtype]]
    sums: int
    cost: int


def kernel(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Return ``run(shape, *arguments)``, which applies ``formula`` at every cell of ``shape``."""
    variants: dict[tuple[Any, ...], _Variant] = {}

    def run(shape: tuple[int, ...], *arguments: Any) -> Any:
        if type(arguments[0]) is not ndarray:
            from geonet.arrays import autograd, tensors

            if autograd.is_compiled(arguments[0].device):
                return autograd.Loop.apply(run, kernel, shape, *arguments)
            return tensors.evaluate(formula, shape, arguments)
        key, arrays = [len(shape)], []
        for argument in arguments:
            if type(argument) is ndarray:
                key += argument.ndim, argument.dtype
                if argument.strides[-1] != argument.itemsize:
                    argument = np.ascontiguousarray(argument)
                arrays.append(argument)
            else:
                key.append(argument)
        try:
            variant = variants[tuple(key)]
        except KeyError:
            variant = variants[tuple(key)] = _compile(formula, len(shape) - 1, arguments)
        batch, sizes = shape[0], shape[1:]
        cells, span, blocks = math.prod(sizes), sizes[0], 1
        new = np.empty if batch * cells < SMALL_CELLS else allocate
        results = [new((batch, count, *sizes), dtype) for count, dtype in variant.fields]
        if cells > BLOCK_CELLS:
            span = max(1, BLOCK_CELLS * span // cells) if len(sizes) > 1 else BLOCK_CELLS
            blocks = -(-sizes[0] // span)
        if variant.sums:
            results.append(np.empty((batch * blocks, variant.sums)))
        parts = batch * cells * variant.cost // WORK_PER_THREAD
        if parts < 2:
            variant.loop(0, batch * blocks, span, shape, (*arrays, *results))
        else:
            spread_range(variant.loop, batch * blocks, parts, span, shape, (*arrays, *results))
        if variant.sums and blocks > 1:
            results[-1] = results[-1].reshape(batch, blocks, -1).sum(1)
        return results if len(results) > 1 else results[0]

    vars(run).update(formula=formula)
    return run


def _compile(formula: Callable[..., Any], ndim: int, arguments: tuple[Any, ...]) -> _Variant:
    program, arrays, stand_ins = symbols.Program(), list[tuple[str, int]](), []
    for argument in arguments:
        if isinstance(argument, ndarray):
            arrays.append((argument.dtype.name, argument.ndim))
            argument = symbols.Argument(program, len(arrays) - 1, arrays[-1][0], argument.ndim - 2)
        stand_ins.append(argument)
    cell = [program.add("index", symbols.SINGLE, (), axis) for axis in range(ndim)]
    results = formula(cell, *stand_ins)
    fields, sums = [], 0
    for result in results if isinstance(results, tuple) else [results]:
        if isinstance(result, Sums):
            operation, values, kind, axes = "sum", result.terms, symbols.DOUBLE, 2
            sums = len(values)
        else:
            operation, values, kind, axes = "store", result, result[0].kind, 2 + ndim
            fields.append((len(values), np.dtype(kind)))
        for index, value in enumerate(values):
            program.add(operation, kind, [program.converted(value, kind)], (len(arrays), index))
        arrays.append((kind, axes))
    loop = compile_loop(formula.__name__, program, ndim, arrays)
    operations = [operation for operation, *_ in program]
    cost = sum(COSTS.get(operation, 1) for operation in operations)
    cost *= USUAL_REPEATS if "loop" in operations else 1
    # Cells add their gradients to their neighbours', so an adjoint keeps to one thread.
    return _Variant(loop, fields, sums, 0 if "unload" in operations else cost)
