"""The columns that tables are made of, each computed from a row of entries or duels."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from geonet_bench.report.cells import (
    MISSING,
    ROUNDING,
    Cell,
    count,
    digits,
    duration,
    number,
    percent,
    ratio,
    result,
    spread,
)
from geonet_bench.report.compare import FEWEST_FOR_INTERVAL, interval
from geonet_bench.report.solves import rows
from geonet_bench.results import TIMES

AT_TIMES = [f"t = {t:g}" for t in TIMES]
SPEEDUP = (
    "A speed-up is the median over pairs of the ratio of times, with a 95 % bootstrap interval "
    f"from {FEWEST_FOR_INTERVAL} pairs on."
)


def own_result(row: Any) -> Cell:
    """Return "error / time", or the status of an entry that has neither."""
    if not row.scored:
        return Cell(row.status, {" status": row.status})
    return result(row.error, row.seconds, row.failed, row.disturbed)


def rival_result(duel: Any) -> Cell:
    return result(duel.error_rival, duel.seconds_rival, duel.failed_rival, duel.disturbed_rival)


def truth(row: Any) -> Cell:
    """Return what a case is scored against, with that truth's own error if it has one."""
    error = f" ({percent(row.reference_error)})" * (row.reference_error > 0)
    return Cell((row.truth or MISSING) + error, {" truth": row.truth}, wraps=True)


def gain(duel: Any) -> Cell:
    return ratio(duel.speedup, max(duel.disturbed, duel.disturbed_rival))


def _gain_with_interval(duel: Any) -> Cell:
    low, high = interval(duel.ratios)
    text = f"{gain(duel)}" + f" ({digits(low)} to {digits(high)})" * (low > 0)
    return Cell(text, {"": duel.speedup, " low": low, " high": high})


COLUMNS: dict[str, Callable[[Any], Cell | str]] = {
    "Case": lambda row: row.case,
    "Family": lambda row: row.family,
    "Grid": lambda row: row.grids,
    "Solver": lambda row: row.name,
    "Setting": lambda row: row.setting.replace(",", ", "),
    "Model": lambda row: row.model or MISSING,
    "Host": lambda row: row.host,
    "Status": lambda row: row.status,
    "Pairs": lambda row: count(row.pairs),
    "Failed": lambda row: count(row.failed),
    "Error": lambda row: percent(row.error),
    "Time": lambda row: duration(row.seconds, row.disturbed),
    "Peak memory": lambda row: number(row.peak_mb, unit=" MB"),
    "Set-up": lambda row: duration(row.setup_s),
    "Result": own_result,
    "Truth (its error)": truth,
    "Peer": lambda duel: duel.name_rival,
    "Peer's result": rival_result,
    "Cross-fade": lambda duel: percent(duel.error_rival),
    "Speed-up": _gain_with_interval,
}


def tabulate(frame: pd.DataFrame, header: str, **own: Callable[[Any], Cell | str]) -> pd.DataFrame:
    """Return the cells under a header such as "Case | Solver | First call".

    A column comes from ``own``, under a keyword such as ``First_call``, or else from `COLUMNS`.
    """
    columns, found = COLUMNS | {key.replace("_", " "): f for key, f in own.items()}, rows(frame)
    cells = {name: list(map(columns[name], found)) for name in header.split(" | ")}
    return pd.DataFrame(cells, dtype=object)


def at_times(
    solves: pd.DataFrame, *by: str, metric: str = "l1", scale: float = 100
) -> pd.DataFrame:
    """Return `AT_TIMES` as mean ± standard deviation over pairs, in the rows of `summarise`."""
    zero, cells = ROUNDING if metric == "l1" else ROUNDING**2, {}
    for header, t in zip(AT_TIMES, TIMES, strict=True):
        figures = solves.groupby(["entry", *by])[f"{metric} {t:g}"].agg(["mean", "std"])
        cells[header] = [spread(mean, std, scale, zero) for mean, std in figures.to_numpy()]
    return pd.DataFrame(cells, dtype=object)
