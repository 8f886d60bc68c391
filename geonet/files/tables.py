"""Read a block of numbers from CSV, apart from its titles, headers and labels."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geonet.files.numerals import Row, decimal_mark, is_number, is_value, numbers, parse
from geonet.files.raster import Raster

INDEX_NAMES = {"", "#", "id", "index", "row", "unnamed: 0"}
TOTAL_NAMES = {"total", "totals", "grand total", "sum"}
SAMPLE_LINES = 40
# The wide forms of ASCII that East Asian keyboards type.
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


@dataclass(frozen=True)
class TableLayout:
    """The decimal mark, and whether the first row and column are labels. None is unstated."""

    decimal: str | None = None
    header: bool | None = None
    index: bool | None = None


def read_table(path: Path, layout: TableLayout) -> Raster:
    """Return rows and columns, or one axis for a single row or column, with numeric labels."""
    # Text is thrown away, so a letter in another encoding does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace").translate(FULL_WIDTH)
    if "\0" in text:
        raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8")
    separator = _separator(text, layout.decimal)
    names, rows = _block(_rows(text, separator), layout.header)
    mark = layout.decimal or decimal_mark(rows, separator, named=names is not None)
    top = rows.pop(0) if names is None and _has_header(rows, layout.header, mark) else None
    if top:
        names = [cell if is_value(cell) else "" for cell in top[1]]
    index, columns = _columns(names, rows, layout.index, mark)
    values = np.array([numbers(row, columns, mark) for row in rows])
    down = None if index is None else np.ravel([numbers(row, [index], mark) for row in rows])
    numbered = top and all(is_number(top[1][k]) for k in columns)
    across = np.array(numbers(top, columns, mark)) if top and numbered else None
    labels = tuple(axis for axis, n in zip((down, across), values.shape, strict=True) if n > 1)
    return Raster(np.atleast_1d(values.squeeze())[..., None], coordinates=labels)


def _rows(text: str, separator: str) -> list[Row]:
    """Return the rows that hold anything, with their line numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    # Quotes are how the writers of a single column tell a missing cell from an empty line.
    quoted = {line for line, content in enumerate(text.split("\n"), 1) if content == '""'}
    return [(line, row) for line, row in rows if any(row) or line in quoted]


def _separator(text: str, decimal: str | None) -> str:
    """Return the separator that puts the most digits of the first lines inside numbers."""
    sample = "\n".join([line for line in text.split("\n") if line.strip()][:SAMPLE_LINES])

    def score(separator: str) -> tuple[int, bool]:
        found = [(c, len(row)) for _, row in _rows(sample, separator) for c in row if is_number(c)]
        return sum(sum(map(str.isdecimal, c)) for c, _ in found), any(n > 1 for _, n in found)

    # Commas and spaces also occur inside numbers, so they come last and lose a tie.
    return max("\t;| " if decimal == "," and '"' not in sample else "\t;|, ", key=score)


def _block(rows: list[Row], header: bool | None) -> tuple[list[str] | None, list[Row]]:
    """Return the row of names, if any, and the rows of numbers, all of one length."""
    places = [[k for k, cell in enumerate(row) if is_value(cell)] for _, row in rows]
    numeric = [k for k, found in enumerate(places) if found]
    if not numeric:
        raise ValueError("it holds no numbers. Save a table with one number in each cell")
    # A title may hold a number, as in "Run, 7", but it is unlike the rows below the names.
    start = places.index(places[numeric[-1]])
    names_at = max((k for k in range(start) if not places[k] and any(rows[k][1])), default=-1)
    first, last = min(k for k in numeric if k > names_at), numeric[-1]
    # With one number a row, an outer row that lacks it looks like a title or a footnote.
    if len(places[last]) == 1 and first and not header and _adjoin(rows[first - 1], rows[first]):
        cell = rows[first - 1][1][places[last][0]]
        first -= not cell or (first > 1 and any(map(is_number, cell.split())))
    last += len(places[last]) == 1 and last + 1 < len(rows) and _adjoin(*rows[last : last + 2])
    width = max(len(row) for _, row in rows[first : last + 1])
    rows = [(line, (row + [""] * width)[:width]) for line, row in rows]
    # A title leaves columns unnamed; a header names all of them but the index.
    pairs = zip(rows[first - 1][1][1:], rows[first][1][1:], strict=True)
    named = first and all(name or not cell for name, cell in pairs)
    return rows[first - 1][1] if named else None, rows[first : last + 1]


def _adjoin(upper: Row, lower: Row) -> bool:
    return upper[0] + 1 == lower[0] and len(upper[1]) == len(lower[1])


def _has_header(rows: list[Row], stated: bool | None, mark: str) -> bool:
    """Say whether the first row of numbers labels the columns."""
    if len(rows) == 1 or stated is not None:
        return len(rows) > 1 and bool(stated)
    (line, top), below = rows[0], rows[1][1][0]
    # A first cell that is unlike those below it stands above a data frame's index.
    corner = not is_value(top[0]) and (is_number(below) or (not top[0] and bool(below)))
    counts = _may_label([cell for cell in top if is_number(cell)], mark)
    if corner and (counts or not is_value(below)):
        return True
    if corner or counts:
        raise ValueError(
            f"line {line} starts {', '.join(repr(cell[:20]) for cell in top[:3])} and may label "
            "the columns. Pass --header if it does, or --no-header if every cell should be a number"
        )
    return False


def _columns(
    header: list[str] | None, rows: list[Row], index: bool | None, mark: str
) -> tuple[int | None, list[int]]:
    """Return the column of coordinates, if any, and the columns that hold cells."""
    names = [name.lower() for name in header or ["?"] * len(rows[0][1])]
    columns = [k for k in range(len(names)) if any(is_value(row[k]) for _, row in rows)]
    if len(rows) > 1 and TOTAL_NAMES & {cell.lower() for cell in rows[-1][1]}:
        raise ValueError(f"line {rows[-1][0]} holds totals, which are not cells. Delete it")
    if len(columns) > 2 and names[columns[-1]] in TOTAL_NAMES:
        raise ValueError("its last column holds totals, which are not cells. Delete it")
    if not columns:
        raise ValueError("it holds no numbers besides its labels. Check --header and --index")
    if index and len(columns) == 1 and not any(any(row[: columns[0]]) for _, row in rows):
        raise ValueError(
            "it holds no numbers besides its labels, as --index takes its only column of numbers "
            "for those. Add a column of values, or leave out --index if that column is the data"
        )
    side, name = [row[columns[0]] for _, row in rows], names[columns[0]]
    if len(columns) == 1 or (index and columns[0] > 0 and any(row[0] for _, row in rows)):
        return None, columns
    if index or (index is None and name in INDEX_NAMES):
        return columns[0] if index or name != "id" else None, columns[1:]
    if index is None and _may_label(side, mark, any_steps=len(columns) == 2):
        raise ValueError(
            f"its first column runs {side[0]}, {side[1]}, ... and may label the rows. "
            "Pass --index if it does, or --no-index if it is data"
        )
    return None, columns


def _may_label(cells: list[str], mark: str, any_steps: bool = False) -> bool:
    """Say whether three or more cells count up by one or, with ``any_steps``, only rise or fall."""
    steps = np.diff(np.array([parse(cell, mark) for cell in cells], dtype=float).clip(-1e99, 1e99))
    steady = any_steps and (all(steps > 0) or all(steps < 0))
    return len(cells) > 2 and (steady or all(steps == 1))
