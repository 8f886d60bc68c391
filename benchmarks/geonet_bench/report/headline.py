"""The table for a README: a few cases, and one row for each kind of solver."""

from collections.abc import Sequence
from dataclasses import replace

from geonet_bench.report.cells import error_and_time
from geonet_bench.report.compare import level
from geonet_bench.report.document import Cell, Row, Table, count, percent
from geonet_bench.report.entries import Case, Entry, by_case, find, group, headlines, mean
from geonet_bench.report.networks import Models, is_familiar
from geonet_bench.report.roster import (
    AUTO,
    CLASSICAL,
    CROSS_FADE,
    DESCRIPTIONS,
    OPERATOR,
    PAPER,
    is_peer,
)
from geonet_bench.report.speed import TARGETS

COLUMNS = 5
PEERS = 3
PREFERRED = ("gmm2d", "cifar", "photos", "torn", "warp")


def _cases(entries: Sequence[Entry]) -> list[Case]:
    """Choose by name, never by result: the cases with speed targets, then the rest as run."""
    chosen = [target.case for target in TARGETS if target.case.family in PREFERRED]
    cases = list(by_case(entry for entry in entries if entry.scored))
    first = sorted(set(chosen) & set(cases), key=lambda case: PREFERRED.index(case.family))
    return [*first, *(case for case in cases if case not in first)][:COLUMNS]


def _best_peers(cases: Sequence[Sequence[Entry]]) -> list[str]:
    """Return the peers with the best mean place in accuracy; one that is absent comes last.

    A peer that ran on fewer pairs would cut its whole column down to those, so it is passed over.
    """
    rivals = [[e for e in found if is_peer(e.solver) and e.solver != CROSS_FADE] for found in cases]
    partial = {
        entry.solver
        for found in rivals
        for entry in found
        if 0 < len(entry.attempted) < max(len(rival.attempted) for rival in found)
    }
    rivals = [[entry for entry in found if entry.solver not in partial] for found in rivals]
    solvers = list(group((e for found in rivals for e in found if e.scored), lambda e: e.solver))
    orders = [[e.solver for e in sorted(level(found), key=lambda e: e.error)] for found in rivals]

    def place(solver: str) -> float:
        return mean(order.index(solver) if solver in order else len(solvers) for order in orders)

    return sorted(solvers, key=place)[:PEERS]


def headline_table(entries: Sequence[Entry], models: Models) -> Table:
    grouped = by_case(headlines(entries))
    cases = {case: grouped[case] for case in _cases(entries)}
    peers = _best_peers(list(cases.values()))
    wanted = [PAPER, "geonet-authors", OPERATOR, AUTO, CLASSICAL, *peers, CROSS_FADE]
    rows: dict[str, Row] = {
        solver: {"Method": DESCRIPTIONS.get(solver, "Outside solver"), "Solver": solver}
        for solver in wanted
        if any(find(found, solver) for found in cases.values())
    }
    counts: Row = {"Method": "Pairs", "Solver": ""}
    for case, found in cases.items():
        shown = {solver: entry for solver in rows if (entry := find(found, solver))}
        field = {entry.solver: entry for entry in level(list(shown.values()))}
        pairs = {pair for entry in field.values() for pair in entry.column("pair")}
        counts[str(case)] = count(len(pairs))
        for solver, row in rows.items():
            whole = shown.get(solver)
            cell = _cell(whole, field.get(solver), pairs)
            # A corrected answer does not depend on what its network has seen.
            if (
                whole
                and solver != AUTO
                and whole.model in models
                and not is_familiar(whole, models)
            ):
                cell = replace(cell, text=f"{cell} (u)")
            row[str(case)] = cell
    note = (
        "L1 error at the worst of five times (mean over pairs) / median time for the five frames. "
        "A column's solvers ran on the same pairs and host, each at its headline setting; the "
        "peers shown are the most accurate of those that ran on every pair. (u): the network "
        "was not trained on this kind of input."
    )
    return Table("headline", "Accuracy and cost", note, [*rows.values(), counts] if rows else [])


def _cell(whole: Entry | None, levelled: Entry | None, pairs: set[int]) -> Cell:
    if whole is None:
        return Cell("-")
    if levelled is not None:
        return error_and_time(levelled, whole.failed)
    if whole.failed:
        return Cell(f"{whole.failed} of {len(whole.attempted)} failed", {" failed": whole.failed})
    error = whole.on(pairs).error
    return Cell(f"{percent(error)} / timed elsewhere", {" error": error})
