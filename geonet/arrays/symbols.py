"""Recording a formula as a list of instructions, by running it once on symbols."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

SINGLE, DOUBLE, TRUTH, ADDRESS = "float32", "float64", "truth", "address"


class Program(list[Any]):
    """Instructions ``(operation, kind of result, indices of earlier results, detail)``."""

    branches = True
    """Whether `either` may skip its rare case."""

    def __init__(self) -> None:
        self.least_sizes: dict[int, int] = {}
        """The shortest axis that each array read in patches may have, by its place."""

    def add(self, operation: str, kind: str, inputs: Sequence[Any], detail: Any = None) -> Symbol:
        self.append((operation, kind, [symbol.index for symbol in inputs], detail))
        return Symbol(self, len(self) - 1, kind)

    def converted(self, value: Any, kind: str) -> Symbol:
        if not isinstance(value, Symbol):
            return self.add("literal", kind, (), float(value))
        return value if value.kind == kind else self.add("convert", kind, [value])


def _unified(*values: Any) -> list[Symbol]:
    symbols = [value for value in values if isinstance(value, Symbol)]
    kinds = {symbol.kind for symbol in symbols}
    kind = DOUBLE if DOUBLE in kinds else SINGLE if SINGLE in kinds else TRUTH
    return [symbols[0].program.converted(value, kind) for value in values]


def _operation(name: str, kind: str | None = None, swapped: bool = False) -> Callable[..., Any]:
    def apply(*values: Any) -> Symbol:
        inputs = _unified(*(values[::-1] if swapped else values))
        return inputs[0].program.add(name, kind or inputs[0].kind, inputs)

    return apply


@dataclass(frozen=True, eq=False, slots=True)
class Symbol:
    program: Program
    index: int
    kind: str

    __add__ = __radd__ = _operation("add")
    __mul__ = __rmul__ = _operation("multiply")
    __sub__, __rsub__ = _operation("subtract"), _operation("subtract", swapped=True)
    __truediv__, __rtruediv__ = _operation("divide"), _operation("divide", swapped=True)
    __lt__, __gt__ = _operation("less", TRUTH), _operation("less", TRUTH, swapped=True)
    __le__, __ge__ = _operation("at_most", TRUTH), _operation("at_most", TRUTH, swapped=True)
    __and__, __or__, __invert__ = _operation("and"), _operation("or"), _operation("not")
    __neg__, __abs__ = _operation("negate"), _operation("abs")

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot branch on a cell's value. Use `where`.")


sqrt, floor = _operation("sqrt"), _operation("floor")


def where(condition: Symbol, if_true: Any, if_false: Any) -> Symbol:
    program = condition.program
    if not isinstance(if_true, Symbol) and not isinstance(if_false, Symbol):
        if_true = program.converted(if_true, SINGLE)
    choices = _unified(if_true, if_false)
    return program.add("select", choices[0].kind, [condition, *choices])


def minimum(first: Any, second: Any) -> Symbol:
    """Return the first if either is NaN, as `maximum` does."""
    return where(second < first, second, first)


def maximum(first: Any, second: Any) -> Symbol:
    return where(second > first, second, first)


def single(value: Symbol) -> Symbol:
    return value.program.converted(value, SINGLE)


def double(value: Symbol) -> Symbol:
    return value.program.converted(value, DOUBLE)


def constant(value: Symbol) -> Symbol:
    return value.program.add("constant", value.kind, [value])


# LLVM would call the C library once for each lane, so these two are spelt out, for float32.
_LOG_2 = 0.6931471805599453


def exp(value: Symbol) -> Symbol:
    value = minimum(maximum(value, -87), 88)
    twos = floor(value * (1 / _LOG_2) + 0.5)
    rest, series = value - twos * _LOG_2, 1.0
    for order in range(6, 0, -1):
        series = 1 + series * (rest * (1 / order))
    return series * value.program.add("power_of_two", SINGLE, [twos])


def log(value: Symbol) -> Symbol:
    twos = value.program.add("exponent", SINGLE, [value * 2**0.5])
    rest = value * value.program.add("power_of_two", SINGLE, [-twos])
    ratio = (rest - 1) / (rest + 1)
    square = ratio * ratio
    return twos * _LOG_2 + ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))


def sigmoid(value: Symbol) -> Symbol:
    return 1 / (1 + exp(-value))


def perceptron(layers: Sequence[Any], widths: Sequence[int], inputs: Sequence[Any]) -> list[Any]:
    for depth, (layer, width) in enumerate(zip(layers, widths, strict=True)):
        inputs = [maximum(value, 0) for value in inputs] if depth else inputs
        rows = range(0, width * (len(inputs) + 1), len(inputs) + 1)
        inputs = [
            sum((layer[row + k] * value for k, value in enumerate(inputs, 1)), layer[row])
            for row in rows
        ]
    return list(inputs)


def either(condition: Symbol, rare: Callable[[], Symbol], usual: Symbol) -> Symbol:
    if not condition.program.branches:
        return where(condition, rare(), usual)
    branch = condition.program.add("if_any", TRUTH, [condition])
    return condition.program.add(
        "end_if", usual.kind, [branch, where(condition, rare(), usual), usual]
    )


def loop(step: Callable[[list[Any]], tuple[list[Any], Symbol]], state: list[Any]) -> list[Any]:
    """Apply ``step`` until it says of every cell not to go on."""
    program = state[0].program
    start = program.add("loop", TRUTH, ())
    carried = [program.add("carry", value.kind, [start, value]) for value in state]
    updated, go_on = step(carried)
    program.add("end_loop", TRUTH, [go_on, *carried, *updated])
    return updated


@dataclass(frozen=True)
class Argument:
    """An array that the formula reads: its place among the arrays, and its kind of number."""

    program: Program
    place: int
    kind: str
    ndim: int

    def __getitem__(self, index: int) -> Symbol:
        return self.program.add("number", self.kind, (), (self.place, index))

    def __call__(self, channel: int = 0, offset: tuple[int, ...] | None = None) -> Symbol:
        detail = (self.place, channel, offset or (0,) * self.ndim)
        return self.program.add("load", self.kind, (), detail)

    @property
    def sizes(self) -> list[Symbol]:
        return [self.program.add("size", SINGLE, (), (self.place, k)) for k in range(self.ndim)]

    def patch(self, position: Sequence[Symbol], before: int = 0, after: int = 1) -> Patch:
        assert self.kind == SINGLE
        least = self.program.least_sizes
        least[self.place] = max(least.get(self.place, 0), before + after + 1)
        # In this order a NaN becomes the lower bound, so every read is inside the array.
        nodes = [
            minimum(maximum(before, floor(value)), size - (1 + after))
            for value, size in zip(position, self.sizes, strict=True)
        ]
        fractions = [value - node for value, node in zip(position, nodes, strict=True)]
        return Patch(self.place, self.program.add("address", ADDRESS, nodes, self.place), fractions)


@dataclass(frozen=True)
class Patch:
    place: int
    address: Symbol
    fractions: list[Symbol]

    def of(self, field: Argument) -> Patch:
        return Patch(field.place, self.address, self.fractions)

    def read(self, channel: int, offset: tuple[int, ...]) -> Symbol:
        detail = (self.place, channel, offset)
        return self.address.program.add("gather", SINGLE, [self.address], detail)

    def pair(self, channel: int, offset: tuple[int, ...]) -> tuple[Symbol, Symbol]:
        program = self.address.program
        both = program.add("gather_pair", ADDRESS, [self.address], (self.place, channel, offset))
        return program.add("half", SINGLE, [both], 0), program.add("half", SINGLE, [both], 1)
