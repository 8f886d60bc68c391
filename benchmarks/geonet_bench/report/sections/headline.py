"""The table for a README: a few cases, and one row for each kind of solver."""

from dataclasses import replace
from typing import Any

import pandas as pd

from geonet_bench.report.cells import Cell, count, percent, result
from geonet_bench.report.compare import level
from geonet_bench.report.document import Table
from geonet_bench.report.roster import AUTO, CLASSICAL, CROSS_FADE, OPERATOR, PAPER, look
from geonet_bench.report.solves import Results, headlines, only, rows, summarise
from geonet_bench.results import Study

# Chosen by name, never by result. A run that lacks some has its first other cases instead.
CASES = ("gmm2d 32x32", "cifar 32x32", "photos 128x128", "torn 64x64", "warp 32x32x32")
GEONETS = (PAPER, "geonet-authors", OPERATOR, AUTO, CLASSICAL)
PEERS = 3


def _best_peers(solves: pd.DataFrame) -> list[str]:
    """Return the peers with the best mean place in accuracy; one that is absent comes last.

    A peer that ran on fewer pairs would cut its whole column down to those, so it is passed over.
    """
    peers = solves[solves["peer"] & ~solves["solver"].isin([*GEONETS, CROSS_FADE])]
    pairs = peers.groupby("entry")["pair"].transform("size")
    partial = peers.loc[pairs < pairs.groupby(peers["case"]).transform("max"), "solver"]
    errors = (
        level(peers[~peers["solver"].isin(partial)]).groupby(["solver", "case"])["error"].mean()
    )
    places = errors.unstack().rank()
    return list(places.fillna(len(places) + 1).mean(axis=1).nsmallest(PEERS).index)


def headline_table(results: Results) -> Table:
    solves, focus = headlines(results.study(Study.ACCURACY)), results.focus
    scored = list(solves.loc[solves["scored"], "case"].unique())
    cases = list(dict.fromkeys([*(case for case in CASES if case in scored), *scored]))[
        : len(CASES)
    ]
    solves = solves[solves["case"].isin(cases)]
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
    cells = pd.DataFrame(lines, columns=["Method", "Solver", *cases], dtype=object)
    note = (
        "L1 error at the worst of five times (mean over pairs) / median time for the five frames. "
        "A column's solvers ran on the same pairs and host, each at its headline setting; the "
        "peers shown are the most accurate of those that ran on every pair. (u): the network "
        "was not trained on this kind of input."
    )
    return Table("headline", "Accuracy and cost", note, cells, best=cases)


def _cell(whole: Any, levelled: Any) -> Cell:
    if levelled is not None:
        return result(levelled.error, levelled.seconds, whole.failed, levelled.disturbed)
    if whole.failed:
        text = f"{whole.failed} of {whole.pairs} failed"
        return Cell(text, {" status": "failed", " failed": whole.failed})
    return Cell(f"{percent(whole.error)} / timed elsewhere", {" error": whole.error})
