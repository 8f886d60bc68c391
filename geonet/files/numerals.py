"""Numbers as spreadsheets write them: either decimal mark, with or without grouped digits."""

import re

Row = tuple[int, list[str]]
"""A line's number and its cells."""

MARKS = {".": ",", ",": "."}
_GAPS = " \u00a0\u2009\u202f'\u2019"


def _pattern(decimal: str) -> re.Pattern[str]:
    groups = rf"[1-9]\d{{0,2}}(?:[{MARKS[decimal]}{_GAPS}]\d{{3}})+"
    digits = rf"(?:{groups}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+\-\u2212]?(?:(?:{digits})(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)


_PATTERNS = {mark: _pattern(mark) for mark in MARKS}
# A spreadsheet's error or gap, a limit or a price, a power, a fraction or a percentage.
_ALMOST = re.compile(r"#\S*[!?]|#?n/?a|null|none|[<>~$€£]\s?\d.*|[\d.,x\xd7]*[⁰¹²³⁴-⁻¼-¾%]+", re.I)
_PLAIN = {
    mark: str.maketrans(mark + "\u2212", ".-", other + _GAPS) for mark, other in MARKS.items()
}


def is_number(cell: str) -> bool:
    """Say whether ``cell`` is a number under either decimal mark."""
    return bool(_PATTERNS["."].fullmatch(cell) or _PATTERNS[","].fullmatch(cell))


def is_value(cell: str) -> bool:
    """Say whether ``cell`` is a number, or stands in the place of one and so is no label."""
    return is_number(cell) or bool(_ALMOST.fullmatch(cell))


def parse(cell: str, decimal: str) -> float | None:
    """Return the value of ``cell`` under one decimal mark, or None if it has none."""
    return float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else None


def numbers(row: Row, columns: list[int], decimal: str) -> list[float]:
    """Return the values in ``columns``, or refuse the first cell that has none."""
    values = [parse(row[1][k], decimal) for k in columns]
    if None in values:
        cell = row[1][columns[values.index(None)]]
        found = f"{cell[:40]!r}, which is not a number" if cell else "an empty or missing cell"
        raise ValueError(f"line {row[0]} has {found}. Give every cell a number, 0 for no mass")
    return [value or 0.0 for value in values]


def decimal_mark(rows: list[Row], separator: str, named: bool) -> str:
    """Return the decimal mark that the rows prove, or refuse to guess."""
    doubt = None
    if separator == "," and not named and len(rows) > 2 and len(rows[0][1]) == 2:
        pairs = [(line, ",".join(row)) for line, row in rows if row[1]]
        if pairs and all(re.fullmatch(r"\d+,\d+", pair) for _, pair in pairs):
            doubt = f"{pairs[0][1]!r} on line {pairs[0][0]} may be two numbers or one"
    for line, cell in ((line, cell) for line, row in rows for cell in row):
        point, comma = parse(cell, "."), parse(cell, ",")
        if (point is None) != (comma is None):
            return "." if comma is None else ","
        # Only the spreadsheets that separate with semicolons group digits with points.
        if doubt is None and ("," in cell or ("." in cell and separator == ";")) and point:
            doubt = f"{cell!r} on line {line} may be {point:g} or {comma:g}"
    if doubt:
        raise ValueError(f"{doubt}. Pass --decimal . or --decimal , to give the decimal mark")
    return "."
