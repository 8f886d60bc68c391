"""Comparing a run with a baseline, in ways that hold on another machine."""

from pathlib import Path

import numpy as np
import pandas as pd

from geonet_baselines.protocol import Status
from geonet_bench.results import DISTURBED, KEY, ErrorRow, SolveRow, read_info, read_table

# Another processor rounds differently, and so may stop an iteration a step sooner or later.
ERROR_FACTOR, ERROR_SLACK = 1.15, 1e-4
# How much slower, against the run's other solvers, a solver may get over all its cases and on one.
SLOWDOWN_OVERALL, SLOWDOWN_ON_A_CASE = 2.5, 5.0
SHORTEST_S = 4e-5  # a quicker solve is allowed this long: a few microseconds are mostly noise

_RANKS = {Status.OK: 0, Status.NOT_CONVERGED: 1, Status.UNSUPPORTED: 2}
_WORST = 3
_CASE = ["family", "input_shape", "output_shape"]


def find_regressions(folder: Path, baseline: Path) -> tuple[list[str], int]:
    """Return a line for each regression, and the number of the baseline's solves compared."""
    ours, theirs = read_info(folder), read_info(baseline)
    if ours.seed != theirs.seed:
        raise ValueError(
            f"{folder} has seed {ours.seed} and {baseline} has {theirs.seed}, so their pairs "
            f"differ. Run with --seed {theirs.seed}."
        )
    solves = _beside(SolveRow, KEY, folder, baseline)
    solves = solves[solves["status_baseline"] != Status.UNAVAILABLE]
    if solves.empty:
        raise ValueError(f"{baseline} holds no solves to compare with. Refresh the baseline.")
    worse = _rank(solves["status"]) > _rank(solves["status_baseline"])
    missing = solves["status"].isna()
    lines = [
        f"{_name(row)}: missing; the baseline has status {row['status_baseline']}"
        for _, row in solves[missing].iterrows()
    ] + [
        f"{_name(row)}: status {row['status']} ({row['message']}); "
        f"the baseline has {row['status_baseline']}"
        for _, row in solves[worse & ~missing].iterrows()
    ]
    errors = _beside(ErrorRow, [*KEY, "t"], folder, baseline)
    lines += _worse_errors(errors.merge(solves.loc[~worse & ~missing, KEY]))
    lines += _slowdowns(solves[(solves["status"] == "ok") & (solves["status_baseline"] == "ok")])
    return lines, len(solves)


def _beside(kind: type, key: list[str], folder: Path, baseline: Path) -> pd.DataFrame:
    theirs = read_table(baseline, kind)
    return theirs.merge(read_table(folder, kind), "left", key, suffixes=("_baseline", ""))


def _rank(statuses: pd.Series) -> pd.Series:
    return statuses.map(lambda status: _RANKS.get(status, _WORST))


def _name(row: pd.Series) -> str:
    return "{solver} [{setting}] on {family} pair {pair}, {input_shape} -> {output_shape}".format(
        **row[KEY]
    )


def _worse_errors(errors: pd.DataFrame) -> list[str]:
    within = errors["l1"] <= ERROR_FACTOR * errors["l1_baseline"] + ERROR_SLACK
    return [
        f"{_name(row)}, t = {row['t']:g}: "
        + ("missing" if np.isnan(row["l1"]) else f"L1 {row['l1']:.4%}")
        + f"; the baseline has L1 {row['l1_baseline']:.4%}"
        for _, row in errors[~within].iterrows()
    ]


def _slowdowns(solves: pd.DataFrame) -> list[str]:
    """Name the solvers whose time grew more than the other solvers' did on the same pairs."""
    solves = solves[~(solves[["waiting", "waiting_baseline"]] > DISTURBED).any(axis=1)]
    # Noise only ever adds time, so the quickest repeat is the steadiest figure.
    known = solves[["fastest_s", "fastest_s_baseline"]].notna().all(axis=1)
    now, before = (
        solves[f"fastest_s{side}"].where(known, solves[f"median_s{side}"])
        for side in ("", "_baseline")
    )
    together = solves.assign(growth=now / before).groupby([*_CASE, "pair", "host", "host_baseline"])
    expected = before * together["growth"].transform(_median_of_others)
    solves = solves.assign(now=now, expected=expected, factor=now / expected.clip(lower=SHORTEST_S))
    solves = solves.dropna(subset="factor").sort_values("factor")
    lines = []
    for place, limit in ([], SLOWDOWN_OVERALL), (_CASE, SLOWDOWN_ON_A_CASE):
        for (solver, setting, *case), rows in solves.groupby(["solver", "setting", *place]):
            # A case has few pairs, so every one of them must be slow; over all cases, most must.
            row = rows.iloc[0 if case else (len(rows) - 1) // 2]
            if row["factor"] > limit:
                where = "{} {} -> {}".format(*case) if case else "all its cases"
                lines.append(
                    f"{solver} [{setting}] on {where}: takes {1000 * row['now']:.3g} ms; the "
                    f"baseline, scaled to this machine, has {1000 * row['expected']:.3g} ms"
                )
    return lines


def _median_of_others(values: pd.Series) -> list[float]:
    return [values.drop(index).median() for index in values.index]
