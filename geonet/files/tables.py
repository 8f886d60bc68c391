"""Read a block of numbers from CSV, leaving out titles, headers and labels."""

import csv
import io
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geonet.files.numerals import decimal_mark, is_number, parse

Row = tuple[int, list[str]]

INDEX_NAMES = {"", "#", "id", "index", "row", "unnamed: 0"}
TOTAL_NAMES = {"total", "totals", "grand total", "sum"}
MISSING = re.compile(r"#\S*[!?]|#?n/?a|null|none", re.IGNORECASE)
SAMPLE_LINES = 40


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
    text = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig", errors="replace"))
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8")
    separator = _separator(text, layout.decimal)
    header, rows = _block(_rows(text, separator))
    if separator == "," and layout.decimal is None and header is None:
        _refuse_split_decimals(rows)
    if header is None and _has_numbered_header(rows, layout.header):
        header, rows = ["", *rows[0][1][1:]] if _has_corner(rows) else rows[0][1], rows[1:]
    columns = _data_columns(header, rows, layout.index)
    cells = ((line, row[k]) for line, row in rows for k in columns)
    decimal = layout.decimal or decimal_mark(cells, separator)
    values = np.array([[_value(row[k], line, decimal) for k in columns] for line, row in rows])
    return values.ravel() if 1 in values.shape else values


def _rows(text: str, separator: str) -> list[Row]:
    """Return the rows that hold anything, with their line numbers."""
    # Quotes are how the writers of a single column tell a missing cell from an empty line.
    text = re.sub(r'(?m)^""$', "N/A", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    return [(line, row) for line, row in rows if any(row)]


def _separator(text: str, decimal: str | None) -> str:
    """Return the separator that leaves the fewest digits outside numbers in the first lines."""
    sample = "\n".join([line for line in text.split("\n") if line.strip()][:SAMPLE_LINES])

    def stray_digits(separator: str) -> int:
        rows = _rows(sample, separator)
        return sum(sum(map(str.isdigit, c)) for _, row in rows for c in row if not is_number(c))

    def splits(separator: str) -> bool:
        return any(len(row) > 1 and any(map(is_number, row)) for _, row in _rows(sample, separator))

    # Commas and spaces also occur inside numbers, so they lose a tie.
    candidates = [";", "\t", "|", ",", " "]
    if decimal == "," and '"' not in sample:
        candidates.remove(",")
    return min(filter(splits, candidates), key=stray_digits, default="\t")


def _block(rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
    """Return the row of names, if any, and the rows of numbers, all of one length."""
    numeric = [any(map(_is_value, row)) for _, row in rows]
    if not any(numeric):
        raise ValueError("it holds no numbers. Save a table with one number in each cell")
    first, end = numeric.index(True), len(rows) - numeric[::-1].index(True)
    # A title may hold a number, as in "Run, 7"; a row of names below it gives that away.
    if not all(numeric[first:end]):
        names = numeric.index(False, first)
        if all(any(map(_is_text, row)) for _, row in rows[first:names]):
            first = numeric.index(True, names)
    width = max(len(row) for _, row in rows[first:end])
    padded = [(line, (row + [""] * width)[:width]) for line, row in rows[:end]]
    body = padded[first:]
    header = padded[first - 1][1] if first else None
    # A title leaves columns unnamed; a header names all of them but the index.
    unnamed = header and any(
        cell and not name for name, cell in zip(header[1:], body[0][1][1:], strict=True)
    )
    return None if unnamed else header, body


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(MISSING.fullmatch(cell))


def _is_text(cell: str) -> bool:
    return bool(cell) and not _is_value(cell)


def _refuse_split_decimals(rows: list[Row]) -> None:
    if len(rows[0][1]) == 2 and len(rows) > 2:
        pairs = [(line, row) for line, row in rows if row[1]]
        if pairs and all(row[0].isdigit() and row[1].isdigit() for _, row in pairs):
            line, row = pairs[0]
            raise ValueError(
                f"{','.join(row)!r} on line {line} may be two numbers, or one with a decimal "
                "comma. Pass --decimal . for two, or --decimal , for one"
            )


def _has_corner(rows: list[Row]) -> bool:
    """Say whether the first cell is unlike those below it, as above a data frame's index."""
    corner, below = rows[0][1][0], rows[1][1][0]
    return not _is_value(corner) and (is_number(below) or (not corner and bool(below)))


def _has_numbered_header(rows: list[Row], stated: bool | None) -> bool:
    """Say whether the first row of numbers labels the columns."""
    if len(rows) == 1 or stated is not None:
        return len(rows) > 1 and bool(stated)
    line, top = rows[0]
    corner, counts = _has_corner(rows), _counts([cell for cell in top if is_number(cell)])
    if corner and (counts or _is_text(rows[1][1][0])):
        return True
    if corner or counts:
        start = ", ".join(repr(cell[:20]) for cell in top[:3])
        raise ValueError(
            f"line {line} starts {start} and may label the columns. Pass --header if it does, "
            "or --no-header if every cell should be a number"
        )
    return False


def _data_columns(header: list[str] | None, rows: list[Row], index: bool | None) -> list[int]:
    """Return the columns that hold cells: not empty ones, nor labels, notes or an index."""
    width = len(rows[0][1])
    names = [name.lower() for name in header or ["?"] * width]
    columns = [k for k in range(width) if any(_is_value(row[k]) for _, row in rows)]
    if not columns:
        raise ValueError("it holds no numbers below its header. Leave out --header")
    if len(rows) > 1 and TOTAL_NAMES & {cell.lower() for cell in rows[-1][1]}:
        raise ValueError(f"line {rows[-1][0]} holds totals, which are not cells. Delete it")
    if len(columns) > 2 and names[columns[-1]] in TOTAL_NAMES:
        raise ValueError("its last column holds totals, which are not cells. Delete it")
    side = [row[columns[0]] for _, row in rows]
    if len(columns) == 1 or (index and columns[0] > 0 and any(row[0] for _, row in rows)):
        return columns
    if index is None:
        index = names[columns[0]] in INDEX_NAMES
        if not index and (_counts(side) or (len(columns) == 2 and _rises(side))):
            raise ValueError(
                f"its first column runs {side[0]}, {side[1]}, ... and may label the rows. "
                "Pass --index if it does, or --no-index if it is data"
            )
    return columns[1:] if index else columns


def _counts(cells: list[str]) -> bool:
    """Say whether ``cells`` are three or more consecutive whole numbers."""
    whole = len(cells) > 2 and all(map(str.isdecimal, cells))
    return whole and all(int(cell) == k for k, cell in enumerate(cells, int(cells[0])))


def _rises(cells: list[str]) -> bool:
    values = np.array([parse(cell, "," if "," in cell else ".") for cell in cells], dtype=float)
    return len(cells) > 2 and bool((np.diff(values) > 0).all())


def _value(cell: str, line: int, decimal: str) -> float:
    value = parse(cell, decimal)
    if value is None:
        found = f"{cell[:40]!r}, which is not a number" if cell else "an empty or missing cell"
        raise ValueError(f"line {line} has {found}. Give every cell a number, 0 for no mass")
    return value
