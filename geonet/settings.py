"""Checks on named settings, so that every command words the same fault in the same way."""

import difflib
import math
from collections.abc import Iterable, Sequence

import numpy as np

_NUMBERS = (int, float, np.integer, np.floating)


def unknown(kind: str, name: str, known: Iterable[str], shown: Iterable[str] | None = None) -> str:
    """Return the message for a ``name`` that is not ``known``, with the nearest one that is.

    It ends with the known names, or with ``shown`` in their place.
    """
    known = list(known)
    close = difflib.get_close_matches(name.lower(), known, n=1)
    advice = f"did you mean {close[0]!r}? Choose" if close else "choose"
    return f"unknown {kind} {name!r}; {advice} from {', '.join(shown or known)}."


def require(name: str, value: object, valid: bool, wanted: str) -> None:
    """Refuse a ``value`` that is not ``valid``; ``wanted`` describes those that are."""
    if not valid:
        raise ValueError(f"{name} is {value!r}; give {wanted}.")


def require_choice(name: str, value: object, choices: Sequence[object]) -> None:
    require(name, value, value in choices, " or ".join(map(repr, choices)))


def require_positive(name: str, value: object, instead: Sequence[object] = ()) -> None:
    """Refuse all but a finite number above 0, or one of the values allowed ``instead``."""
    valid = value in instead or (isinstance(value, _NUMBERS) and 0 < value < math.inf)
    require(name, value, bool(valid), " or ".join(["a positive number", *map(repr, instead)]))


def require_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    """Refuse all but a finite number from ``low`` to ``high``, both included."""
    wanted = f"{low} to {high}" if high < math.inf else f"a finite number, {low} or more"
    require(name, value, low <= value <= high and value < math.inf, wanted)
