"""The summary that ends a run in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from geonet_bench.report.cells import MISSING, printable
from geonet_bench.report.columns import tabulate
from geonet_bench.report.sections.answers import answers
from geonet_bench.report.solves import STATUS, Results, headlines, summarise
from geonet_bench.results import Study

NAME_WIDTH, CELL_WIDTH = 18, 20


def print_summary(results: Results) -> None:
    """Print each solver's error and time on each case, then the report's answers."""
    console = Console(highlight=False, markup=False, emoji=False)
    entries = summarise(
        headlines(results.solves.query(f"study == '{Study.ACCURACY}'")), status=STATUS
    )
    entries = entries.join(tabulate(entries, "Result"))
    cells = entries.pivot(index=["rank", "label"], columns="case", values="Result")
    cases, across = entries["case"].unique(), max(1, (console.width - NAME_WIDTH) // CELL_WIDTH)
    if len(cases):
        console.print("\nL1 error at the worst time / median time, over each solver's own pairs")
    for start in range(0, len(cases), across):
        shown = cells[cases[start : start + across]].dropna(how="all").fillna(MISSING)
        table = Table("solver", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for case in shown:
            table.add_column(printable(case), justify="right", overflow="fold")
        for row in shown.droplevel("rank").itertuples():
            table.add_row(*map(printable, row))
        console.print(table)
    for findings in answers(results):
        console.print(printable(findings.title), style="bold")
        console.print("".join(f"- {printable(sentence)}\n" for sentence in findings.sentences))
