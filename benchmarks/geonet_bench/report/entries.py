"""A run's rows, gathered into one entry for each solver, setting and case."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from geonet_bench.report.roster import rank
from geonet_bench.results import KEY, TIMES, Run, Study, parse_shape

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

NOT_ATTEMPTED = ("unsupported", "unavailable")


def mean(values: Iterable[float]) -> float:
    """Return the mean of the values that are known, or NaN."""
    known = [value for value in values if math.isfinite(value)]
    return statistics.fmean(known) if known else math.nan


def median(values: Iterable[float]) -> float:
    known = [value for value in values if math.isfinite(value)]
    return statistics.median(known) if known else math.nan


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Gather items by key, keeping their order."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


@dataclass(frozen=True)
class Case:
    family: str
    input_shape: str
    output_shape: str

    @property
    def shape(self) -> tuple[int, ...]:
        return parse_shape(self.input_shape)

    @property
    def enlarges(self) -> bool:
        return math.prod(parse_shape(self.output_shape)) > math.prod(self.shape)

    @property
    def grids(self) -> str:
        return " to ".join(dict.fromkeys((self.input_shape, self.output_shape)))

    def __str__(self) -> str:
        return f"{self.family} {self.grids}"


@dataclass(frozen=True)
class Solve:
    """A `SolveRow` (NaN for None) with its errors at `TIMES`, which are empty if it gave none."""

    row: Any
    l1: tuple[float, ...]
    l2_squared: tuple[float, ...]

    @property
    def error(self) -> float:
        return max(self.l1, default=math.nan)


@dataclass(frozen=True)
class Entry:
    """The solves of one solver at one setting on one case."""

    case: Case
    solver: str
    setting: str
    headline: bool
    solves: tuple[Solve, ...]

    def __str__(self) -> str:
        return self.solver if self.setting == "default" else f"{self.solver} ({self.setting})"

    def where(self, keep: Callable[[Solve], object]) -> "Entry":
        return replace(self, solves=tuple(filter(keep, self.solves)))

    def on(self, pairs: Collection[int]) -> "Entry":
        return self.where(lambda solve: solve.row.pair in pairs)

    def column(self, name: str) -> list[Any]:
        """Return one column of ``solves.csv`` over the solves that have errors."""
        return [getattr(solve.row, name) for solve in self.scored]

    @property
    def scored(self) -> list[Solve]:
        return [solve for solve in self.solves if solve.l1]

    @property
    def attempted(self) -> list[Solve]:
        return [solve for solve in self.solves if solve.row.status not in NOT_ATTEMPTED]

    @property
    def failed(self) -> int:
        return sum(solve.row.status != "ok" for solve in self.attempted)

    @property
    def status(self) -> str:
        """The most frequent status."""
        return Counter(solve.row.status for solve in self.solves).most_common(1)[0][0]

    @property
    def model(self) -> str:
        return next(filter(None, (solve.row.model for solve in self.solves)), "")

    @property
    def error(self) -> float:
        """The mean over pairs of the L1 error at each pair's worst time."""
        return mean(solve.error for solve in self.solves)

    @property
    def seconds(self) -> float:
        """The median over pairs; unknown if they were timed on different hosts."""
        return median(self.column("median_s")) if len(set(self.column("host"))) == 1 else math.nan

    def split(self, column: str) -> dict[str, "Entry"]:
        """Return the attempted solves for each value of a text column, such as the host."""
        parts = group(self.attempted, lambda solve: getattr(solve.row, column))
        return {value: replace(self, solves=tuple(parts[value])) for value in sorted(parts)}


Studies = dict[Study, list[Entry]]


def gather(run: Run) -> Studies:
    """Return each study's entries, ordered by family as run, then by size, then by solver."""
    errors: dict[tuple[Any, ...], dict[float, tuple[float, float]]] = defaultdict(dict)
    for *key, t, l1, l2 in run.errors[[*KEY, "t", "l1", "l2_squared"]].itertuples(index=False):
        errors[tuple(key)][t] = (l1, l2)

    def solve(row: Any) -> Solve:
        found = errors.get(tuple(getattr(row, name) for name in KEY), {})
        l1, l2 = (
            zip(*(found[t] for t in TIMES), strict=True) if len(found) == len(TIMES) else ((), ())
        )
        return Solve(row, l1, l2)

    families = list(dict.fromkeys(run.solves["family"]))

    def order(entry: Entry) -> tuple[Any, ...]:
        case = entry.case
        size = len(case.shape), case.shape, parse_shape(case.output_shape)
        return families.index(case.family), size, rank(entry.solver), not entry.headline

    rows: Iterable[Any] = run.solves.sort_values("pair", kind="stable").itertuples(index=False)
    groups = group(
        rows, lambda r: (r.study, r.solver, r.setting, r.family, r.input_shape, r.output_shape)
    )
    studies: Studies = {study: [] for study in Study}
    for (study, solver, setting, *case), found in groups.items():
        headline = any(row.headline for row in found)
        entry = Entry(Case(*case), solver, setting, headline, tuple(map(solve, found)))
        studies[Study(study)].append(entry)
    return {study: sorted(entries, key=order) for study, entries in studies.items()}


def by_case(entries: Iterable[Entry]) -> dict[Case, list[Entry]]:
    return group(entries, lambda entry: entry.case)


def headlines(entries: Iterable[Entry]) -> list[Entry]:
    """Return one entry for each case and solver: the setting that stands for it."""
    groups = group(entries, lambda entry: (entry.case, entry.solver))
    return [found[0] for found in groups.values()]


def find(entries: Iterable[Entry], solver: str) -> Entry | None:
    """Return a solver's headline entry among those of one case, if it was tried at all."""
    return next((entry for entry in entries if entry.solver == solver and entry.attempted), None)
