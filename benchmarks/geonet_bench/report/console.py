"""The summary that ends a run in the terminal."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from geonet_bench.report.answers import answers
from geonet_bench.report.cells import error_and_time
from geonet_bench.report.document import MISSING, printable
from geonet_bench.report.entries import by_case, gather, headlines
from geonet_bench.report.roster import rank
from geonet_bench.results import Study, read_run

NAME_WIDTH = 18
CELL_WIDTH = 20


def print_summary(folder: Path) -> None:
    """Print each solver's error and time on each case, then the report's answers."""
    run = read_run(folder)
    studies = gather(run)
    console = Console(highlight=False)
    cases = list(by_case(headlines(studies[Study.ACCURACY])).items())
    across = max(1, (console.width - NAME_WIDTH) // CELL_WIDTH)
    if cases:
        console.print("\nL1 error at the worst time / median time, over each solver's own pairs")
    for start in range(0, len(cases), across):
        shown = cases[start : start + across]
        table = Table("solver", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for case, _ in shown:
            table.add_column(Text(printable(case)), justify="right", overflow="fold")
        cells = [{e.solver: error_and_time(e).text for e in found} for _, found in shown]
        for solver in sorted({solver for column in cells for solver in column}, key=rank):
            texts = [solver, *(column.get(solver, MISSING) for column in cells)]
            table.add_row(*(Text(printable(text)) for text in texts))
        console.print(table)
    for findings in answers(studies, run.info.models):
        console.print(Text(findings.title, style="bold"))
        for sentence in findings.sentences:
            console.print(Text(f"- {printable(sentence)}"))
        console.print()
