"""The report's opening answers, each computed from the run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geonet_bench.report.cells import digits, duration, listing, percent, plural, span
from geonet_bench.report.columns import gain
from geonet_bench.report.compare import fastest_within, level, lowest, timed_duels
from geonet_bench.report.document import Blocks, Findings
from geonet_bench.report.plots.curves import error_against_time
from geonet_bench.report.roster import AUTO, CLASSICAL, OPERATOR, PAPER, PUBLISHED
from geonet_bench.report.sections import speed
from geonet_bench.report.sections.ablations import lent_findings
from geonet_bench.report.sections.headline import headline_table
from geonet_bench.report.sections.networks import paybacks
from geonet_bench.report.sections.poster import published_findings
from geonet_bench.report.solves import Focus, Results, groups, headlines, only, rows, summarise
from geonet_bench.results import Study

GOOD, WITHIN = 0.01, "within 1 %"
LEVEL = 1.1  # figures within this factor of each other are called level
NAMED = 5


def section(results: Results) -> Blocks:
    yield from answers(results)
    yield headline_table(results)
    yield speed.fastest_table(results.study(Study.ACCURACY))
    yield error_against_time(results.study(Study.ACCURACY))


def answers(results: Results) -> list[Findings]:
    solves, focus = results.study(Study.ACCURACY), results.focus
    choice = [f"No solver can be ranked: 0 of {plural(len(solves), 'solve')} gave frames."]
    if solves["scored"].any():
        choice = [*_recommendation(solves), *_focus(solves, focus), *_peers(solves, focus)]
        choice += lent_findings(results.study(Study.NETWORKS), losses_only=True)
    operator = [*_network(solves, focus), *_batches(results), *_payback(solves, focus)]
    found = [
        Findings(choice, "Which solver, at what accuracy and cost?"),
        Findings(
            [*operator, *published_findings(solves, PAPER)], "When does a neural operator pay?"
        ),
        Findings(list(_caveats(results)), "Limits of this run"),
    ]
    return [findings for findings in found if findings.sentences]


def _recommendation(solves: pd.DataFrame) -> Iterator[str]:
    """Name the solver that is good on the most cases; a check, then speed, breaks a tie."""
    field = summarise(level(headlines(solves)))
    field["lag"] = np.log(field["seconds"] / field.groupby("case")["seconds"].transform("min"))
    field["unchecked"] = field["solver"].isin([OPERATOR, *PUBLISHED])
    # The common pairs may be few, so a solver must also hold on all the pairs that it ran.
    sound = summarise(solves).query(f"failed == 0 and error <= {GOOD}")["entry"]
    good = field[field["entry"].isin(sound) & (field["error"] <= GOOD)].groupby("label")
    ranks = good.agg(cases=("case", "size"), unchecked=("unchecked", "any"), lag=("lag", "mean"))
    if ranks.empty:
        yield f"At its headline setting, no solver is {WITHIN} without failures on any case."
        return
    ranks = ranks.sort_values(["cases", "unchecked", "lag"], ascending=[False, True, True])
    best, *others = rows(ranks.reset_index())
    rest = f"; the next is {others[0].label}, on {others[0].cases}" if others else ""
    if ties := [other.label for other in others if other.cases == best.cases]:
        rest = f". As many are reached, more slowly or with no check, by {listing(ties)}"
    yield (
        f"Use {best.label}: at its headline setting, it is {WITHIN} without failures "
        f"on {best.cases} of {plural(field['case'].nunique(), 'case')}{rest}."
    )
    if len(wins := fastest_within(summarise(level(solves)), GOOD)["label"].value_counts()):
        shares = listing(f"{solver} on {plural(n, 'case')}" for solver, n in wins.items())
        yield f"With every setting allowed, the fastest to come {WITHIN} is {shares}."


def _focus(solves: pd.DataFrame, focus: Focus) -> Iterator[str]:
    own = only(solves, focus.solver)
    failures = f"{own['failed'].sum()} of its {plural(len(own), 'solve')} failed"
    ends = [
        f"{percent(row.error)} on {row.case}"
        + f" (in {duration(row.seconds, row.disturbed)})" * (row.seconds > 0)
        for row in rows(summarise(own[own["scored"]]).sort_values("error"))
    ]
    if len(own):
        outcome = f"errs by {span(ends[0], ends[-1])}" if ends else "gave no frames"
        yield f"{focus} {outcome}; {failures}."
    if len(routes := own.loc[own["route"] != "", "route"].value_counts()):
        yield f"Its solves by route: {listing(f'{route} {n:,}' for route, n in routes.items())}."


def _peers(solves: pd.DataFrame, focus: Focus) -> Iterator[str]:
    if (found := speed.challenges(solves, focus)).empty:
        return
    cases = plural(found["case"].nunique(), "case")
    better = f"both faster and more accurate than {focus}"
    if lost := rows(lowest(found[found["both"]], "speedup", "case")):
        where = listing(f"{duel.case} ({duel.name_rival})" for duel in lost)
        yield f"A peer is {better} on {len(lost)} of {cases}: {where}."
    else:
        yield f"No setting of any peer is {better} ({cases} compared)."
    if len(finer := found.loc[found["finer"], "case"].unique()) > len(lost):
        yield f"Time aside, a peer is more accurate than {focus} on {listing(finer)}."
    close = speed.within_twice(found)
    yield f"A peer comes within twice the error of {focus} on {len(close)} of {cases}" + (
        f". Against the fastest that does, {focus} is {_race(close)}." if len(close) else "."
    )


def _range(cases: list[str]) -> str:
    return f"{len(cases)} cases, from {cases[0]} to {cases[-1]}" if cases[2:] else listing(cases)


def _race(found: pd.DataFrame) -> str:
    """Say where the first side of these duels is faster, level and slower."""
    ranked = rows(found.sort_values("speedup"))
    faster = [f"{d.case} ({gain(d)})" for d in ranked if d.speedup > LEVEL]
    slower = [f"{d.case} ({gain(d)})" for d in ranked if d.speedup < 1 / LEVEL]
    even = len(ranked) - len(faster) - len(slower)
    return (
        f"faster on {_range(faster or ['no case'])}"
        + (f"; within {100 * (LEVEL - 1):.0f} % on {plural(even, 'case')}" if even else "")
        + (f"; slower on {_range(slower)}" if slower else "")
    )


def _trade(found: pd.DataFrame) -> str:
    """Say how the first side of these duels fares in time and in error."""
    finer, rougher = found["relative_error"] > LEVEL, found["relative_error"] < 1 / LEVEL
    return (
        f"{_race(found)}. Its error is lower on {plural(sum(finer), 'case')}, higher on "
        f"{sum(rougher)} and within {100 * (LEVEL - 1):.0f} % on {sum(~finer & ~rougher)}"
    )


def _network(solves: pd.DataFrame, focus: Focus) -> Iterator[str]:
    auto, operator, classical = map(focus.label_of, (AUTO, OPERATOR, CLASSICAL))
    if len(found := timed_duels(only(solves, AUTO), only(solves, CLASSICAL))):
        yield f"Against the library with no network ({classical}), {auto} is {_trade(found)}."
    if len(found := timed_duels(only(solves, OPERATOR), only(solves, CLASSICAL))):
        [worst] = rows(found.nlargest(1, "error"))
        yield f"Against {classical}, the network alone ({operator}) is {_trade(found)}."
        yield (
            f"The network alone is {WITHIN} on {sum(found['error'] <= GOOD)} of "
            f"{plural(len(found), 'case')}; its largest error is {percent(worst.error)}, "
            f"on {worst.case}."
        )


def _batches(results: Results) -> Iterator[str]:
    batches = results.study(Study.BATCH)
    alone = timed_duels(batches, headlines(results.study(Study.ACCURACY)))
    gains = {d.entry: gain(d) for d in rows(alone) if d.solver == d.solver_rival}
    for found in groups(summarise(batches).dropna(subset="seconds"), "case"):
        costs = listing(
            f"{duration(row.seconds, row.disturbed)} with {row.name}"
            + (f" at {gains[row.entry]} its speed on one pair" if row.entry in gains else "")
            for row in rows(found)
        )
        yield f"In a batch, a pair of {found['case'].iloc[0]} costs {costs}."


def _payback(solves: pd.DataFrame, focus: Focus) -> Iterator[str]:
    # The default method shares its network with the operator, which is the one that it is for.
    solver = OPERATOR if focus.solver == AUTO else focus.solver
    rivals = {"the best peer": True, "the best solver that needs no training": False}
    for name, peers_only in rivals.items():
        found = paybacks(solves, peers_only)
        queries = found.loc[found["solver"] == solver, "queries"]
        paid, where = queries[np.isfinite(queries)], "no case"
        if len(paid):
            needed = span(digits(paid.min(), 2), digits(paid.max(), 2))
            where = f"{len(paid)} of {plural(len(queries), 'case')}, after {needed} queries"
        if len(queries):
            yield f"Against {name}, training {focus.label_of(solver)} pays back on {where}."


def _caveats(results: Results) -> Iterator[str]:
    solves, info = results.solves.drop_duplicates(["entry", "pair"]), results.run.info
    yield from info.notes
    main = summarise(results.study(Study.ACCURACY))
    if own := main.loc[main["truth"].str.startswith("geonet"), "case"].nunique():
        yield (
            f"On {own} of {plural(main['case'].nunique(), 'case')} the truth is geonet's own solve "
            "on a finer grid, so an error that it makes on every grid would not be counted."
        )
    if gaps := [f"{row.name} on {row.case}" for row in rows(main) if row.scored < row.pairs]:
        yield f"Rankings omit a setting with no frames on a shared pair: {listing(gaps, NAMED)}."
    if not info.finished:
        yield "The run did not finish, so some solves are missing; --resume adds them."
    if (hosts := len(set(solves["host"]) - {""})) > 1:
        yield (
            f"Solves ran on {hosts} hosts. Times are compared within a host only, so some "
            "comparisons use fewer pairs or leave solvers out."
        )
    if disturbed := solves["disturbed"].sum():
        yield (
            f"Other load disturbed {disturbed:,} of {plural(solves['scored'].sum(), 'timing')}. A "
            "figure is marked (busy) if a third of its timings were; measure it on an idle machine."
        )
