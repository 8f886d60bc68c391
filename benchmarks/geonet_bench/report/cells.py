"""Cells and columns that several tables share."""

from geonet_bench.report.compare import Duel
from geonet_bench.report.document import (
    ROUNDING,
    Cell,
    Row,
    count,
    duration,
    percent,
    ratio,
    spread,
)
from geonet_bench.report.entries import Entry
from geonet_bench.results import TIMES


def error_and_time(entry: Entry, failed: int = 0) -> Cell:
    """Return "error / time", or the status of an entry that has neither.

    ``failed`` counts the failures of the whole entry, where ``entry`` is only a part of it.
    """
    if not entry.scored:
        return Cell(entry.status, {" status": entry.status})
    failed = max(failed, entry.failed)
    failures = f" ({failed} failed)" if failed else ""
    return Cell(
        f"{percent(entry.error)} / {duration(entry.seconds)}{failures}",
        {" error": entry.error, " seconds": entry.seconds, " failed": failed},
    )


def tally(entry: Entry) -> Row:
    return {"Pairs": count(len(entry.attempted)), "Failed": count(entry.failed)}


def at_times(entry: Entry, metric: str = "l1", scale: float = 100) -> Row:
    """Return the mean and standard deviation over pairs at each time."""
    zero = ROUNDING if metric == "l1" else ROUNDING**2
    series = [getattr(solve, metric) for solve in entry.scored]
    return {f"t = {t:g}": spread([s[k] for s in series], scale, zero) for k, t in enumerate(TIMES)}


def both_sides(found: Duel, rival: str) -> Row:
    """Return a duel's pair count, both results, and the speed-up with its interval."""
    return {
        "Pairs": count(found.pairs),
        "Ours": error_and_time(found.ours),
        rival: error_and_time(found.rival),
        "Speed-up": ratio(found.speedup, found.interval()),
    }
