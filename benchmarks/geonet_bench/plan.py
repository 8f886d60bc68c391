"""From a suite and the command's options to the list of solves."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from geonet.networks.catalogue import locate
from geonet.settings import unknown
from geonet_baselines.protocol import Goal
from geonet_bench.families.folder import read_pairs, same_box
from geonet_bench.families.outside import is_outside
from geonet_bench.families.pair import Pair, Shape
from geonet_bench.families.supply import Supply
from geonet_bench.headlines import Place, Settings
from geonet_bench.results import KEY, TRUTH, Row, Study, shape_text
from geonet_bench.solvers.models import default_model
from geonet_bench.solvers.spec import BUILT_IN, GEONET, UNTRAINED, Spec
from geonet_bench.suite import Case, Entry, Suite, require_reference

# The studies that a plug-in given on the command line joins; the others are about one method.
_OPEN_STUDIES = (Study.ACCURACY, Study.TRANSFER, Study.GRID, Study.DIMENSION)
SEARCHED = (Study.ACCURACY, Study.BARYCENTER)
"""The studies in which a recorded search sets the peers' headlines."""
_FASTER_PAIRS = 4  # on which the search's faster settings run


@dataclass(frozen=True)
class Options:
    home: Path  # what a suite's relative paths start from
    cifar: Path | None = None
    authors_weights: Path | None = None
    plugins: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    seed: int = 0
    device: str = "cpu"
    timeout_s: float | None = None
    dotmark: Path | None = None

    @property
    def module_folders(self) -> tuple[str, ...]:
        """Where the module of an outside solver or family may lie."""
        return str(Path.cwd()), str(self.home)

    def supply(self) -> Supply:
        return Supply(self.seed, self.cifar, self.dotmark, self.module_folders)


@dataclass(frozen=True)
class Job:
    row: Row
    spec: Spec
    model: str
    timeout_s: float


@dataclass
class Task:
    """Every solve of one pair on one input and output grid."""

    family: str
    index: int
    input_shape: Shape
    output_shape: Shape
    pairs: list[Pair]  # the scored pair, then any that fill its batch; none if there is no data
    warm_up: Pair | None
    jobs: list[Job] = field(default_factory=list)
    check_reference: bool = False
    folder: Path | None = None  # that holds the pair's files, if it is the user's own
    goal: Goal = Goal.GEODESIC


def row_key(row: Row) -> tuple[object, ...]:
    return tuple(getattr(row, name) for name in KEY)


def place_of(row: Row) -> Place:
    return row.solver, row.family, row.input_shape, row.output_shape


def make_plan(suite: Suite, options: Options) -> list[Task]:
    """Return the tasks in the suite's order. A solve that several studies need appears once."""
    cases, tasks = _Cases(options), dict[tuple[object, ...], Task]()
    entries, rows = _entries(suite, options), []
    for case, listed in zip(suite.cases, entries, strict=True):
        timeout = options.timeout_s or case.timeout_s or suite.timeout_s
        for fresh in cases.tasks(case):
            place = (fresh.family, fresh.index, fresh.input_shape, fresh.output_shape)
            task = tasks.setdefault(place, fresh)
            task.check_reference |= case.check_reference and not options.only
            for entry, settings in _settings(suite, case, listed, task):
                if task.index < (entry.pairs or math.inf):
                    job = _job(task, case, entry.solver, settings, options, timeout)
                    rows.append(job.row)
                    _add(task, job)
    _mark_headlines(tasks.values(), rows)
    return [task for task in tasks.values() if task.jobs or task.check_reference]


def fill_batches(tasks: list[Task], options: Options) -> None:
    """Give each task the following pairs of its family, as many as its largest batch needs."""
    supply = options.supply()
    for task in tasks:
        size = max((job.spec.batch for job in task.jobs), default=1)
        if task.folder is None:
            for index in range(task.index + 1, task.index + size):
                task.pairs += supply.draw(task.family, index, task.input_shape, "test")
        else:
            task.pairs *= size


def _entries(suite: Suite, options: Options) -> list[list[Entry]]:
    for target in options.plugins:
        if not all(target.partition(":")):
            raise ValueError(f"--solver takes module:name, not {target!r}; --only picks built-ins.")
    plugins = [Entry(solver=target) for target in options.plugins]
    entries = [
        [*suite.entries(case), *plugins * (case.study in _OPEN_STUDIES)] for case in suite.cases
    ]
    targets: dict[str, str] = {}
    for target in [entry.solver for listed in entries for entry in listed]:
        name = Spec(target).name
        reserved = name != target and name in (TRUTH, *BUILT_IN)
        if reserved or targets.setdefault(name, target) != target:
            raise ValueError(f"The solver name {name!r} of {target} is taken. Rename it.")
    for name in options.only:
        if name not in targets:
            raise ValueError(f"--only: {unknown('solver', name, targets)}")
    kept = {*options.plugins, *(targets[name] for name in options.only or targets)}
    return [[entry for entry in listed if entry.solver in kept] for listed in entries]


