"""Writing a recorded formula as LLVM's instructions, a vector of cells at a time."""

from contextlib import ExitStack
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from geonet.arrays.lanes import FAST, INT32, INT64, LANES, Lanes, vector
from geonet.arrays.symbols import DOUBLE, SINGLE, TRUTH

_ELEMENTS = {SINGLE: ir.FloatType(), DOUBLE: ir.DoubleType(), TRUTH: ir.IntType(1)}
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


class View:
    """An array's data, sizes and strides in bytes."""

    def __init__(self, builder: ir.IRBuilder, array: Any) -> None:
        self.data, self.element = array.data, array.data.type.pointee
        self.sizes = cgutils.unpack_tuple(builder, array.shape)
        self.strides = cgutils.unpack_tuple(builder, array.strides)
        self.item = self.data
        """The start of the present item of the batch."""


class Emitter:
    """Has a method for each instruction of a `Program` that is not plain arithmetic."""

    def __init__(self, builder: ir.IRBuilder, views: list[View]) -> None:
        self.builder, self.lanes, self.views = builder, Lanes(builder), views
        self.sums: list[tuple[Any, list[int]]] = []

    def emit(self, program: list[Any], first: Any, last: Any, span: Any, shape: list[Any]) -> None:
        b, (batch, *sizes) = self.builder, shape
        blocks = b.udiv(b.add(sizes[0], b.sub(span, INT64(1))), span)
        with cgutils.for_range_slice(b, first, last, INT64(1)) as (block, _):
            item, start = b.udiv(block, blocks), b.mul(b.urem(block, blocks), span)
            for view in self.views:
                view.item = self._pointer(
                    view, view.data, [b.udiv(b.mul(item, view.sizes[0]), batch)], 0
                )
            bounds = [(INT64(0), size) for size in sizes]
            bounds[0] = start, self._least(b.add(start, span), sizes[0])
            self.totals = {
                tuple(detail): cgutils.alloca_once(b, vector(ir.DoubleType()), zfill=True)
                for operation, _, _, detail in program
                if operation == "sum"
            }
            with ExitStack() as loops:
                steps = [1] * (len(sizes) - 1) + [LANES]
                self.cell = [
                    loops.enter_context(cgutils.for_range_slice(b, *bound, INT64(step)))[0]
                    for bound, step in zip(bounds, steps, strict=True)
                ]
                self.inside = self.lanes.below(self._columns(0), bounds[-1][1])
                self._emit_cell(program)
            for (place, index), lanes in self.totals.items():
                view = self.views[place]
                pointer = self._pointer(view, view.data, [block, INT64(index)], 0)
                b.store(self.lanes.sum(b.load(lanes)), pointer)

    def _emit_cell(self, program: list[Any]) -> None:
        b, results = self.builder, list[Any]()
        for operation, kind, inputs, detail in program:
            values = [results[index] for index in inputs]
            self.kind = vector(_ELEMENTS.get(kind, INT32))
            if operation in _ARITHMETIC:
                result = getattr(b, _ARITHMETIC[operation])(*values, flags=FAST)
            elif operation in ("less", "at_most"):
                result = b.fcmp_ordered("<" if operation == "less" else "<=", *values)
            elif operation in ("and", "or", "not"):
                result = getattr(b, f"{operation}_")(*values)
            elif operation in ("abs", "sqrt", "floor"):
                result = self.lanes.unary("fabs" if operation == "abs" else operation, *values)
            elif operation in ("select", "negate"):
                result = (b.select if operation == "select" else b.fneg)(*values)
            else:
                result = getattr(self, operation)(detail, *values)
            results.append(result)

    def _least(self, first: Any, second: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", first, second), first, second)

    def _pointer(self, view: View, start: Any, indices: list[Any], axis: int = 1) -> Any:
        for index, stride in zip(indices, view.strides[axis:], strict=False):
            start = self.lanes.moved(start, self.builder.mul(index, stride))
        return start

    def _columns(self, offset: int) -> Any:
        column = self.builder.trunc(self.builder.add(self.cell[-1], INT64(offset)), INT32)
        return self.builder.add(self.lanes.splat(column), self.lanes.numbers)

    def _unchanging(self, pointer: Any) -> Any:
        value = self.builder.load(pointer)
        value.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return self.lanes.splat(value)

    def literal(self, value: float) -> Any:
        return self.kind(value)

    def convert(self, _: None, value: Any) -> Any:
        if value.type.element == _ELEMENTS[TRUTH]:
            return self.builder.select(value, self.kind(1), self.kind(0))
        widen = self.kind.element == _ELEMENTS[DOUBLE]
        return (self.builder.fpext if widen else self.builder.fptrunc)(value, self.kind)

    def power_of_two(self, _: None, exponent: Any) -> Any:
        b, whole = self.builder, vector(INT32)
        biased = b.add(b.fptosi(exponent, whole), whole(_EXPONENT_BIAS))
        return b.bitcast(b.shl(biased, whole(_MANTISSA_BITS)), self.kind)

    def exponent(self, _: None, value: Any) -> Any:
        b, whole = self.builder, vector(INT32)
        biased = b.lshr(b.bitcast(value, whole), whole(_MANTISSA_BITS))
        return b.sitofp(b.sub(biased, whole(_EXPONENT_BIAS)), self.kind)

    def index(self, axis: int) -> Any:
        if axis == len(self.cell) - 1:
            return self.builder.sitofp(self._columns(0), self.kind)
        return self.lanes.splat(self.builder.sitofp(self.cell[axis], self.kind.element))

    def size(self, detail: list[int]) -> Any:
        size = self.views[detail[0]].sizes[2 + detail[1]]
        return self.lanes.splat(self.builder.sitofp(size, self.kind.element))

    def number(self, detail: list[int]) -> Any:
        view = self.views[detail[0]]
        return self._unchanging(self._pointer(view, view.item, [INT64(detail[1])]))

    def _row(self, place: int, channel: int, offsets: list[int]) -> tuple[Any, Any, Any]:
        """Return pointers to a row's first and last values, and to the one for the first lane."""
        b, view, row = self.builder, self.views[place], [INT64(channel)]
        for index, offset, size in zip(self.cell[:-1], offsets, view.sizes[2:], strict=False):
            index = self._least(b.add(index, INT64(offset)), b.sub(size, INT64(1)))
            row.append(b.select(b.icmp_signed("<", index, INT64(0)), INT64(0), index))
        first = self._pointer(view, view.item, row)
        last = b.gep(first, [b.sub(view.sizes[-1], INT64(1))])
        return first, last, b.gep(first, [b.add(self.cell[-1], INT64(offsets[-1]))])

    def _within(self, place: int, offsets: list[int]) -> tuple[Any, Any]:
        """Return which lanes lie before their row, and which within it."""
        columns = self._columns(offsets[-1])
        before = self.builder.icmp_signed("<", columns, vector(INT32)(0))
        return before, self.lanes.below(columns, self.views[place].sizes[-1])

    def load(self, detail: list[Any]) -> Any:
        (first, last, here), (before, within) = self._row(*detail), self._within(*detail[::2])
        b, outside = self.builder, self._unchanging(last)
        if detail[2][-1] < 0:
            outside = b.select(before, self._unchanging(first), outside)
        value = cgutils.alloca_once(b, outside.type)
        self.lanes.masked(within, lambda mask: b.store(self.lanes.load(here, mask, outside), value))
        return b.load(value)

    def unload(self, detail: list[Any], value: Any) -> None:
        """Add each lane to the place that `load` would read it from."""
        (first, last, here), (before, within) = self._row(*detail), self._within(*detail[::2])
        b, zero = self.builder, value.type(0)
        value = b.select(self.inside, value, zero)

        def add(mask: Any) -> None:
            self.lanes.store(here, mask, b.fadd(self.lanes.load(here, mask, zero), value))

        self.lanes.masked(within, add)
        for edge, beyond in ((first, before), (last, b.not_(b.or_(before, within)))):
            with b.if_then(self.lanes.any(b.and_(beyond, self.inside))):
                b.store(b.fadd(b.load(edge), self.lanes.sum(b.select(beyond, value, zero))), edge)

    def constant(self, _: None, value: Any) -> Any:
        return value

    def store(self, detail: list[int], value: Any) -> None:
        view = self.views[detail[0]]
        row = self._pointer(view, view.item, [INT64(detail[1]), *self.cell[:-1]])
        here = self.builder.gep(row, [self.cell[-1]])
        self.lanes.masked(self.inside, lambda mask: self.lanes.store(here, mask, value))

    def sum(self, detail: list[int], value: Any) -> None:
        b, lanes = self.builder, self.totals[tuple(detail)]
        b.store(b.fadd(b.load(lanes), b.select(self.inside, value, value.type(0))), lanes)

    def address(self, place: int, *nodes: Any) -> Any:
        b, address = self.builder, self.builder.fptosi(nodes[-1], self.kind)
        for node, stride in zip(nodes[:-1], self.views[place].strides[2:], strict=False):
            floats = self.lanes.splat(b.trunc(b.ashr(stride, INT64(2)), INT32))
            address = b.add(address, b.mul(b.fptosi(node, self.kind), floats))
        return address

    def gather(self, detail: list[Any], address: Any, element: Any = _ELEMENTS[SINGLE]) -> Any:
        view = self.views[detail[0]]
        start = self._pointer(view, view.item, [INT64(n) for n in (detail[1], *detail[2])])
        return self.lanes.gather(start, address, element)

    def gather_pair(self, detail: list[Any], address: Any) -> Any:
        pairs = self.gather(detail, address, ir.DoubleType())
        return self.builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * LANES))

    def half(self, which: int, pairs: Any) -> Any:
        picks = ir.Constant(vector(INT32), list(range(which, 2 * LANES, 2)))
        return self.builder.shuffle_vector(pairs, pairs, picks)

    def if_any(self, _: None, condition: Any) -> Any:
        b = self.builder
        before, then, after = b.block, b.append_basic_block(), b.append_basic_block()
        b.cbranch(self.lanes.any(b.and_(condition, self.inside)), then, after)
        b.position_at_end(then)
        return before, after

    def end_if(self, _: None, branch: Any, taken: Any, skipped: Any) -> Any:
        b, then, (before, after) = self.builder, self.builder.block, branch
        b.branch(after)
        b.position_at_end(after)
        result = b.phi(self.kind)
        result.add_incoming(taken, then)
        result.add_incoming(skipped, before)
        return result

    def loop(self, _: None) -> Any:
        before, body = self.builder.block, self.builder.append_basic_block()
        self.builder.branch(body)
        self.builder.position_at_end(body)
        return before

    def carry(self, _: None, before: Any, initial: Any) -> Any:
        value = self.builder.phi(self.kind)
        value.add_incoming(initial, before)
        return value

    def end_loop(self, _: None, go_on: Any, *values: Any) -> None:
        b, count, after = self.builder, len(values) // 2, self.builder.append_basic_block()
        for carried, updated in zip(values[:count], values[count:], strict=True):
            carried.add_incoming(updated, b.block)
        b.cbranch(self.lanes.any(b.and_(go_on, self.inside)), values[0].parent, after)
        b.position_at_end(after)
