"""The table for a README: a few cases, and one row for each kind of solver."""

from dataclasses import replace
from typing import Any

import pandas as pd

from geonet_bench.report.cells import Cell, count, percent, result
from geonet_bench.report.columns import truth
from geonet_bench.report.compare import level, lowest
from geonet_bench.report.document import Table
from geonet_bench.report.roster import AUTO, CLASSICAL, CROSS_FADE, OPERATOR, PAPER, look, rank
from geonet_bench.report.solves import Results, headlines, only, rows, summarise
from geonet_bench.results import Study

# Chosen by name, never by result. A run that lacks some has its first other cases instead.
CASES = (
    "gmm2d 32x32",
    "cifar 32x32",
    "photos 128x128",
    "torn 64x64",
    "digits 28x28",
    "text 64x64",
    "stars 64x64",
    "warp 32x32x32",
    "barycenter-rings 64x64",
)
GEONETS = (PAPER, "geonet-authors", OPERATOR, AUTO, CLASSICAL)


def _without_partial_peers(solves: pd.DataFrame) -> pd.DataFrame:
    """Drop a peer from a case if it ran on fewer pairs, to which it would cut the whole column."""
    pairs = solves.groupby("entry")["pair"].transform("size")
    most = pairs.where(solves["peer"]).groupby(solves["case"]).transform("max")
    return solves[~solves["peer"] | (pairs == most)]


def _best_peers(solves: pd.DataFrame) -> list[str]:
    """Return the peers that are the most accurate of their library on some case."""
    peers = summarise(
        level(solves[solves["peer"] & ~solves["solver"].isin([*GEONETS, CROSS_FADE])])
    )
    peers["library"] = peers["solver"].map(lambda name: name.split("-")[0])
    return sorted(set(lowest(peers, "error", "case", "library")["solver"]), key=rank)


def headline_table(results: Results) -> Table:
    solves, focus = headlines(results.study(Study.ACCURACY, Study.BARYCENTER)), results.focus
    scored = list(solves.loc[solves["scored"], "case"].unique())
    cases = list(dict.fromkeys([*(case for case in CASES if case in scored), *scored]))[
        : len(CASES)
    ]
    solves = _without_partial_peers(solves[solves["case"].isin(cases)])
    wanted = [*[focus.solver] * (focus.solver not in GEONETS), *GEONETS, *_best_peers(solves)]
    solves = only(solves, *wanted, CROSS_FADE)
    levelled = {row.entry: row for row in rows(summarise(level(solves)))}
    table: dict[str, dict[str, Cell | str]] = {
        solver: {"Method": look(solver).description, "Solver": focus.label_of(solver)}
        for solver in [*wanted, CROSS_FADE]
        if solver in set(solves["solver"])
    }
    for whole in rows(summarise(solves)):
        cell = _cell(whole, levelled.get(whole.entry))
        # A corrected answer does not depend on what its network has seen.
        unseen = (
            whole.solver != AUTO and whole.model in results.run.info.models and not whole.familiar
        )
        table[whole.solver][whole.case] = replace(cell, text=cell.text + " (u)" * unseen)
    counts = {row.case: count(row.pairs) for row in levelled.values()}
    lines = [*table.values(), {"Method": "Pairs", "Solver": "", **counts}] if table else []
    if truths := {row.case: truth(row) for row in levelled.values() if row.truth}:
        lines.append({"Method": "Truth (its estimated error)", "Solver": "", **truths})
    cells = pd.DataFrame(lines, columns=["Method", "Solver", *cases], dtype=object)
    note = (
        "L1 error at the worst of five times (mean over pairs) / median time for the five frames, "
        "or the same for one barycenter. A column's solvers ran on the same pairs and host, each "
        "at its headline setting. A peer has a row if it is the most accurate of its library in "
        "some column, and a figure where it ran on every pair. (u): the network was not trained "
        "on this kind of input."
    )
    width = 14 if len(cases) > 3 else Table.width
    return Table("headline", "Accuracy and cost", note, cells, best=cases, width=width)


def _cell(whole: Any, levelled: Any) -> Cell:
    if levelled is not None:
        return result(levelled.error, levelled.seconds, whole.failed, levelled.disturbed)
    if whole.failed:
        text = f"{whole.failed} of {whole.pairs} failed"
        return Cell(text, {" status": "failed", " failed": whole.failed})
    return Cell(f"{percent(whole.error)} / timed elsewhere", {" error": whole.error})
