"""Numbers as text."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

MISSING = "-"
ROUNDING = 1e-6  # errors below this are the rounding of single precision
BUSY = 1 / 3  # a median is marked when this share of its timings was disturbed
_FOLDERS = re.compile(r"""(?<![^\s'"=(:])/(?:[^/\s'",][^/'",]*(?<! )/)+""")


@dataclass(frozen=True)
class Cell:
    """Text for readers, and the numbers behind it for CSV, keyed by a suffix to the column name."""

    text: str
    numbers: Mapping[str, float | str] = field(default_factory=dict)
    score: float = math.nan  # the lowest in a column is its best
    wraps: bool = False

    def __str__(self) -> str:
        return self.text


def digits(value: float, significant: int = 3) -> str:
    """Return ``value`` to so many significant digits, with an exponent only when it is tiny."""
    if not math.isfinite(value):
        return MISSING
    if value == 0:
        return "0"
    rounded = float(f"{value:.{significant}g}")
    if abs(rounded) < 1e-4:
        return f"{value:.1e}"
    return f"{rounded:,.{max(0, significant - 1 - math.floor(math.log10(abs(rounded))))}f}"


def number(value: float, significant: int = 3, unit: str = "", scale: float = 1) -> Cell:
    text = digits(scale * value, significant)
    return Cell(text if text == MISSING else text + unit, {"": value}, value)


def count(value: float) -> Cell:
    return Cell(f"{value:,.0f}" if math.isfinite(value) else MISSING, {"": value})


def percent(fraction: float) -> Cell:
    text = number(fraction, 2 if fraction < 0.01 else 3, " %", 100).text
    return Cell("0 %" if fraction < ROUNDING else text, {"": fraction}, fraction)


def duration(seconds: float, disturbed: float = 0) -> Cell:
    unit, scale = (" ms", 1000) if seconds < 1 else (" s", 1) if seconds < 120 else (" min", 1 / 60)
    return number(
        seconds, 2 if seconds < 1e-3 else 3, unit + " (busy)" * (disturbed >= BUSY), scale
    )


def ratio(value: float, disturbed: float = 0) -> Cell:
    return number(value, 3 if value >= 1 else 2, "x" + " (busy)" * (disturbed >= BUSY))


def spread(mean: float, deviation: float, scale: float, zero: float) -> Cell:
    """Return ``scale`` times a mean and a standard deviation, or 0 below ``zero``."""
    text = "0" if mean < zero else digits(scale * mean, 2)
    if text != "0" and deviation >= 0:
        text += f" ± {digits(scale * deviation, 2)}"
    return Cell(text, {"": mean, " std": deviation}, mean)


def result(error: float, seconds: float, failed: int, disturbed: float) -> Cell:
    text = f"{percent(error)} / {duration(seconds, disturbed)}" + f" ({failed} failed)" * (
        failed > 0
    )
    return Cell(text, {" error": error, " seconds": seconds, " failed": failed}, error)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (int(number) != 1)


def listing(items: Iterable[object], most: int = 1000) -> str:
    """Return "a, b and c", or "a, b and 5 more" if there are more than ``most``."""
    names = list(map(str, items))
    *rest, last = [*names[: most - 1], f"{len(names) - most + 1} more"] if names[most:] else names
    return f"{', '.join(rest)} and {last}" if rest else last


def span(low: object, high: object) -> str:
    return str(low) if str(low) == str(high) else f"{low} to {high}"


def printable(text: object) -> str:
    """Return one line with no control characters, and any absolute path cut to its last part."""
    return _FOLDERS.sub("", "".join(c if c.isprintable() else " " for c in str(text)))
