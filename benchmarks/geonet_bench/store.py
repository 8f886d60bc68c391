"""A run's folder while it is written: claiming it, saving rows as they finish, and resuming."""

import contextlib
import fcntl
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path

import pandas as pd

from geonet.atomic import replacing
from geonet_baselines.protocol import Status
from geonet_bench import results
from geonet_bench.execute import Outcome, Result, failed
from geonet_bench.plan import Job, Task, row_key
from geonet_bench.results import (
    FILES,
    KEY,
    ErrorRow,
    ReferenceRow,
    RunInfo,
    Sample,
    SolveRow,
    Study,
)

# Everything that a run or its report writes. run.json is last, so that it is moved last.
OURS = (
    *FILES.values(),
    "samples",
    "logs",
    "fields.npz",
    "headline.md",
    "report.md",
    "report.html",
    "plots",
    "tables",
    "run.json",
)


class Store:
    def __init__(self, folder: Path, info: RunInfo) -> None:
        self.folder, self.info = folder, info
        self._start = time.monotonic() - info.seconds
        solves = results.read_table(folder, SolveRow)
        self.done = set(solves[KEY].itertuples(index=False, name=None))
        references = results.read_table(folder, ReferenceRow)[["family", "pair", "output_shape"]]
        self._references = set(references.itertuples(index=False, name=None))
        timed_out = solves[solves["status"] == Status.TIMEOUT]
        self._timeouts = list(timed_out[KEY].itertuples(index=False, name=None))

    def remaining(self, task: Task) -> Task | None:
        """Return what is left to do of a task, after saving the rows of hopeless solves."""
        jobs = []
        for job in task.jobs:
            if row_key(job.row) in self.done:
                continue
            if smaller := self._timed_out_on_smaller(job):
                message = f"not run, because it timed out on the smaller grid {smaller}"
                self.save(failed(job, Status.TIMEOUT, message))
            else:
                jobs.append(job)
        place = (task.family, task.index, results.shape_text(task.output_shape))
        check = task.check_reference and place not in self._references
        return replace(task, jobs=jobs, check_reference=check) if jobs or check else None

    def save(self, result: Result) -> None:
        if isinstance(result, Sample):
            results.write_sample(self.folder, result)
        elif isinstance(result, Outcome):
            if result.sample:
                results.write_sample(self.folder, result.sample)
            if result.output:
                results.append_log(self.folder, result.solve, result.output)
            # The row in solves.csv goes last: it is what marks a solve as done.
            results.append_rows(self.folder, ErrorRow, result.errors)
            results.append_rows(self.folder, SolveRow, [result.solve])
            self.done.add(row_key(result.solve))
            if result.solve.status == Status.TIMEOUT:
                self._timeouts.append(row_key(result.solve))
        elif (place := (result.family, result.pair, result.output_shape)) not in self._references:
            results.append_rows(self.folder, ReferenceRow, [result])
            self._references.add(place)

    def write_info(self, finished: bool) -> None:
        seconds = round(time.monotonic() - self._start, 1)
        update = {"finished": finished, "seconds": seconds}
        results.write_info(self.folder, self.info.model_copy(update=update))

    def _timed_out_on_smaller(self, job: Job) -> str | None:
        if job.row.study != Study.GRID:
            return None
        row, shape = job.row, results.parse_shape(job.row.input_shape)
        for solver, setting, family, _, given, _ in self._timeouts:
            other = results.parse_shape(given)
            same = (solver, setting, family) == (row.solver, row.setting, row.family)
            if same and len(other) == len(shape) and math.prod(other) < math.prod(shape):
                return given
        return None


@contextlib.contextmanager
def claim(folder: Path, info: RunInfo, resume: bool, say: Callable[[str], None]) -> Iterator[Store]:
    """Open ``folder`` for one run. An earlier run there is resumed or moved aside, never lost."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"Another run is writing to {folder}. Choose another --out.") from None
        if resume and (folder / "run.json").exists():
            info = _resumed(folder, info)
        else:
            _move_aside(folder, say)
        results.write_info(folder, info)
        for kind in FILES:
            results.append_rows(folder, kind, [])
        if resume:
            _drop_unfinished(folder)
        yield Store(folder, info)
    finally:
        os.close(lock)


def _resumed(folder: Path, info: RunInfo) -> RunInfo:
    earlier = results.read_info(folder)
    if earlier.plan != info.plan:
        raise ValueError(
            f"Cannot resume {folder}: it began with another suite, options, data or models. "
            "Repeat its command exactly, or leave out --resume to start again."
        )
    if earlier.commit != info.commit:
        earlier.notes.append(f"Begun at commit {earlier.commit} and resumed at {info.commit}.")
    return earlier


def _move_aside(folder: Path, say: Callable[[str], None]) -> None:
    present = [folder / name for name in OURS if os.path.lexists(folder / name)]
    if not present:
        return
    if not (folder / "run.json").exists():
        raise ValueError(
            f"{folder} holds {present[0].name}, which a run would overwrite, but no run.json. "
            "Choose another --out."
        )
    places = (folder / "earlier" / str(number) for number in itertools.count(1))
    aside = next(place for place in places if not place.exists())
    aside.mkdir(parents=True)
    (aside / ".gitignore").write_text("*\n")
    for path in present:
        path.rename(aside / path.name)
    say(f"The earlier run in {folder} was moved to {aside}.")


def _drop_unfinished(folder: Path) -> None:
    """Cut off what a kill left of a half-saved solve: a torn last line, and its errors."""
    for kind, name in FILES.items():
        with (folder / name).open("rb+") as file:
            whole, end, _ = file.read().rpartition(b"\r\n")
            file.truncate(len(whole + end))
        results.append_rows(folder, kind, [])
    tables = {kind: pd.read_csv(folder / FILES[kind], dtype=str, na_filter=False) for kind in FILES}
    tables[ErrorRow] = tables[ErrorRow].merge(tables[SolveRow][KEY])
    for kind, table in tables.items():
        # The run may have begun before a column was added.
        whole_rows = table.reindex(columns=[field.name for field in fields(kind)])
        with replacing(folder / FILES[kind]) as file:
            file.write(whole_rows.to_csv(index=False, lineterminator="\r\n").encode())
