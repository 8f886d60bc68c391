"""Speed-ups, dominance and runtime."""

import pandas as pd

from geonet_bench.headlines import AS_ACCURATE
from geonet_bench.report.cells import Cell, count, duration, listing, ratio
from geonet_bench.report.columns import SPEEDUP, gain, own_result, tabulate
from geonet_bench.report.compare import fastest_within, level, lowest, matched, timed_duels
from geonet_bench.report.document import Blocks, Table
from geonet_bench.report.roster import LIBRARY
from geonet_bench.report.solves import ROUTES, Focus, Results, only, rows, summarise
from geonet_bench.results import Study
from geonet_bench.solvers.spec import OTHER_TIMES

LIMITS = (0.05, 0.01, 0.002)
DUEL = "Pairs | Result | Peer's result | Speed-up"


def section(results: Results) -> Blocks:
    solves, focus = results.study(Study.ACCURACY), results.focus
    found = challenges(solves, focus)
    title = f"Speed-up of {focus} against"
    note = (
        "A peer's settings are ranked on the pairs that all of them ran. Of those within "
        f"{AS_ACCURATE:g} times its least error, the fastest is shown. {SPEEDUP}"
    )
    cells = tabulate(most_accurate(found, solves), f"Case | Peer | {DUEL}")
    yield Table("most-accurate", f"{title} each peer's most accurate setting", note, cells, "Case")
    note = f"Over every setting of every peer, on the pairs that both ran. {SPEEDUP}"
    cells = tabulate(within_twice(found), f"Case | Peer | {DUEL}")
    cells = tabulate(found, "Case").drop_duplicates().merge(cells, "left").fillna({"Peer": "none"})
    yield Table("within-twice", f"{title} the fastest peer within twice its error", note, cells)
    yield dominance_table(found, focus)
    yield matched_table(solves, focus)
    yield runtime_table(results.study(Study.ACCURACY, Study.BATCH))
    yield other_times_table(results.study(Study.TIMES))


def challenges(solves: pd.DataFrame, focus: Focus) -> pd.DataFrame:
    """Return the focus solver's duels with every setting of every peer timed on its host."""
    found = timed_duels(only(solves, focus.solver), solves[solves["peer"]])
    faster, finer = found["speedup"] < 1, found["error_rival"] < found["error"]
    return found.assign(faster=faster, finer=finer, both=faster & finer)


def most_accurate(found: pd.DataFrame, solves: pd.DataFrame) -> pd.DataFrame:
    """Keep the duel with each peer's most accurate setting, or with a faster one that ties."""
    peer = ["case", "solver"]
    common = summarise(level(solves, peer))
    tied = common[common["error"] <= AS_ACCURATE * common.groupby(peer)["error"].transform("min")]
    found = found.assign(common_s=found["entry_rival"].map(tied.set_index("entry")["seconds"]))
    return lowest(found, ["common_s", "relative_error"], "case", "solver_rival")


def within_twice(found: pd.DataFrame) -> pd.DataFrame:
    return lowest(found[found["relative_error"] <= 2], "speedup", "case")


def dominance_table(found: pd.DataFrame, focus: Focus) -> Table:
    counts = found.assign(settings=1).groupby("case", sort=False)
    cells = counts[["settings", "faster", "finer", "both"]].sum().map(count).reset_index()
    cells = cells.set_axis(["Case", "Peer settings", "Faster", "More accurate", "Both"], axis=1)
    winners = tabulate(
        lowest(found[found["both"]], "speedup", "case"),
        "Case | Fastest of those | Peer's result | Result | Its lead",
        Fastest_of_those=lambda duel: duel.name_rival,
        Its_lead=lambda duel: ratio(1 / duel.speedup, max(duel.disturbed, duel.disturbed_rival)),
    )
    note = f"Every peer setting, a cross-fade too, meets {focus} on the pairs that both ran."
    cells = cells.merge(winners, "left").dropna(axis=1, how="all")
    return Table("dominance", f"Peers that are faster or more accurate than {focus}", note, cells)


def matched_table(solves: pd.DataFrame, focus: Focus) -> Table:
    own = only(solves, focus.solver, *LIBRARY * (focus.solver in LIBRARY))
    cells = tabulate(
        matched(timed_duels(own, solves[solves["peer"]])).sort_values(["rank", "entry"]),
        f"Solver | Case | Peer | As accurate | {DUEL}",
        Solver=lambda duel: duel.label,
        As_accurate=lambda duel: "yes" if duel.relative_error <= 1 else "no",
    )
    note = (
        "Against the fastest setting of any peer that is at least as accurate on the same pairs. "
        f"Where there is none, the fastest within {AS_ACCURATE:g} times the least error. {SPEEDUP}"
    )
    return Table("matched", "Speed-up at matched accuracy", note, cells, "Solver")


def runtime_table(solves: pd.DataFrame) -> Table:
    entries = summarise(solves, "host", slowest=("seconds", "max"), routes=ROUTES)
    cells = tabulate(
        entries[entries["scored"] > 0],
        f"Case | Solver{' | Host' * (solves['timed_on'].nunique() > 1)} | Pairs | Failed | Error | "
        "Time | Slowest pair | First call | Set-up | Peak memory | Routes",
        Slowest_pair=lambda row: duration(row.slowest),
        First_call=lambda row: duration(row.first_call_s),
        Routes=lambda row: listing([f"{route} {n}" for route, n in row.routes] or ["-"]),
    )
    note = (
        "Five frames of one pair, NumPy in to NumPy out, after a warm-up on another pair. The "
        "first call includes any compilation that is not cached. Solvers of one library share a "
        "process, so its memory counts for each, and a later one may start warm. Routes "
        "count the pairs that a GeONet method solved in each way."
    )
    return Table("runtime", "Runtime", note, cells, "Case", ["Error", "Time"], "Case")


def other_times_table(solves: pd.DataFrame) -> Table:
    other = solves["setting"].str.contains("other_times=True")
    found = timed_duels(solves[~other], solves[other])
    cells = tabulate(
        found[found["solver"] == found["solver_rival"]],
        "Case | Solver | Pairs | Time | At other times | Ratio",
        At_other_times=lambda duel: duration(duel.seconds_rival, duel.disturbed_rival),
        Ratio=gain,
    )
    note = (
        "A method that checks its answer can reuse the check's frames at the usual five times. "
        f"The other times are {listing(f'{t:g}' for t in OTHER_TIMES)}."
    )
    return Table("other-times", "Frames at other times", note, cells)


def fastest_table(solves: pd.DataFrame) -> Table:
    entries = summarise(level(solves))
    finest = lowest(entries, "error", "case")
    winners = {f"To {100 * limit:g} %": fastest_within(entries, limit) for limit in LIMITS}
    cells = tabulate(finest, "Case | Pairs")
    for header, found in (winners | {"Most accurate": finest}).items():
        named = {
            row.case: Cell(f"{row.name}: {cell}", {"": row.name, **cell.numbers}, wraps=True)
            for row, cell in zip(rows(found), map(own_result, rows(found)), strict=True)
        }
        cells[header] = cells["Case"].map(named).astype(object).fillna("none")
    note = "Over every solver and setting, on the pairs that all of them ran on one host."
    return Table("fastest", "The fastest solver to reach each error", note, cells)
