"""What a report is made of. All its strings are plain text, which each format escapes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

MISSING = "-"
# Errors below this are the rounding of single precision.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Cell:
    """Text for readers, and the numbers behind it for CSV, keyed by a suffix to the column name."""

    text: str
    numbers: Mapping[str, float | str] = field(default_factory=dict)
    wraps: bool = False

    def __str__(self) -> str:
        return self.text


Row = dict[str, Cell | str]


@dataclass(frozen=True)
class Table:
    """Rows that map column names to cells. Pages fold the rows by the column ``fold``."""

    name: str
    title: str
    note: str
    rows: Sequence[Row]
    fold: str | None = None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    png: bytes
    folded: bool = False


@dataclass(frozen=True)
class Findings:
    sentences: Sequence[str]
    title: str = ""


Block = Table | Plot | Findings


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def section(title: str, *blocks: Block | None) -> Section:
    """Return a section without its empty parts."""
    kept = [
        block
        for block in blocks
        if isinstance(block, Plot)
        or (isinstance(block, Table) and block.rows)
        or (isinstance(block, Findings) and block.sentences)
    ]
    return Section(title, kept)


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
    return Cell(text if text == MISSING else text + unit, {"": value})


def count(value: float) -> Cell:
    return Cell(f"{value:,.0f}" if math.isfinite(value) else MISSING, {"": value})


def percent(fraction: float) -> Cell:
    text = number(fraction, 2 if fraction < 0.01 else 3, " %", 100).text
    return Cell("0 %" if fraction < ROUNDING else text, {"": fraction})


def duration(seconds: float) -> Cell:
    if seconds < 1:
        return number(seconds, 3 if seconds >= 1e-3 else 2, " ms", 1000)
    return number(seconds, 3, " s") if seconds < 120 else number(seconds, 3, " min", 1 / 60)


def ratio(value: float, interval: tuple[float, float] | None = None) -> Cell:
    cell = number(value, 3 if value >= 1 else 2, "x")
    if interval is None:
        return cell
    low, high = interval
    text = f"{cell} ({digits(low)} to {digits(high)})" if math.isfinite(low) else cell.text
    return Cell(text, {"": value, " low": low, " high": high})


def spread(values: Sequence[float], scale: float, zero: float) -> Cell:
    """Return ``scale`` times the mean and the sample standard deviation, or 0 below ``zero``."""
    centre = float(np.mean(values)) if values else math.nan
    deviation = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
    text = "0" if centre < zero else digits(scale * centre, 2)
    if text != "0" and len(values) > 1:
        text += f" ± {digits(scale * deviation, 2)}"
    return Cell(text, {"": centre, " std": deviation})


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + "s" * (number != 1)


def listing(items: Iterable[object]) -> str:
    """Return "a, b and c"."""
    *rest, last = map(str, items)
    return f"{', '.join(rest)} and {last}" if rest else last


def printable(text: object) -> str:
    """Return one line with no control characters."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def span(low: object, high: object) -> str:
    return str(low) if str(low) == str(high) else f"{low} to {high}"
