"""Resolution transfer, scaling, the references' own errors, and the conditions of the run."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geonet_bench.report.cells import count, digits, duration, listing, percent, plural
from geonet_bench.report.columns import tabulate
from geonet_bench.report.compare import duels, on_common_pairs, on_main_host
from geonet_bench.report.document import Blocks, Findings, Table
from geonet_bench.report.plots.curves import cost_against
from geonet_bench.report.plots.maps import transfer_maps
from geonet_bench.report.roster import CLASSICAL
from geonet_bench.report.solves import STATUS, Results, groups, rows, summarise
from geonet_bench.results import Study

SCALINGS = (
    (Study.GRID, "grid size", "side", "cells a side"),
    (Study.DIMENSION, "dimension", "ndim", "dimension"),
    (Study.EPSILON, "epsilon", "epsilon", "epsilon"),
)
ESTIMATES = (
    "A truth's error is L1 at the worst time, mean over pairs; a closed form has none. It is "
    "estimated from the gap to the same solve at half the size: a third of it for geonet on a fine "
    "grid, and 0.4 of it for the exact linear program, whose lattice leaves noise in the frames."
)


def transfer(results: Results) -> Blocks:
    solves = results.study(Study.TRANSFER)
    smooth, finer = solves["setting"] == "enlarge=True", solves["output_cells"] > solves["cells"]
    solves = solves.assign(name=solves["name"].mask(smooth, solves["label"] + ", enlarged"))
    found, sentences = duels(solves[~smooth], solves[smooth & finer]), []
    for family in groups(found, "family"):
        multiples = (1 / family["relative_error"]).groupby(family["name"], sort=False).median()
        sentences.append(
            f"On {family['family'].iloc[0]}, frames drawn on a finer grid have these multiples of "
            f"the error of {family['label_rival'].iloc[0]}'s coarse frames, enlarged (median over "
            "sizes; below 1 is better): "
            f"{listing(f'{name} {digits(value, 2)}' for name, value in multiples.items())}."
        )
    yield Findings(sentences)
    yield from transfer_maps(summarise(solves).dropna(subset="error"))
    # Each enlarging case also gets the solve at its output's size, on its own pairs.
    places = solves.loc[finer, ["case", "family", "output_shape", "pair"]].drop_duplicates()
    full = solves[(solves["solver"] == CLASSICAL) & ~smooth & ~finer].drop(columns="case")
    full = full.assign(name=full["label"] + ", given the full size").merge(places)
    entries = pd.concat([summarise(part, "case", status=STATUS) for part in (solves, full)])
    cells = pd.concat(groups(entries, "case") or [entries])
    cells = tabulate(cells, "Case | Solver | Pairs | Failed | Result")
    note = "Error / time. Solvers see the input grid only, but for the row given the full size."
    yield Table(
        "transfer", "Input size against output size", note, cells, "Case", ["Result"], "Case"
    )


def scaling(results: Results) -> Blocks:
    yield Findings(list(grid_findings(results.study(Study.GRID))))
    for study, title, column, axis in SCALINGS:
        solves = results.study(study)
        yield cost_against(on_main_host(solves), study, column, axis)
        cells = tabulate(
            summarise(solves, status=STATUS),
            "Solver | Case | Setting | Pairs | Failed | Error | Time | Peak memory | Status",
            Solver=lambda row: row.label,
        )
        note = "Status is the most frequent one. A row timed on several hosts shows no time."
        yield Table(
            study, f"Cost against {title}", note, cells, "Solver", ["Error", "Time"], "Case"
        )


def grid_findings(solves: pd.DataFrame) -> Iterator[str]:
    """Say how far each solver gets, and how its time grows over its three largest grids."""
    for series in groups(on_main_host(solves), "family", "ndim", "name"):
        top = series.tail(3)
        first, last, growth = rows(top)[0], rows(top)[-1], ""
        if top["cells"].nunique() > 1 and all(top["seconds"] > 0):
            power = np.polyfit(np.log(top["cells"]), np.log(top["seconds"]), 1)[0]
            growth = f"; from {first.grids} its time grows as cells^{power:.2f}"
        yield (
            f"On {last.family}, the largest grid that {last.name} finished within the limits is "
            f"{last.grids}, in {duration(last.seconds, last.disturbed)} at {percent(last.error)}"
            f"{', unconverged' if last.failed else ''}{growth}."
        )


def references(results: Results) -> Blocks:
    solves = results.study(Study.ACCURACY, Study.BARYCENTER, Study.DISTANCES)
    entries = summarise(solves[solves["scored"]]).sort_values("pairs", kind="stable")
    cells = tabulate(
        entries.drop_duplicates("case", keep="last").sort_index(),
        "Case | Pairs | Truth (its error)",
    )
    yield Table("truths", "What each case is scored against", ESTIMATES, cells)
    entries = summarise(on_common_pairs(results.study(Study.CONVERGENCE), ["family", "solver"]))
    entries["refine"] = entries["setting"].str.extract(r"refine=(\d+)")[0].astype(float).fillna(1)
    series = [
        found.sort_values(["cells", "refine", "epsilon"], ascending=[True, True, False])
        for found in groups(entries, "family", "solver")
    ]
    yield Findings([_trend(found) for found in series if found["error"].count() > 1])
    cells = tabulate(
        pd.concat(series or [entries]),
        "Family | Solver | Grid | Setting | Pairs | Failed | Gap to the reference | Its own error",
        Solver=lambda row: row.label,
        Gap_to_the_reference=lambda row: percent(row.error),
        Its_own_error=lambda row: percent(row.reference_error),
    )
    note = f"These solvers share no transport code with geonet. {ESTIMATES}"
    yield Table("convergence", "Other solvers against the references", note, cells)
    grids = results.run.references.groupby(["family", "output_shape", "solved_shape"], sort=False)
    errors = grids.agg(
        Estimated_error=("estimated_error", "mean"),
        Largest_estimate=("estimated_error", "max"),
        True_error=("true_error", "mean"),
    )
    cells = errors.map(percent).rename(columns=lambda name: name.replace("_", " "))
    cells.insert(0, "Pairs", grids["pair"].size().map(count))
    note = (
        "L1 at the worst time, mean over pairs. The true error is known where the reference solver "
        "was also run on a family with a closed form."
    )
    cells = cells.reset_index(names=["Family", "Output", "Solved on"])
    yield Table("references", "Error of the numerical references", note, cells)


def _trend(refinements: pd.DataFrame) -> str:
    entry, errors = rows(refinements)[0], refinements["error"].dropna().to_numpy()
    falls = errors[-1] < errors[0]
    return (
        f"On {entry.family}, the gap between {entry.label} and the reference "
        f"{'falls' if falls else 'does not fall: it goes'} from {percent(errors[0])} to "
        f"{percent(errors[-1])} over {plural(len(errors) - 1, 'refinement')}"
        + (", though not at each." if falls and any(np.diff(errors) >= 0) else ".")
    )


def conditions(results: Results) -> Blocks:
    info = results.run.info
    facts = {
        "Started": info.started,
        "Duration": duration(info.seconds),
        "Commit": info.commit or "unknown",
        "Hardware": ", ".join(f"{name}: {value}" for name, value in info.hardware.items()),
        "Threads for each solver": info.threads,
        "Limits": f"{info.timeout_s:g} s and {info.memory_gb:g} GB, unless a case sets its own",
        "Seed": info.seed,
        "Versions": ", ".join(f"{name} {version}" for name, version in info.versions.items()),
    }
    cells = pd.DataFrame({"Item": list(facts), "Value": list(map(str, facts.values()))})
    yield Table("run", "Conditions", "run.json also holds the checkpoints' hashes.", cells)
