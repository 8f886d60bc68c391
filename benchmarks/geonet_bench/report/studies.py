"""Tables and findings of resolution transfer, scaling and convergence."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from geonet_bench.report.cells import error_and_time, tally
from geonet_bench.report.compare import duel, on_main_host
from geonet_bench.report.document import (
    Row,
    Table,
    count,
    digits,
    duration,
    listing,
    number,
    percent,
    plural,
)
from geonet_bench.report.entries import Case, Entry, by_case, group, mean, median
from geonet_bench.report.roster import CLASSICAL

ENLARGED = "enlarge=True"


def transfer_table(entries: Sequence[Entry]) -> Table:
    cases = by_case(entries)
    rows: list[Row] = []
    for case, found in cases.items():
        pairs = {solve.row.pair for entry in found for solve in entry.solves}
        full = cases.get(Case(case.family, case.output_shape, case.output_shape), [])
        own = [e.on(pairs) for e in full if e.solver == CLASSICAL and e.setting != ENLARGED]
        named = [(transfer_name(entry), entry) for entry in found]
        named += [(f"{CLASSICAL}, given the full size", e) for e in own if case.enlarges]
        rows += [
            {"Case": str(case), "Solver": name, **tally(entry), "Result": error_and_time(entry)}
            for name, entry in named
            if entry.attempted
        ]
    note = (
        "Error / time. Every solver sees the input grid only, but for the row given the full size."
    )
    return Table("transfer", "Input size against output size", note, rows, fold="Case")


def transfer_name(entry: Entry) -> str:
    return f"{entry.solver}, enlarged smoothly" if entry.setting == ENLARGED else str(entry)


def transfer_findings(entries: Sequence[Entry]) -> list[str]:
    """Say, for each family and solver, how often it beats the coarse solve enlarged smoothly."""
    enlarged = {e.case: e for e in entries if e.setting == ENLARGED and e.case.enlarges}
    found = [d for e in entries if e.setting != ENLARGED and (d := duel(e, enlarged.get(e.case)))]
    sentences = []
    for family, rest in group(found, lambda d: d.ours.case.family).items():
        ratios = (
            f"{name} {digits(median(d.ours.error / max(d.rival.error, 1e-12) for d in own), 2)}"
            for name, own in group(rest, lambda d: str(d.ours)).items()
        )
        sentences.append(
            f"On {family}, the error on a finer grid as a multiple of that of a coarse solve "
            f"enlarged smoothly (median over sizes; below 1 is better) is: {listing(ratios)}."
        )
    return sentences


def cost_table(name: str, title: str, entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        {
            "Solver": entry.solver,
            "Case": str(entry.case),
            "Setting": entry.setting,
            **tally(entry),
            "Error": percent(entry.error),
            "Time": duration(entry.seconds),
            "Peak memory": number(max(entry.column("peak_mb"), default=math.nan), unit=" MB"),
            "Status": entry.status,
        }
        for entry in entries
        if entry.attempted
    ]
    note = "Status is the most frequent one. A row timed on several hosts shows no time."
    return Table(name, title, note, rows, fold="Solver")


def grid_findings(entries: Sequence[Entry]) -> list[str]:
    """Say how far each solver gets, and how its time grows over its three largest grids."""
    sentences = []
    series = group(on_main_host(entries), lambda e: (e.case.family, len(e.case.shape), str(e)))
    for (family, _, name), found in series.items():
        last = found[-3:]
        sentence = (
            f"On {family}, {name} reaches {last[-1].case.grids} in {duration(last[-1].seconds)} "
            f"at {percent(last[-1].error)}{', unconverged' if last[-1].failed else ''}"
        )
        cells = [math.prod(entry.case.shape) for entry in last]
        if len(set(cells)) > 1 and all(entry.seconds > 0 for entry in last):
            power = np.polyfit(np.log(cells), np.log([entry.seconds for entry in last]), 1)[0]
            sentence += f"; from {last[0].case.grids} its time grows as cells^{power:.2f}"
        sentences.append(sentence + ".")
    return sentences


def refinements(entries: Sequence[Entry]) -> dict[tuple[str, str], list[Entry]]:
    """Return each family's and solver's entries from coarse to fine, on the pairs they share."""

    def fineness(entry: Entry) -> tuple[tuple[int, ...], float]:
        epsilon = median(entry.column("epsilon"))
        return entry.case.shape, -epsilon if epsilon > 0 else 0

    tried = [entry for entry in entries if entry.attempted]
    series = {}
    for key, found in group(tried, lambda entry: (entry.case.family, entry.solver)).items():
        shared = set.intersection(*({solve.row.pair for solve in e.solves} for e in found))
        series[key] = sorted((e.on(shared) if shared else e for e in found), key=fineness)
    return series


def convergence_table(entries: Sequence[Entry]) -> Table:
    rows: list[Row] = [
        {
            "Family": family,
            "Solver": solver,
            "Grid": entry.case.grids,
            "Setting": entry.setting,
            **tally(entry),
            "Gap to the reference": percent(entry.error),
            "Reference's own error": percent(mean(entry.column("reference_error"))),
        }
        for (family, solver), found in refinements(entries).items()
        for entry in found
    ]
    note = (
        "These solvers share no transport code with the reference. The reference's own error is "
        "estimated from a solve of half the size, and is 0 for a closed form."
    )
    return Table("convergence", "Other solvers against the references", note, rows)


def convergence_findings(entries: Sequence[Entry]) -> list[str]:
    sentences = []
    for (family, solver), found in refinements(entries).items():
        scored = [entry for entry in found if entry.scored]
        if len(scored) > 1:
            errors = [entry.error for entry in scored]
            steady = bool((np.diff(errors) < 0).all())
            trend = "falls" if errors[-1] < errors[0] else "does not fall: it goes"
            sentences.append(
                f"On {family}, the gap between {solver} and the reference {trend} from "
                f"{percent(errors[0])} to {percent(errors[-1])} over "
                f"{plural(len(scored) - 1, 'refinement')}"
                + ("." if steady or errors[-1] >= errors[0] else ", though not at each.")
            )
    return sentences


def reference_table(references: pd.DataFrame) -> Table:
    rows: list[Row] = [
        {
            "Family": str(family),
            "Output": str(output),
            "Solved on": str(solved),
            "Pairs": count(len(found)),
            "Estimated error": percent(mean(found["estimated_error"])),
            "Largest estimate": percent(found["estimated_error"].max()),
            "True error": percent(mean(found["true_error"])),
        }
        for (family, output, solved), found in references.groupby(
            ["family", "output_shape", "solved_shape"], sort=False
        )
    ]
    note = (
        "L1 at the worst time, mean over pairs. The true error is known where the reference solver "
        "was also run on a family with a closed form."
    )
    return Table("references", "Error of the numerical references", note, rows)
