"""A formula's reverse derivative, which is itself a formula that can be compiled."""

from collections.abc import Callable
from typing import Any

from geonet.arrays.formulas import Sums
from geonet.arrays.symbols import Argument, Program, Symbol, where

# From a result's gradient, the result and the operands, to the gradient of each operand.
_RULES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda g, y, a, b: (g, g),
    "subtract": lambda g, y, a, b: (g, -g),
    "multiply": lambda g, y, a, b: (g * b, g * a),
    "divide": lambda g, y, a, b: (g / b, -g / b * y),
    "negate": lambda g, y, a: (-g,),
    "abs": lambda g, y, a: (where(a > 0, g, where(a < 0, -g, 0.0)),),
    "sqrt": lambda g, y, a: (0.5 * g / y,),
    "select": lambda g, y, c, a, b: (None, where(c, g, 0.0), where(c, 0.0, g)),
    "convert": lambda g, y, a: (g,),
}
"""Every other operation is flat almost everywhere, or passes no gradient."""


def adjoint_of(formula: Callable[..., Any]) -> Callable[..., Sums]:
    """Return ``adjoint(cell, *arguments, *targets, *gradients, wanted)``.

    ``wanted`` has an entry for each of the formula's arguments: 0 if it needs no gradient, the
    count for `Numbers`, and -1 for a `Field`. The fields' gradients are added to ``targets``, and
    the numbers' are the sums after the first. ``gradients`` are those of the formula's results.
    """

    def adjoint(cell: list[Symbol], *given: Any) -> Sums:
        *arrays, wanted = given
        arguments, others = arrays[: len(wanted)], iter(arrays[len(wanted) :])
        chosen = [(argument, n) for argument, n in zip(arguments, wanted, strict=True) if n]
        targets = {argument.place: next(others) for argument, n in chosen if n < 0}
        sums = {(argument.place, k): cell[0] * 0 for argument, n in chosen for k in range(n)}
        program = cell[0].program
        program.branches = False  # The reverse sweep needs every value.
        results = formula(cell, *arguments)
        seeds = [
            (value, gradient[k] if isinstance(result, Sums) else gradient(k))
            for result, gradient in zip(
                results if isinstance(results, tuple) else [results], others, strict=True
            )
            for k, value in enumerate(result.terms if isinstance(result, Sums) else result)
        ]
        _sweep(program, seeds, targets, sums, {argument.place for argument, _ in chosen})
        return Sums([cell[0] * 0, *sums.values()])

    adjoint.__name__ = f"{formula.__name__}_adjoint"
    return adjoint


def _sweep(
    program: Program,
    seeds: list[tuple[Symbol, Symbol]],
    targets: dict[int, Argument],
    sums: dict[tuple[int, int], Symbol],
    places: set[int],
) -> None:
    """Pass the ``seeds``' gradients back to the reads of the arrays at ``places``."""
    symbols = [Symbol(program, index, kind) for index, (_, kind, *_) in enumerate(program)]
    active: set[int] = set()
    for index, (operation, _, inputs, detail) in enumerate(program):
        if operation in ("load", "number", "gather", "gather_pair") and detail[0] in places:
            if operation.startswith("gather"):
                raise NotImplementedError("A field that is read in patches has no gradient.")
            active.add(index)
        elif operation in _RULES and active.intersection(inputs):
            active.add(index)
    gradients: dict[int, Symbol] = {}

    def receive(symbol: Symbol, gradient: Symbol | None) -> None:
        if gradient is not None and symbol.index in active:
            gradient = program.converted(gradient, symbol.kind)
            known = gradients.get(symbol.index)
            gradients[symbol.index] = gradient if known is None else known + gradient

    for symbol, gradient in seeds:
        receive(symbol, gradient)
    reads: dict[tuple[Any, ...], Symbol] = {}
    for index in sorted(active, reverse=True):
        if index not in gradients:
            continue
        (operation, _, inputs, detail), gradient = program[index], gradients[index]
        if operation == "number":
            sums[detail] += gradient
        elif operation == "load":
            reads[detail] = reads[detail] + gradient if detail in reads else gradient
        else:
            operands = [symbols[k] for k in inputs]
            for pair in zip(
                operands, _RULES[operation](gradient, symbols[index], *operands), strict=True
            ):
                receive(*pair)
    for (place, channel, offset), gradient in reads.items():
        program.add("unload", gradient.kind, [gradient], (targets[place].place, channel, offset))
