"""Write a report's parts as Markdown, LaTeX and CSV, with all text escaped."""

import csv
import html
import io
import math
import re
from collections.abc import Iterable, Sequence

from geonet_bench.report.document import (
    MISSING,
    Block,
    Cell,
    Findings,
    Plot,
    Row,
    Section,
    Table,
    printable,
)
from geonet_bench.report.entries import group
from geonet_bench.results import protect

LATEX = str.maketrans(
    {c: "\\" + c for c in "#$%&_{}"}
    # In braces, so that they are not read as arguments of the line break before them.
    | {c: "{" + c + "}" for c in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def folds(table: Table) -> dict[str, tuple[list[str], list[Row]]]:
    """Return the columns and rows under each fold's label; one with no label if it has no folds."""
    parts = group(table.rows, lambda row: str(row[table.fold]) if table.fold else "")
    return {
        label: ([c for c in table.columns if c != table.fold and any(c in r for r in rows)], rows)
        for label, rows in parts.items()
    }


def is_numeric(column: str, rows: Iterable[Row]) -> bool:
    return any(isinstance(cell := row.get(column), Cell) and not cell.wraps for row in rows)


def _escape(text: object) -> str:
    """Disarm inline markup, HTML, mathematics, automatic links and a list marker at the start."""
    special = r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.|^[-+=](?=.)"
    return re.sub(special, r"\\\g<0>", printable(text).strip())


def _markdown_grid(columns: list[str], rows: list[Row]) -> str:
    lines = [
        map(_escape, columns),
        ("--:" if is_numeric(column, rows) else "---" for column in columns),
        *([_escape(row.get(column, MISSING)) for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _details(summary: str, body: str) -> str:
    return f"<details><summary>{html.escape(printable(summary))}</summary>\n\n{body}\n\n</details>"


def markdown_table(table: Table) -> str:
    grids = [
        _details(label, _markdown_grid(*part)) if table.fold else _markdown_grid(*part)
        for label, part in folds(table).items()
    ]
    return "\n\n".join([*grids, _escape(table.note)]).strip() + "\n"


def _markdown_block(block: Block) -> str:
    if isinstance(block, Findings):
        title = f"### {_escape(block.title)}\n\n" if block.title else ""
        return title + "".join(f"- {_escape(sentence)}\n" for sentence in block.sentences)
    if isinstance(block, Plot):
        image, caption = f"![{block.name}](plots/{block.name}.png)", _escape(block.caption)
        return (_details(block.caption, image) if block.folded else f"{image}\n\n{caption}") + "\n"
    return f"### {_escape(block.title)}\n\n{markdown_table(block)}"


def markdown_page(title: str, lead: str, sections: Sequence[Section]) -> str:
    parts = [f"# {_escape(title)}\n\n{_escape(lead)}\n"]
    for section in sections:
        parts += [f"## {_escape(section.title)}\n", *map(_markdown_block, section.blocks)]
    return "\n".join(parts)


def latex_table(table: Table) -> str:
    def line(cells: Iterable[object]) -> str:
        return " & ".join(printable(cell).translate(LATEX) for cell in cells) + r" \\"

    columns = table.columns
    alignment = "".join("r" if is_numeric(column, table.rows) else "l" for column in columns)
    caption = printable(f"{table.title}. {table.note}").translate(LATEX)
    lines = [
        r"% Needs \usepackage{booktabs,longtable}",
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{caption}}} \\",
        r"\toprule",
        line(columns),
        r"\midrule",
        r"\endhead",
        *(line(row.get(column, MISSING) for column in columns) for row in table.rows),
        r"\bottomrule",
        r"\end{longtable}",
    ]
    return "\n".join(lines) + "\n"


def csv_table(table: Table) -> str:
    """Return the numbers behind a table: errors as fractions and times in seconds."""

    def stored(value: float | str) -> str:
        if isinstance(value, str):
            return protect(printable(value))
        return f"{value:.7g}" if math.isfinite(value) else ""

    rows = [
        {
            protect(printable(column + suffix)): stored(value)
            for column, cell in row.items()
            for suffix, value in (cell.numbers if isinstance(cell, Cell) else {"": cell}).items()
        }
        for row in table.rows
    ]
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text, names, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
