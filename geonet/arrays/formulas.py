"""What a formula may use besides arithmetic and comparisons.

A formula says what happens at one cell. Its values are `Symbol`s while it is being recorded for
the compiler, and whole tensors when it runs under torch. See `geonet.arrays.kernels`.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

from geonet.arrays import symbols

Value = Any
"""A number at each cell. Python's numbers take the precision of the values that they meet."""
Vector = Sequence[Value]
Offset = tuple[int, ...]


class Patch(Protocol):
    """The nodes of a field around a position, which may differ from cell to cell."""

    fractions: Vector
    """How far the position lies beyond the node at offset zero, on each axis."""

    def of(self, field: Field) -> Patch:
        """Return the same nodes of another field of the same shape and layout."""

    def read(self, channel: int, offset: Offset) -> Value:
        """Return the value at one node."""

    def pair(self, channel: int, offset: Offset) -> tuple[Value, Value]:
        """Return the values at a node and at the next one along the last axis, in one read."""


class Field(Protocol):
    """An argument of shape ``(batch, channels, *sizes)``."""

    sizes: Vector

    def __call__(self, channel: int = 0, offset: Offset | None = None) -> Value:
        """Return the value at this cell's index plus ``offset``, or at the nearest that exists."""

    def patch(self, position: Vector, before: int = 0, after: int = 1) -> Patch:
        """Return the nodes around an index ``position``, in a field of float32.

        Offset zero is the last node that is not past the position, moved inward if need be so that
        all offsets from ``-before`` to ``after`` exist.
        """


class Numbers(Protocol):
    """An argument of shape ``(batch, count)``: numbers that are the same at every cell."""

    def __getitem__(self, index: int) -> Value: ...


@dataclass(frozen=True)
class Sums:
    """A result that is added up over the cells, into float64 ``(batch, len(terms))``."""

    terms: Vector


def _operations(*values: Value) -> Any:
    """Return the module that implements the primitives for these values."""
    if any(isinstance(value, symbols.Symbol) for value in values):
        return symbols
    from geonet.arrays import tensors

    return tensors


def _primitive(name: str) -> Callable[..., Value]:
    return lambda *values: getattr(_operations(*values), name)(*values)


where = _primitive("where")
minimum, maximum = _primitive("minimum"), _primitive("maximum")
sqrt, exp, log = _primitive("sqrt"), _primitive("exp"), _primitive("log")
sigmoid, floor = _primitive("sigmoid"), _primitive("floor")
single, double = _primitive("single"), _primitive("double")
"""Convert to float32 or to float64. A comparison becomes 0 or 1."""
constant = _primitive("constant")
"""The same value, through which autograd passes no gradient."""


def clip(value: Value, low: Value, high: Value) -> Value:
    return minimum(maximum(value, low), high)


def total(values: Iterable[Value]) -> Value:
    return reduce(operator.add, values)


def dot(first: Iterable[Value], second: Iterable[Value]) -> Value:
    return total(a * b for a, b in zip(first, second, strict=True))


def perceptron(layers: Sequence[Numbers], widths: Sequence[int], inputs: Vector) -> Vector:
    """Return the outputs of dense layers with ReLU between them.

    Layer k has ``widths[k]`` outputs. For each in turn it holds a bias and then the weights.
    """
    return _operations(*inputs).perceptron(layers, widths, inputs)


def either(condition: Value, rare: Callable[[], Value], usual: Value) -> Value:
    """Return ``where(condition, rare(), usual)``, skipping ``rare`` where no near cell needs it."""
    return _operations(condition).either(condition, rare, usual)


def repeat(step: Callable[[Vector], tuple[Vector, Value]], state: Vector, limit: int) -> Vector:
    """Apply ``step``, which returns the next state and whether to go on, at most ``limit`` times.

    Each cell keeps the state at which it first stopped, whatever its neighbours do.
    """

    def step_if_busy(values: Vector) -> tuple[Vector, Value]:
        *old, left = values
        new, go_on = step(old)
        busy = left > 0
        left = where(busy & go_on, left - 1, 0.0)
        return [*(where(busy, a, b) for a, b in zip(new, old, strict=True)), left], left > 0

    count = single(state[0]) * 0 + limit
    return _operations(*state).loop(step_if_busy, [*state, count])[:-1]
