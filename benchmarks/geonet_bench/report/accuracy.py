"""Tables of errors and failures."""

from collections import Counter
from collections.abc import Sequence

from geonet_bench.report.cells import at_times, tally
from geonet_bench.report.document import Row, Table, count, listing, number, percent
from geonet_bench.report.entries import NOT_ATTEMPTED, Entry, group, headlines, mean

MESSAGE_LENGTH = 200


def l1_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        {
            "Case": str(entry.case),
            "Solver": str(entry),
            **tally(entry),
            **at_times(entry),
            "Worst": percent(entry.error),
            "Squared L2": number(mean(max(solve.l2_squared) for solve in entry.scored), 2),
        }
        for entry in entries
        if entry.attempted
    ]
    note = (
        "L1 error of the raw output in percent: mean ± standard deviation over the pairs that gave "
        "frames, converged or not. Worst and Squared L2 are means of each pair's worst time. "
        "Rows with fewer pairs ran on the first ones only."
    )
    return Table("l1", "L1 error at the five times", note, rows, fold="Case")


def w2_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = []
    for entry in headlines(entries):
        known = [solve.row for solve in entry.scored if solve.row.true_w2 > 0]
        errors = [abs(row.w2 / row.true_w2 - 1) for row in known if row.w2 >= 0]
        if entry.scored:
            rows.append(
                {
                    "Case": str(entry.case),
                    "Solver": str(entry),
                    **tally(entry),
                    "W2 error": percent(mean(errors)),
                    "Largest W2 error": percent(max(errors, default=float("nan"))),
                    "Mass error": percent(mean(entry.column("mass_error"))),
                    "Negative mass": percent(mean(entry.column("negative_mass"))),
                }
            )
    note = (
        "Means over pairs of |W2 / true W2 - 1|, for the solvers that return a distance, and of "
        "the raw frames' defects at their worst time."
    )
    return Table("w2", "W2 error and mass", note, rows, fold="Case")


def failure_table(entries: Sequence[Entry]) -> Table:
    """Return every status but ok, over all studies, with a solve of several studies once."""
    solves = {
        (entry.case, entry.solver, entry.setting, solve.row.pair): solve.row
        for entry in entries
        for solve in entry.solves
        if solve.row.status != "ok"
    }
    rows: list[Row] = []
    for (solver, status), keys in group(solves, lambda key: (key[1], solves[key].status)).items():
        message = Counter(solves[key].message for key in keys).most_common(1)[0][0]
        rows.append(
            {
                "Status": status,
                "Solver": solver,
                "Solves": count(len(keys)),
                "Families": listing(dict.fromkeys(key[0].family for key in keys)),
                "Most frequent message": message[:MESSAGE_LENGTH],
            }
        )
    rows.sort(key=lambda row: row["Status"] in NOT_ATTEMPTED)
    note = "Over all studies. Unsupported and unavailable solves do not count as failures."
    return Table("failures", "Solves that were not ok", note, rows)
