"""Errors, failures and pictures of frames."""

from statistics import mode

import pandas as pd

from geonet_bench.families.catalogue import DOTMARK
from geonet_bench.report.cells import count, listing, number, percent, printable
from geonet_bench.report.columns import AT_TIMES, at_times, tabulate
from geonet_bench.report.document import Blocks, Table
from geonet_bench.report.plots.curves import error_against_t
from geonet_bench.report.plots.frames import strips
from geonet_bench.report.solves import NOT_ATTEMPTED, STATUS, Results, headlines, summarise
from geonet_bench.results import Study, read_samples

MESSAGE_LENGTH = 200


def section(results: Results) -> Blocks:
    solves = results.study(Study.ACCURACY)
    yield l1_table(solves)
    cells = tabulate(
        summarise(headlines(solves)), "Solver | Case | Setting", Solver=lambda row: row.label
    )
    note = (
        "Those of the main comparison. A solver that is not listed for a case ran at its defaults."
    )
    yield Table(
        "settings", "Headline settings", note, cells[cells["Setting"] != "default"], "Solver"
    )
    yield error_against_t(solves)
    yield class_table(solves[solves["family"] == DOTMARK])
    yield w2_table(solves)
    yield failure_table(results.solves)


def frames(results: Results) -> Blocks:
    yield from strips(read_samples(results.run.folder), results.focus)


def l1_table(solves: pd.DataFrame) -> Table:
    entries = summarise(solves, l2=("l2_squared", "mean"))
    cells = tabulate(entries, "Case | Solver | Pairs | Failed").join(at_times(solves))
    cells["Worst"] = entries["error"].map(percent)
    cells["Squared L2"] = entries["l2"].map(lambda value: number(value, 2))
    note = (
        "L1 error of the raw output in percent: mean ± standard deviation over the pairs that gave "
        "frames, converged or not. Worst and Squared L2 are means of each pair's worst time. "
        "Rows with fewer pairs ran on the first ones only."
    )
    best = [*AT_TIMES[1:-1], "Worst", "Squared L2"]
    return Table("l1", "L1 error at the five times", note, cells, "Case", best, "Case")


def class_table(solves: pd.DataFrame) -> Table:
    cells = tabulate(
        summarise(headlines(solves), "variant", status=STATUS),
        "Class | Solver | Pairs | Result | Truth (its error)",
        Class=lambda row: f"{row.variant} {row.grids}",
    )
    note = "Error / time, at headline settings."
    return Table("dotmark", "DOTmark by class", note, cells, "Class", ["Result"], "Class")


def w2_table(solves: pd.DataFrame) -> Table:
    means = {name: (name, "mean") for name in ("w2_error", "mass_error", "negative_mass")}
    entries = summarise(headlines(solves), largest=("w2_error", "max"), **means)
    cells = tabulate(
        entries[entries["scored"] > 0],
        "Case | Solver | Pairs | Failed | W2 error | Largest W2 error | Mass error | Negative mass",
        W2_error=lambda row: percent(row.w2_error),
        Largest_W2_error=lambda row: percent(row.largest),
        Mass_error=lambda row: percent(row.mass_error),
        Negative_mass=lambda row: percent(row.negative_mass),
    )
    note = (
        "Means over pairs of |W2 / true W2 - 1|, for the solvers that return a distance, and of "
        "the raw frames' defects at their worst time."
    )
    return Table("w2", "W2 error and mass", note, cells, "Case", ["W2 error"], "Case")


def failure_table(solves: pd.DataFrame) -> Table:
    bad = solves[solves["status"] != "ok"].drop_duplicates(["entry", "pair"])
    found = bad.groupby(["label", "status"], sort=False, as_index=False).agg(
        solves=("pair", "size"), families=("family", "unique"), message=("message", mode)
    )
    cells = tabulate(
        found.sort_values("status", key=lambda status: status.isin(NOT_ATTEMPTED), kind="stable"),
        "Status | Solver | Solves | Families | Most frequent message",
        Solver=lambda row: row.label,
        Solves=lambda row: count(row.solves),
        Families=lambda row: listing(row.families),
        Most_frequent_message=lambda row: printable(row.message)[:MESSAGE_LENGTH],
    )
    note = "Over all studies. Unsupported and unavailable solves do not count as failures."
    return Table("failures", "Solves that were not ok", note, cells)
