"""Fair comparisons: errors on the pairs that solvers share, and times on one host."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geonet_bench.report.entries import Entry

RESAMPLES = 2000
FEWEST_FOR_INTERVAL = 3


@dataclass(frozen=True)
class Duel:
    """Two entries, cut to the pairs on which both were scored."""

    ours: Entry
    rival: Entry

    @property
    def pairs(self) -> int:
        return len(self.ours.solves)

    @cached_property
    def times(self) -> np.ndarray:
        """Our and the rival's seconds, ``(pair, 2)``, for pairs that one host ran for both."""
        rows = ((a.row, b.row) for a, b in zip(self.ours.solves, self.rival.solves, strict=True))
        both = [(a.median_s, b.median_s) for a, b in rows if a.host == b.host]
        return np.array([pair for pair in both if pair[0] > 0 and pair[1] > 0]).reshape(-1, 2)

    @cached_property
    def speedup(self) -> float:
        """The median over pairs of the rival's time divided by ours; NaN if no host ran both."""
        return float(np.median(self._ratios)) if len(self.times) else math.nan

    @property
    def saving(self) -> float:
        """The median of the seconds that we save on a pair."""
        return float(np.median(np.diff(self.times))) if len(self.times) else math.nan

    @property
    def _ratios(self) -> np.ndarray:
        return self.times[:, 1] / self.times[:, 0]

    def interval(self) -> tuple[float, float]:
        """Return a 95 % percentile-bootstrap interval of `speedup`, resampling pairs."""
        if len(self.times) < FEWEST_FOR_INTERVAL:
            return math.nan, math.nan
        draws = np.random.default_rng(0).choice(self._ratios, (RESAMPLES, len(self.times)))
        low, high = np.percentile(np.median(draws, axis=1), [2.5, 97.5])
        return float(low), float(high)

    @property
    def rival_is_as_accurate(self) -> bool:
        return self.rival.error <= self.ours.error

    @property
    def rival_wins_both(self) -> bool:
        return self.rival.error < self.ours.error and self.speedup < 1


def duel(ours: Entry | None, rival: Entry | None) -> Duel | None:
    if ours is None or rival is None:
        return None
    pairs = set(ours.column("pair")) & set(rival.column("pair"))
    return Duel(ours.on(pairs), rival.on(pairs)) if pairs else None


def duels(ours: Entry | None, rivals: Iterable[Entry]) -> list[Duel]:
    return [found for rival in rivals if (found := duel(ours, rival))]


def matched(ours: Entry | None, rivals: Iterable[Entry]) -> Duel | None:
    """Return the duel with the fastest rival that is as accurate, or else the most accurate."""
    timed = [found for found in duels(ours, rivals) if len(found.times)]
    if equals := [found for found in timed if found.rival_is_as_accurate]:
        return min(equals, key=lambda found: found.speedup)
    # The rivals ran on different pairs, so our error on each one's pairs is the yardstick.
    return min(timed, key=lambda d: d.rival.error / max(d.ours.error, 1e-300), default=None)


def level(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries cut to the pairs that all of them tried, on one host.

    The host is the one on which the most entries tried one pair. Entries that did not try that
    pair there are left out, and so are those that gave no frames for any of the shared pairs.
    """
    tried = [(e, {(s.row.host, s.row.pair) for s in e.attempted}) for e in entries if e.scored]
    if not tried:
        return []
    counts = Counter(place for _, places in tried for place in places)
    anchor = min(counts, key=lambda place: (-counts[place], place))
    present = [(entry, places) for entry, places in tried if anchor in places]
    shared = set.intersection(*(places for _, places in present))
    pairs = {pair for host, pair in shared if host == anchor[0]}
    cut = [entry.on(pairs) for entry, _ in present]
    return [entry for entry in cut if len(entry.scored) == len(pairs)]


def fastest_within(field: Iterable[Entry], limit: float) -> Entry | None:
    """Return the fastest entry of a levelled field whose error is at most ``limit``."""
    return min((e for e in field if e.error <= limit), key=lambda e: e.seconds, default=None)


def pareto_front(field: Iterable[Entry]) -> list[Entry]:
    """Return, from fast to slow, the entries that none beats on both time and error."""
    front: list[Entry] = []
    for entry in sorted(field, key=lambda entry: (entry.seconds, entry.error)):
        if not front or entry.error < front[-1].error:
            front.append(entry)
    return front


def on_main_host(entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries cut to the host that scored the most of their solves."""
    hosts = Counter(host for entry in entries for host in entry.column("host"))
    main = max(sorted(hosts), key=hosts.__getitem__, default="")
    cut = [entry.where(lambda solve: solve.row.host == main) for entry in entries]
    return [entry for entry in cut if entry.scored]
