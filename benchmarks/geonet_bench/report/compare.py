"""Fair comparisons: errors on the pairs that solvers share, and times on one host.

A *duel* is a row that compares two entries on the pairs on which both gave frames. It has the
first one's figures, the rival's under names that end in ``_rival``, and these:

``ratios``   for each pair that one host ran for both, the rival's time over the first one's
``speedup``  their median; NaN if there are none
``saving``   the median of the seconds saved on those pairs
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from geonet_bench.headlines import AS_ACCURATE
from geonet_bench.report.solves import FIGURES, summarise

RESAMPLES = 2000
FEWEST_FOR_INTERVAL = 8


def duels(own: pd.DataFrame, rivals: pd.DataFrame) -> pd.DataFrame:
    """Return the duel of each entry of ``own`` with each other entry of its case in ``rivals``."""
    rivals = rivals[rivals["scored"]].add_suffix("_rival")
    both = own[own["scored"]].merge(
        rivals, left_on=["case", "pair"], right_on=["case_rival", "pair_rival"]
    )
    both = both[both["entry"] != both["entry_rival"]].copy()
    mine = both["seconds"].where((both["host"] == both["host_rival"]) & (both["seconds"] > 0))
    both = both.assign(ratio=both["seconds_rival"] / mine, saving=both["seconds_rival"] - mine)
    found = both.groupby(["entry", "entry_rival"]).agg(
        **FIGURES,
        **{f"{name}_rival": (f"{column}_rival", how) for name, (column, how) in FIGURES.items()},
        ratios=("ratio", list),
        speedup=("ratio", "median"),
        saving=("saving", "median"),
    )
    for side in ("", "_rival"):
        found[f"seconds{side}"] = found[f"seconds{side}"].where(found[f"hosts{side}"] == 1)
    # The rivals ran on different pairs, so their errors are ranked as multiples of the first one's.
    found["relative_error"] = found["error_rival"] / found["error"].clip(lower=1e-300)
    return found.reset_index(drop=True)


def timed_duels(own: pd.DataFrame, rivals: pd.DataFrame) -> pd.DataFrame:
    return duels(own, rivals).dropna(subset="speedup")


def lowest(frame: pd.DataFrame, column: str | list[str], *by: str) -> pd.DataFrame:
    """Return the row with the lowest ``column`` in each group, in the frame's order."""
    return frame.sort_values(column, kind="stable").drop_duplicates(list(by)).sort_index()


def matched(found: pd.DataFrame) -> pd.DataFrame:
    """Keep each entry's duel with the fastest rival as accurate, or else the most accurate.

    Rivals within `AS_ACCURATE` of the most accurate tie with it, and the fastest of them is kept.
    """
    least = found.groupby("entry")["relative_error"].transform("min")
    limit = (AS_ACCURATE * least).where(least > 1, 1)
    return lowest(found[found["relative_error"] <= limit], "speedup", "entry")


def interval(ratios: Sequence[float]) -> tuple[float, float]:
    """Return a 95 % percentile-bootstrap interval of the median of the known ratios."""
    known = [ratio for ratio in ratios if ratio > 0]
    if len(known) < FEWEST_FOR_INTERVAL:
        return math.nan, math.nan
    draws = np.random.default_rng(0).choice(known, (RESAMPLES, len(known)))
    low, high = np.percentile(np.median(draws, axis=1), [2.5, 97.5])
    return float(low), float(high)


def on_common_pairs(solves: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Keep, in each group, the pairs that every one of its entries tried."""
    present = solves.groupby([*by, "pair"])["entry"].transform("size")
    return solves[present == solves.groupby(by)["entry"].transform("nunique")]


def level(solves: pd.DataFrame, by: Sequence[str] = ("case",)) -> pd.DataFrame:
    """Cut each group's entries to the pairs that all of them tried, on one host.

    The host is the one on which the most entries tried one pair. Entries that did not try that
    pair there are left out, and so are those that gave no frames on one of the common pairs.
    """
    solves, place = (
        solves[solves.groupby("entry")["scored"].transform("any")],
        [*by, "host", "pair"],
    )
    crowds = solves.groupby(place).size().sort_values(ascending=False, kind="stable")
    busiest = crowds.index.to_frame(index=False).drop_duplicates(list(by))
    present = solves.merge(busiest)[["entry", "host"]]
    solves = on_common_pairs(solves.merge(present), list(by))
    return solves[solves.groupby("entry")["scored"].transform("all")]


def fastest_within(entries: pd.DataFrame, limit: float) -> pd.DataFrame:
    """Return each case's fastest entry whose error is at most ``limit``."""
    return lowest(entries[entries["error"] <= limit], "seconds", "case")


def on_main_host(solves: pd.DataFrame) -> pd.DataFrame:
    """Return the entries that gave frames on the host that scored the most solves."""
    entries = summarise(solves[solves["host"].isin(solves["timed_on"].mode().head(1))])
    return entries[entries["scored"] > 0]
