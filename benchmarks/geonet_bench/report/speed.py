"""Tables of runtime and speed-up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from geonet_bench.report.cells import both_sides, error_and_time, tally
from geonet_bench.report.compare import Duel, duel, duels, fastest_within, level, matched
from geonet_bench.report.document import Cell, Row, Table, count, duration, number, percent, ratio
from geonet_bench.report.entries import Case, Entry, Studies, by_case, find, median
from geonet_bench.report.roster import AUTO, OTT, OURS, is_peer
from geonet_bench.results import Study

LIMITS = (0.05, 0.01, 0.002)
PEER_EPSILON = 1e-3
SPEEDUP = (
    "A speed-up is the median over pairs of the ratio of times, with a 95 % bootstrap interval."
)


@dataclass(frozen=True)
class Target:
    """How many times faster than OTT's barycenter a method should be, and at no larger error."""

    case: Case
    solver: str
    speedup: float
    study: Study = Study.ACCURACY

    def __str__(self) -> str:
        return f"{self.case}{', in a batch' if self.study == Study.BATCH else ''}"


def _case(family: str, shape: str = "32x32") -> Case:
    return Case(family, shape, shape)


TARGETS = (
    Target(_case("cifar"), AUTO, 100),
    Target(_case("cifar"), AUTO, 200, Study.BATCH),
    Target(_case("gmm2d"), AUTO, 60),
    Target(_case("gmm2d-sparse"), AUTO, 50),
    Target(_case("photos", "128x128"), AUTO, 400),
    Target(_case("warp", "32x32x32"), AUTO, 80),
    Target(_case("torn", "64x64"), AUTO, 20),
)


def peers(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if is_peer(entry.solver)]


def runtime_table(entries: Sequence[Entry]) -> Table:
    several = len({host for entry in entries for host in entry.column("host")}) > 1
    rows: list[Row] = [
        {
            "Case": str(entry.case),
            "Solver": str(entry),
            **({"Host": host} if several else {}),
            **tally(part),
            "Error": percent(part.error),
            "Median": duration(part.seconds),
            "Slowest pair": duration(max(part.column("median_s"))),
            "First call": duration(median(part.column("first_call_s"))),
            "Set-up": duration(median(part.column("setup_s"))),
            "Peak memory": number(max(part.column("peak_mb")), unit=" MB"),
        }
        for entry in entries
        for host, part in entry.split("host").items()
        if part.scored
    ]
    note = (
        "Five frames of one pair, NumPy in to NumPy out, after a warm-up on another pair. The "
        "first call includes compilation, and the memory includes the solver's libraries."
    )
    return Table("runtime", "Runtime", note, rows, fold="Case")


def fastest_table(entries: Sequence[Entry]) -> Table:
    def named(entry: Entry | None) -> Cell | str:
        if entry is None:
            return "none"
        cell = error_and_time(entry)
        return Cell(f"{entry}: {cell}", {"": str(entry), **cell.numbers}, wraps=True)

    rows: list[Row] = [
        {
            "Case": str(case),
            "Pairs": count(len(field[0].solves)),
            **{f"To {100 * x:g} %": named(fastest_within(field, x)) for x in LIMITS},
            "Most accurate": named(min(field, key=lambda entry: entry.error)),
        }
        for case, found in by_case(entries).items()
        if (field := level(found))
    ]
    note = "Over every solver and setting, on the pairs that all of them ran on one host."
    return Table("fastest", "The fastest solver to reach each error", note, rows)


def matched_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        {
            "Solver": solver,
            "Case": str(case),
            "Peer": str(best.rival),
            "As accurate": "yes" if best.rival_is_as_accurate else "no",
            **both_sides(best, "Peer's result"),
        }
        for solver in OURS
        for case, found in by_case(entries).items()
        if (best := matched(find(found, solver), peers(found)))
    ]
    note = (
        "Against the fastest setting of any peer that is at least as accurate on the same pairs. "
        f"Where there is none, against the most accurate. {SPEEDUP}"
    )
    return Table("matched", "Speed-up at matched accuracy", note, rows, fold="Solver")


def judge_targets(studies: Studies) -> list[tuple[Target, Duel | None, str]]:
    """Return each target with its measurement and "met", "missed: why" or "not measured"."""
    results = []
    for target in TARGETS:
        ours = find(by_case(studies[target.study]).get(target.case, []), target.solver)
        rivals = by_case(studies[Study.ACCURACY]).get(target.case, [])
        peer = find((e for e in rivals if PEER_EPSILON in e.column("epsilon")), OTT)
        found = duel(ours, peer)
        faults = ["failures"] if ours and ours.failed else []
        if found and found.rival.error < found.ours.error:
            faults.append("less accurate")
        if found and found.speedup < target.speedup:
            faults.append("too slow")
        measured = found and math.isfinite(found.speedup)
        verdict = (
            f"missed: {', '.join(faults)}" if faults else "met" if measured else "not measured"
        )
        results.append((target, found, verdict))
    return results


def target_table(studies: Studies) -> Table:
    results = judge_targets(studies)
    rows: list[Row] = [
        {
            "Case": str(target),
            "Solver": target.solver,
            "Verdict": verdict,
            "Target": count(target.speedup),
            **(both_sides(found, "Peer") if found else {}),
        }
        for target, found, verdict in results
        if any(found for _, found, _ in results)
    ]
    note = (
        f"The peer is {OTT} at epsilon {PEER_EPSILON:g}, in this run and on the same pairs, one "
        f"pair a call. A target is met only at no larger error and with no failure. {SPEEDUP}"
    )
    return Table("targets", "Speed-up against the project's targets", note, rows)


def challenges(entries: Sequence[Entry]) -> dict[Case, list[Duel]]:
    """Return, for each case, the default's duels with every peer setting timed on its host."""
    found = {
        case: [d for d in duels(find(rest, AUTO), peers(rest)) if len(d.times)]
        for case, rest in by_case(entries).items()
    }
    return {case: timed for case, timed in found.items() if timed}


def dominance_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = []
    for case, found in challenges(entries).items():
        winners = [d for d in found if d.rival_wins_both]
        row: Row = {
            "Case": str(case),
            "Peer settings": count(len(found)),
            "Faster": count(sum(d.speedup < 1 for d in found)),
            "More accurate": count(sum(d.rival.error < d.ours.error for d in found)),
            "Both": count(len(winners)),
        }
        if worst := min(winners, key=lambda d: d.speedup, default=None):
            row["Fastest of those"] = str(worst.rival)
            row["Its result"] = error_and_time(worst.rival)
            row[AUTO] = error_and_time(worst.ours)
            row["Its lead"] = ratio(1 / worst.speedup)
        rows.append(row)
    note = f"Each setting of each peer is compared with {AUTO} on the pairs that both ran."
    return Table("dominance", f"Peers that are faster or more accurate than {AUTO}", note, rows)
