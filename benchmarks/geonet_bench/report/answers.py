"""The report's opening answers, each computed from the run."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from geonet_bench.report.compare import Duel, duel, fastest_within, level
from geonet_bench.report.document import (
    Findings,
    digits,
    duration,
    listing,
    percent,
    plural,
    ratio,
    span,
)
from geonet_bench.report.entries import Entry, Studies, by_case, find, group, headlines, mean
from geonet_bench.report.networks import (
    Models,
    against_classical,
    paybacks,
    queries_to_pay_back,
    training_seconds,
)
from geonet_bench.report.poster import published_findings
from geonet_bench.report.roster import (
    AUTO,
    CLASSICAL,
    OPERATOR,
    PAPER,
    PUBLISHED,
)
from geonet_bench.report.speed import challenges, judge_targets
from geonet_bench.results import Study

GOOD = 0.01
# Times within this factor of each other are called level.
LEVEL = 1.1
NAMED = 4


def answers(studies: Studies, models: Models) -> list[Findings]:
    entries = studies[Study.ACCURACY]
    if not any(entry.scored for entry in entries):
        tried = sum(len(entry.attempted) for entry in entries)
        return [Findings([f"No solver can be ranked: 0 of {plural(tried, 'solve')} gave frames."])]
    choice = [*_recommendation(entries), *_default(entries), *_peers(entries), *_targets(studies)]
    operator = [
        *_network(entries),
        *_batches(studies),
        *_payback(entries, models),
        *published_findings(entries, [PAPER], models),
    ]
    found = [
        Findings(choice, "Which solver, at what accuracy and cost?"),
        Findings(operator, "When does a neural operator pay?"),
    ]
    return [findings for findings in found if findings.sentences]


def _some(items: Iterable[object]) -> str:
    names = list(items)
    return listing(
        [*names[:NAMED], f"{len(names) - NAMED} more"] if len(names) > NAMED + 1 else names
    )


def _recommendation(entries: Sequence[Entry]) -> Iterable[str]:
    """Name the solver that is good on the most cases untuned; a check, then speed, breaks a tie."""
    fields = [field for found in by_case(headlines(entries)).values() if (field := level(found))]
    # The shared pairs may be few, so a solver must also hold on all the pairs that it ran.
    failing = {(e.case, e.solver) for e in headlines(entries) if e.failed or e.error > GOOD}
    good = group(
        (
            (entry, math.log(entry.seconds / min(rival.seconds for rival in field)))
            for field in fields
            for entry in field
            if entry.error <= GOOD and (entry.case, entry.solver) not in failing
        ),
        lambda item: item[0].solver,
    )
    limit, cases = f"{100 * GOOD:g} %", plural(len(fields), "case")
    if not good:
        yield f"At its headline setting, no solver is within {limit} without failures on any case."
        return
    unchecked = (OPERATOR, *PUBLISHED)
    best, *others = sorted(
        good, key=lambda s: (-len(good[s]), s in unchecked, mean(lag for _, lag in good[s]))
    )
    ties = [solver for solver in others if len(good[solver]) == len(good[best])]
    sentence = (
        f"Use {best}: untuned, it is within {limit} without failures "
        f"on {len(good[best])} of {cases}"
    )
    if ties:
        yield f"{sentence}. As many are reached, more slowly or with no check, by {listing(ties)}."
    else:
        yield sentence + (
            f"; the next is {others[0]}, on {len(good[others[0]])}." if others else "."
        )
    winners = Counter(
        winner.solver
        for found in by_case(entries).values()
        if (winner := fastest_within(level(found), GOOD))
    )
    if winners:
        shares = (f"{solver} on {plural(n, 'case')}" for solver, n in winners.most_common())
        yield f"With every setting allowed, the fastest to reach {limit} is {listing(shares)}."


def _default(entries: Sequence[Entry]) -> Iterable[str]:
    own = [entry for entry in headlines(entries) if entry.solver == AUTO and entry.attempted]
    solves = plural(sum(len(entry.attempted) for entry in own), "solve")
    failures = f"{sum(entry.failed for entry in own)} of its {solves} failed"
    if scored := sorted((entry for entry in own if entry.scored), key=lambda entry: entry.error):
        ends = (
            f"{percent(entry.error)} on {entry.case}"
            + (f" (in {duration(entry.seconds)})" if entry.seconds > 0 else "")
            for entry in (scored[0], scored[-1])
        )
        yield f"The default, {AUTO}, errs by {span(*ends)}; {failures}."
    elif own:
        yield f"The default, {AUTO}, gave no frames: {failures}."


def _peers(entries: Sequence[Entry]) -> Iterable[str]:
    found = challenges(entries)
    if not found:
        return
    lost = [
        f"{case} ({min(winners, key=lambda d: d.speedup).rival})"
        for case, rest in found.items()
        if (winners := [d for d in rest if d.rival_wins_both])
    ]
    finer = [
        case for case, rest in found.items() if any(d.rival.error < d.ours.error for d in rest)
    ]
    cases = plural(len(found), "case")
    better = f"both faster and more accurate than {AUTO}"
    if lost:
        yield f"A peer is {better} on {len(lost)} of {cases}: {_some(lost)}."
    else:
        yield f"No setting of any peer is {better} ({cases} compared)."
    if len(finer) > len(lost):
        yield f"Time aside, a peer is more accurate than {AUTO} on {_some(finer)}."


def _targets(studies: Studies) -> Iterable[str]:
    judged = [
        (t, d, verdict) for t, d, verdict in judge_targets(studies) if verdict != "not measured"
    ]
    missed = [
        f"{target.solver} on {target} ({verdict.removeprefix('missed: ')}"
        + (f"; {ratio(found.speedup)} for a target of {target.speedup:g}x)" if found else ")")
        for target, found, verdict in judged
        if verdict != "met"
    ]
    if judged:
        yield (
            f"Speed targets met: {len(judged) - len(missed)} of the {len(judged)} measured."
            + (f" Missed: {listing(missed)}." if missed else "")
        )


def _race(found: Iterable[Duel]) -> str:
    """Say where our side is faster, level and slower."""
    timed = sorted((d for d in found if len(d.times)), key=lambda d: -d.speedup)
    faster = [f"{d.ours.case} ({ratio(d.speedup)})" for d in timed if d.speedup > LEVEL]
    slower = [f"{d.ours.case} ({ratio(d.speedup)})" for d in timed[::-1] if d.speedup < 1 / LEVEL]
    even = len(timed) - len(faster) - len(slower)
    parts = [
        f"faster on {_some(faster)}" if faster else "faster on no case",
        *([f"within {LEVEL - 1:.0%} on {plural(even, 'case')}".replace("%", " %")] if even else []),
        *([f"slower on {_some(slower)}"] if slower else []),
    ]
    return "; ".join(parts) if timed else ""


def _network(entries: Sequence[Entry]) -> Iterable[str]:
    if race := _race(against_classical(entries, AUTO).values()):
        yield f"Against the same steps with no network ({CLASSICAL}), {AUTO} is {race}."
    alone = against_classical(entries, OPERATOR).values()
    if race := _race(alone):
        good = [d for d in alone if d.ours.error <= GOOD]
        worst = max((d.ours for d in alone), key=lambda entry: entry.error)
        yield f"Against {CLASSICAL}, the network alone ({OPERATOR}) is {race}."
        yield (
            f"The network alone is within {100 * GOOD:g} % on {len(good)} of "
            f"{plural(len(alone), 'case')}; its largest error is {percent(worst.error)}, "
            f"on {worst.case}."
        )


def _batches(studies: Studies) -> Iterable[str]:
    single = by_case(studies[Study.ACCURACY])
    for case, found in by_case(studies[Study.BATCH]).items():
        costs = []
        for entry in found:
            if entry.seconds > 0:
                alone = duel(entry, find(single.get(case, []), entry.solver))
                gain = (
                    f" ({ratio(alone.speedup)} its speed on one)"
                    if alone and len(alone.times)
                    else ""
                )
                costs.append(f"{duration(entry.seconds)} with {entry}{gain}")
        if costs:
            yield f"In a batch, a pair of {case} costs {listing(costs)}."


def _payback(entries: Sequence[Entry], models: Models) -> Iterable[str]:
    found = [item for item in paybacks(entries, models) if item[0].solver == OPERATOR]
    rivals = {
        "the best peer": [(entry, peer) for entry, _, peer in found if peer],
        f"the best solver that needs no training, {CLASSICAL} included": [i[:2] for i in found],
    }
    for name, matches in rivals.items():
        counts = [queries_to_pay_back(training_seconds(models, e.model), d) for e, d in matches]
        if paid := sorted(filter(math.isfinite, counts)):
            yield (
                f"Against {name}, training {OPERATOR} pays back on {len(paid)} of "
                f"{plural(len(counts), 'case')}, after "
                f"{span(digits(paid[0], 2), digits(paid[-1], 2))} queries."
            )
        elif counts:
            yield f"Against {name}, training {OPERATOR} pays back on no case."
