"""Write a report's parts as Markdown, HTML, LaTeX and CSV, with all text escaped."""

import base64
import html
import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from string import Template

import jinja2
import pandas as pd

from geonet_bench.report.cells import MISSING, Cell, printable
from geonet_bench.report.document import Block, Findings, Plot, Table
from geonet_bench.results import protect

Sections = Mapping[str, Sequence[Block]]
ROWS_ON_A_PAGE = 36
NO_BREAK = "\N{NO-BREAK SPACE}"
BOLD = " Bold is the lowest of the rows that ran on every pair."
LATEX = str.maketrans(
    {c: "\\" + c for c in "#$%&_{}"}
    # In braces, so that they are not read as arguments of the line break before them.
    | {c: "{" + c + "}" for c in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)
LATEX_FLOAT = Template(r"""\begin{table}\centering
\caption{$caption}\label{tab:$label}\smallskip
\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{$layout}
\toprule
$head
\midrule
$body
\bottomrule
\end{tabular}}}
\end{table}
""")


def folds(table: Table) -> dict[str, pd.DataFrame]:
    """Return the cells under each fold's label; one with no label if the table has no folds."""
    parts = table.cells.groupby(table.fold, sort=False) if table.fold else [("", table.cells)]
    return {
        str(label): part.drop(columns=table.fold or []).dropna(axis=1, how="all").fillna(MISSING)
        for label, part in parts
    }


def numeric(cells: pd.DataFrame) -> list[bool]:
    return [any(isinstance(c, Cell) and not c.wraps for c in column) for _, column in cells.items()]


def _unbroken(text: object) -> str:
    """Keep a figure on one line with its unit and its spread."""
    spaces = r"(?<=\d) (?=[%±]|(?:ms|s|min|MB|failed)\b)|(?<=±) | (?=/ )"
    return re.sub(spaces, NO_BREAK, printable(text))


def _escape(text: object) -> str:
    """Disarm inline markup, HTML, mathematics, automatic links and a list marker at the start."""
    special = r"[\\`*_\[\]<>|&#~$@]|:(?=\S)|(?<=www)\.|^[-+=](?=.)"
    return re.sub(special, r"\\\g<0>", printable(text).strip())


def _details(summary: str, body: str) -> str:
    return f"<details><summary>{html.escape(printable(summary))}</summary>\n\n{body}\n\n</details>"


def markdown_table(table: Table) -> str:
    grids = []
    for label, cells in folds(table).items():
        lines = [map(_escape, row) for row in (cells.columns, *cells.to_numpy())]
        lines.insert(1, map(["---", "--:"].__getitem__, numeric(cells)))
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        grids.append(_details(label, grid) if table.fold else grid)
    return "\n\n".join([*grids, _escape(table.note)]).strip() + "\n"


def _markdown_block(block: Block) -> str:
    if isinstance(block, Findings):
        title = f"### {_escape(block.title)}\n\n" if block.title else ""
        return title + "".join(f"- {_escape(sentence)}\n" for sentence in block.sentences)
    if isinstance(block, Plot):
        image, caption = f"![{block.name}](plots/{block.name}.png)", _escape(block.caption)
        return (_details(block.caption, image) if block.folded else f"{image}\n\n{caption}") + "\n"
    return f"### {_escape(block.title)}\n\n{markdown_table(block)}"


def markdown_page(title: str, lead: str, sections: Sections) -> str:
    parts = [f"# {_escape(title)}\n\n{_escape(lead)}\n"]
    for heading, blocks in sections.items():
        parts += [f"## {_escape(heading)}\n", *map(_markdown_block, blocks)]
    return "\n".join(parts)


def html_page(title: str, lead: str, sections: Sections) -> str:
    """Return one file that loads nothing else."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geonet_bench", "report"),
        autoescape=True,
        trim_blocks=True,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["unbroken"] = _unbroken
    template = environment.get_template("page.html")
    return template.render(title=title, lead=lead, sections=sections, folds=folds, numeric=numeric)


def _latex(text: object) -> str:
    return printable(text).translate(LATEX)


def _latex_cell(cell: object, width: int) -> str:
    width = max(width, 24) if isinstance(cell, str) else width
    lines = textwrap.wrap(_unbroken(cell), width, break_long_words=False, break_on_hyphens=False)
    text, side = r"\\".join(map(_latex, lines)), "lr"[not getattr(cell, "wraps", True)]
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if lines[1:] else text


def _is_best(table: Table, column: str) -> pd.Series:
    """Mark the cells with the lowest score and those that print it alike, unless all of them do.

    A row on fewer pairs than others is no rival of theirs, for its pairs may be the easy ones.
    """
    cells, among = table.cells[column], table.cells[table.among] if table.among else lambda _: 0
    for name in table.cells.columns.intersection(["Pairs", "Problems"]):
        pairs = table.cells[name].map(lambda cell: cell.numbers[""])
        cells = cells[pairs == pairs.groupby(among).transform("max")]
    scores = cells.map(lambda cell: cell.score if isinstance(cell, Cell) else math.nan)
    shown = cells[scores.dropna().sort_values().index].map(lambda c: re.split(" [/±]", c.text)[0])
    rivals = shown.groupby(among)
    best = (shown == rivals.transform("first")) & (rivals.transform("nunique") > 1)
    return best.reindex(table.cells.index, fill_value=False)


def latex_table(table: Table) -> str:
    """Return a float that shrinks to fit the page, and more if the rows pass one page."""
    cells = table.cells.fillna(MISSING).map(_latex_cell, width=table.width)
    for column in table.best:
        cells.loc[_is_best(table, column), column] = r"\textbf{" + cells[column] + "}"
    names = [_latex_cell(Cell(name), table.width) for name in cells.columns]
    head, *lines = (" & ".join(row) + r" \\" for row in (names, *cells.to_numpy()))
    text = "% Needs \\usepackage{booktabs,graphicx}\n"
    note = f"{table.title}. {table.note}" + BOLD * bool(table.best)
    for page, start in enumerate(range(0, len(lines), ROWS_ON_A_PAGE)):
        text += LATEX_FLOAT.substitute(
            caption=_latex(f"{table.title}, continued." if page else note),
            label=f"{table.name}-{page + 1}" if page else table.name,
            layout="".join("lr"[right] for right in numeric(table.cells)),
            head=head,
            body="\n".join(lines[start : start + ROWS_ON_A_PAGE]),
        )
    return text


def csv_table(table: Table) -> str:
    """Return the numbers behind a table: errors as fractions and times in seconds."""

    def stored(value: object) -> object:
        return protect(printable(value)) if isinstance(value, str) else value

    records = [
        {
            stored(f"{column}{suffix}"): stored(value)
            for column, cell in row.items()
            if not pd.isna(cell)
            for suffix, value in getattr(cell, "numbers", {"": cell}).items()
        }
        for row in table.cells.to_dict("records")
    ]
    return pd.DataFrame(records).to_csv(index=False, float_format="%.7g", lineterminator="\n")
