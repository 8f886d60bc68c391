"""Read a block of numbers from CSV, leaving out titles, headers and labels."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geonet.files.numerals import decimal_mark, is_number, parse

Row = tuple[int, list[str]]

INDEX_NAMES = {"", "#", "id", "index", "row", "unnamed: 0"}
TOTAL_NAMES = {"total", "totals", "grand total", "sum"}
MISSING = re.compile(r"#.*[!?]|#?n/?a|null|none|-+", re.IGNORECASE)


@dataclass(frozen=True)
class TableLayout:
    """What a table cannot always say itself. None means: work it out, or refuse if ambiguous.

    ``header`` and ``index`` say whether the first row and first column of numbers are labels.
    """

    decimal: str | None = None
    header: bool | None = None
    index: bool | None = None


def read_table(path: Path, layout: TableLayout) -> np.ndarray:
    """Return ``(rows, columns)`` in float64, or ``(cells,)`` for a single row or column."""
    # Labels are thrown away, so a letter in another encoding does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8")
    separator = _separator(text, layout.decimal)
    header, rows = _block(_rows(text, separator))
    if separator == "," and layout.decimal is None and header is None:
        _refuse_split_decimals(rows)
    rows = _without_labels(header, rows, layout)
    cells = ((line, cell) for line, row in rows for cell in row)
    decimal = layout.decimal or decimal_mark(cells, separator)
    values = np.array([[_value(cell, line, decimal) for cell in row] for line, row in rows])
    return values.ravel() if 1 in values.shape else values


def _rows(text: str, separator: str) -> list[Row]:
    """Return the rows that hold anything, with their line numbers."""
    if separator == " ":
        text = re.sub(r"(?m)^ +", "", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)]


def _separator(text: str, decimal: str | None) -> str:
    """Return the separator under which the most characters of the first lines are numbers."""
    sample = "\n".join([line for line in text.split("\n") if line.strip()][:40])

    def leftovers(separator: str) -> int:
        rows = _rows(sample, separator)
        return sum(sum(map(str.isdigit, c)) for _, row in rows for c in row if not is_number(c))

    def columns(separator: str) -> bool:
        return any(len(row) > 1 and any(map(is_number, row)) for _, row in _rows(sample, separator))

    # Commas and spaces also occur inside numbers, so they come last.
    candidates = [";", "\t", "|", ",", " "]
    if decimal == "," and '"' not in sample:
        candidates.remove(",")
    return min(filter(columns, candidates), key=leftovers, default=";" if decimal else "\t")


def _block(rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
    """Return the header, if any, and the rows of numbers, without empty columns."""
    numeric = [k for k, (_, row) in enumerate(rows) if any(map(_is_value, row))]
    if not numeric:
        raise ValueError("it holds no numbers. Save a table with one number in each cell")
    first, last = numeric[0], numeric[-1]
    # A title may hold a number, as in "Run, 7"; a row of text below it gives that away.
    for k in range(first + 1, min(last, first + 10)):
        above = rows[first:k]
        if k not in numeric[:10] and all(_has_text(row) for _, row in above):
            first = next(n for n in numeric if n > k)
            break
    body = rows[first : last + 1]
    width = max(len(row) for _, row in body)
    body = [(line, row + [""] * (width - len(row))) for line, row in body]
    used = [k for k in range(width) if any(row[k] for _, row in body)]
    above_body = (rows[first - 1][1] + [""] * width) if first else None
    header = [above_body[k] for k in used] if above_body else None
    if header and not all(header[1:]):
        header = None
    return header, [(line, [row[k] for k in used]) for line, row in body]


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(MISSING.fullmatch(cell) and cell.strip("-"))


def _has_text(row: list[str]) -> bool:
    return any(cell and not _is_value(cell) for cell in row)


def _refuse_split_decimals(rows: list[Row]) -> None:
    if len(rows[0][1]) <= 2 and len(rows) > 2:
        pairs = [(line, row) for line, row in rows if len(row) == 2 and row[1]]
        if pairs and all(row[0].isdigit() and row[1].isdigit() for _, row in pairs):
            line, row = pairs[0]
            raise ValueError(
                f"{','.join(row)!r} on line {line} may be two numbers, or one with a decimal "
                "comma. Pass --decimal . for two, or --decimal , for one"
            )


def _without_labels(header: list[str] | None, rows: list[Row], layout: TableLayout) -> list[Row]:
    """Drop a first row and a first column that label the cells."""
    top, side = rows[0][1], [row[0] for _, row in rows]
    if len(top) > 1 and len(rows) > 1:
        # Data frames leave the corner above their index blank, or name the index there.
        corner = header is None and not _is_value(top[0]) and all(map(is_number, side[1:]))
        if corner and top[0] and not _counts(top[1:]) and layout.header is None:
            corner = False
        corner = corner or (header is None and not top[0] and _has_text(side[1:2]))
        has_header = corner if layout.header is None else layout.header and header is None
        if layout.header is None and header is None and not corner and _counts(top):
            raise ValueError(
                f"line {rows[0][0]} counts {top[0]}, {top[1]}, ... and may number the columns. "
                "Pass --header if it does, or --no-header if it is data"
            )
        if has_header:
            header, rows, side = top, rows[1:], side[1:]
        has_index = layout.index
        if has_index is None:
            has_index = corner or _is_index(header, side, len(top))
    else:
        rows = rows[1:] if layout.header and header is None and len(rows) > 1 else rows
        has_index = len(top) > 1 and (layout.index or _has_text(top[:1]))
    if side[-1].lower() in TOTAL_NAMES or (header and header[-1].lower() in TOTAL_NAMES):
        if len(rows) > 1 and len(top) - bool(has_index) > (side[-1].lower() not in TOTAL_NAMES):
            raise ValueError("its last row or column holds totals, which are not cells. Delete it")
    return [(line, row[1:]) for line, row in rows] if has_index else rows


def _is_index(header: list[str] | None, side: list[str], width: int) -> bool:
    if all(_has_text([cell]) for cell in side) or (header and header[0].lower() in INDEX_NAMES):
        return True
    if _counts(side) or (width == 2 and _rises(side)):
        raise ValueError(
            f"its first column runs {side[0]}, {side[1]}, ... and may label the rows. "
            "Pass --index if it does, or --no-index if it is data"
        )
    return False


def _counts(cells: list[str]) -> bool:
    """Say whether ``cells`` are 0, 1, 2, ... or 1, 2, 3, ..."""
    return len(cells) > 2 and any(
        all(cell == str(k) for k, cell in enumerate(cells, start)) for start in (0, 1)
    )


def _rises(cells: list[str]) -> bool:
    values = np.array([parse(cell, "," if "," in cell else ".") for cell in cells], dtype=float)
    return len(cells) > 2 and bool((np.diff(values) > 0).all())


def _value(cell: str, line: int, decimal: str) -> float:
    value = parse(cell, decimal)
    if value is None:
        found = f"{cell[:40]!r}, which is not a number" if cell else "an empty or missing cell"
        raise ValueError(f"line {line} has {found}. Give every cell a number, 0 for no mass")
    return value