def _settings(
    suite: Suite, case: Case, listed: list[Entry], task: Task
) -> Iterator[tuple[Entry, Settings]]:
    """Yield a case's settings. Those that a search found replace a solver's first."""
    seen, grids = set(), (shape_text(task.input_shape), shape_text(task.output_shape))
    for entry in listed:
        for settings in entry.sweep():
            searched = case.study in SEARCHED and entry.solver not in seen
            found = suite.searched((entry.solver, task.family, *grids)) if searched else []
            seen.add(entry.solver)
            for each in found[: None if task.index < _FASTER_PAIRS else 1] or [settings]:
                yield entry, each


def _job(
    task: Task, case: Case, target: str, given: Settings, options: Options, timeout: float
) -> Job:
    settings, model = dict(given), default_model(target, task.family, len(task.input_shape))
    if target in GEONET and "reconstruction" in given:
        settings["reconstruction"] = _located(given["reconstruction"], options.home, "spline")
    if target in GEONET and "model" in given:
        model = settings["model"] = _located(given["model"], options.home)
    elif target in ("geonet-paper", "geonet-er", "geonet-ge") and model:
        settings["model"] = model
    if target == "geonet-authors" and options.authors_weights:
        settings["weights"] = str(options.authors_weights)
    search = () if target in BUILT_IN else options.module_folders
    spec = Spec(target, tuple(sorted(settings.items())), search)
    row = Row(
        spec.name,
        ",".join(f"{name}={value}" for name, value in sorted(given.items())) or "default",
        task.family,
        task.index,
        shape_text(task.input_shape),
        shape_text(task.output_shape),
        case.study.value,
        task.pairs[0].variant if task.pairs else "",
    )
    return Job(row, spec, model, timeout)


def _located(name: object, home: Path, *keywords: str) -> str:
    """Return a network's name, or its path if it lies beside the suite; refuse an unknown one."""
    if name in (UNTRAINED, *keywords):
        return str(name)
    found = str(home / str(name) if (home / str(name)).is_file() else name)
    locate(found)
    return found


def _add(task: Task, job: Job) -> None:
    for at, other in enumerate(task.jobs):
        if row_key(other.row) == row_key(job.row):
            studies = " ".join(dict.fromkeys([*other.row.study.split(), job.row.study]))
            task.jobs[at] = replace(other, row=replace(other.row, study=studies))
            return
    task.jobs.append(job)


def _mark_headlines(tasks: Iterable[Task], listed: list[Row]) -> None:
    """A solver's headline on a case is its first setting there, the main comparison's if any."""
    first: dict[Place, str] = {}
    for row in sorted(listed, key=lambda row: row.study != Study.ACCURACY):
        first.setdefault(place_of(row), row.setting)
    for task in tasks:
        task.jobs = [
            replace(job, row=replace(job.row, headline=job.row.setting == first[place_of(job.row)]))
            for job in task.jobs
        ]


class _Cases:
    """Turns cases into tasks that have their pairs but no jobs yet."""

    def __init__(self, options: Options) -> None:
        self.options, self.supply = options, options.supply()
        self._named: dict[str, Path] = {}
        self._folder = cache(read_pairs)

    def tasks(self, case: Case) -> list[Task]:
        if case.folder:
            return self._folder_tasks(case, self.options.home / Path(case.folder).expanduser())
        tasks = []
        for family in case.family:
            for given, drawn in case.grids(case.describe(family).shape):
                warm_up = next(iter(self.supply.draw(family, 0, given, "validation")), None)
                if warm_up and is_outside(family):
                    warm_up.ends(drawn)  # a faulty family is refused before anything runs
                for index in range(case.pairs or 0):
                    pairs = self.supply.draw(family, index, given, "test")
                    tasks.append(Task(family, index, given, drawn, pairs, warm_up, goal=case.goal))
        return tasks

    def _folder_tasks(self, case: Case, folder: Path) -> list[Task]:
        # The slash keeps a folder from being taken for the built-in family of the same name.
        family, tasks = f"{folder.resolve().name}/", []
        if self._named.setdefault(family, folder.resolve()) != folder.resolve():
            raise ValueError(f"{folder} and {self._named[family]} have one name. Rename either.")
        warm_ups: dict[Shape, Pair] = {}
        for index, pair in enumerate(self._folder(folder, case.pairs)):
            for given, drawn in case.grids(pair.shape):
                require_reference(family, drawn)
                if not same_box(given, pair.arrays[0].shape):
                    raise ValueError(
                        f"The input grid {shape_text(given)} would stretch {pair.variant} in "
                        f"{folder}. Use its proportions, as in {shape_text(pair.shape)}."
                    )
                warm_up = warm_ups.setdefault(given, pair.mirrored())
                tasks.append(Task(family, index, given, drawn, [pair], warm_up, folder=folder))
        return tasks
