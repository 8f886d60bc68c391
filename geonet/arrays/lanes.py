"""Vectors of neighbouring cells in LLVM's terms, for Numba's intrinsics."""

from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

FREE_MASKS = bool(binding.get_host_cpu_features().get("avx512f"))
"""Whether it costs nothing to leave some lanes out of a load or a store."""
LANES = 16 if FREE_MASKS else 8
"""Cells that one instruction works on."""

INT32, INT64 = ir.IntType(32), ir.IntType(64)
FAST = ("contract", "nsz")


def vector(element: ir.Type) -> ir.VectorType:
    return ir.VectorType(element, LANES)


class Lanes:
    """Emits the operations on vectors that llvmlite's builder lacks."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder
        self.numbers = ir.Constant(vector(INT32), list(range(LANES)))

    def call(self, name: str, result: ir.Type, *args: Any) -> Any:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def unary(self, name: str, value: Any) -> Any:
        return self.call(f"llvm.{name}.{_suffix(value.type)}", value.type, value)

    def splat(self, value: Any) -> Any:
        one = self.builder.insert_element(vector(value.type)(None), value, INT32(0))
        return self.builder.shuffle_vector(one, one, vector(INT32)(None))

    def below(self, indices: Any, size: Any) -> Any:
        """Return which lanes of ``indices`` lie in ``range(size)``."""
        limit = self.splat(self.builder.trunc(size, INT32))
        return self.builder.icmp_unsigned("<", indices, limit)

    def any(self, mask: Any) -> Any:
        bits = self.builder.bitcast(mask, ir.IntType(LANES))
        return self.builder.icmp_unsigned("!=", bits, bits.type(0))

    def masked(self, mask: Any, emit: Callable[[Any], object]) -> None:
        """Call ``emit(mask)``, and if masks are slow also ``emit(None)``, for when it is full."""
        if FREE_MASKS:
            emit(mask)
            return
        with self.builder.if_else(self.any(self.builder.not_(mask)), likely=False) as branches:
            for branch, own in zip(branches, (mask, None), strict=True):
                with branch:
                    emit(own)

    def moved(self, pointer: Any, distance: Any) -> Any:
        """Return ``pointer`` moved by a ``distance`` in bytes."""
        raw = self.builder.bitcast(pointer, cgutils.voidptr_t)
        return self.builder.bitcast(self.builder.gep(raw, [distance]), pointer.type)

    def load(self, pointer: Any, mask: Any, otherwise: Any) -> Any:
        kind = otherwise.type
        pointer = self.builder.bitcast(pointer, kind.as_pointer())
        if mask is None:
            return self.builder.load(pointer, align=4)
        return self.call(
            f"llvm.masked.load.{_suffix(kind)}.p0", kind, pointer, INT32(4), mask, otherwise
        )

    def store(self, pointer: Any, mask: Any, values: Any) -> None:
        pointer = self.builder.bitcast(pointer, values.type.as_pointer())
        if mask is None:
            self.builder.store(values, pointer, align=4)
            return
        name = f"llvm.masked.store.{_suffix(values.type)}.p0"
        self.call(name, ir.VoidType(), values, pointer, INT32(4), mask)

    def gather(self, pointer: Any, indices: Any, element: ir.Type) -> Any:
        """Return the ``element`` that starts at ``pointer[index]`` for each lane."""
        result = vector(element)(None)
        for lane in map(INT32, range(LANES)):
            index = self.builder.zext(self.builder.extract_element(indices, lane), INT64)
            address = self.builder.bitcast(self.builder.gep(pointer, [index]), element.as_pointer())
            result = self.builder.insert_element(result, self.builder.load(address, align=4), lane)
        return result

    def sum(self, values: Any) -> Any:
        name, element = f"llvm.vector.reduce.fadd.{_suffix(values.type)}", values.type.element
        result = self.call(name, element, element(0), values)
        result.fastmath.add("reassoc")
        return result


def _suffix(kind: ir.VectorType) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"
