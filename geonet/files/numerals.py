"""Numbers as spreadsheets write them: either decimal mark, with or without grouped digits."""

import re
from collections.abc import Iterable

MARKS = {".": ",", ",": "."}
_GAPS = " '\u2019"


def _pattern(decimal: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?:[{MARKS[decimal]}{_GAPS}]\d{{3}})+"
    digits = rf"(?:{groups}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+\-\u2212]?(?:(?:{digits})(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
_PLAIN = {
    mark: str.maketrans(mark + "\u2212", ".-", other + _GAPS) for mark, other in MARKS.items()
}


def is_number(cell: str) -> bool:
    """Say whether ``cell`` is a number under either decimal mark."""
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def parse(cell: str, decimal: str) -> float | None:
    """Return the value of ``cell`` under one decimal mark, or None if it has none."""
    return float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else None


def decimal_mark(cells: Iterable[tuple[int, str]], separator: str) -> str:
    """Return the decimal mark that the ``(line, cell)`` pairs prove, or refuse to guess."""
    doubtful = None
    for line, cell in cells:
        point, comma = parse(cell, "."), parse(cell, ",")
        if (point is None) != (comma is None):
            return "." if comma is None else ","
        # Only the spreadsheets that separate with semicolons group digits with points.
        if doubtful is None and ("," in cell or ("." in cell and separator == ";")) and point:
            doubtful = f"{cell!r} on line {line} may be {point:g} or {comma:g}"
    if doubtful:
        raise ValueError(f"{doubtful}. Pass --decimal . or --decimal , to say which")
    return "."
