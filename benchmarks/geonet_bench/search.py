"""Choosing each peer's headline setting for each case, on pairs that are not scored."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from geonet_baselines.protocol import Status
from geonet_baselines.registry import SOLVERS, load_solver
from geonet_bench.execute import Outcome, execute
from geonet_bench.families.supply import Supply
from geonet_bench.headlines import Place, Search, Settings, Trial, read_record, write_record
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.process import Limits
from geonet_bench.plan import SEARCHED, Options, Task, make_plan, place_of
from geonet_bench.provenance import cores
from geonet_bench.solvers.spec import Spec
from geonet_bench.suite import read_suite
from geonet_bench.walk import walk

_COMPILE_S = 5.0  # allowed for a first call, beyond the budget


def search_suite(path: Path, options: Options, pairs: int, budget_s: float) -> Iterator[Search]:
    """Search what the suite's record lacks, and yield each result once it is saved."""
    suite, record = read_suite(path), read_record(path)
    limits = Limits(min(suite.threads, cores()), suite.memory_gb, suite.repeat_s)
    places = _places(make_plan(suite, options))
    if not places:
        raise ValueError(
            f"{path} has no peer to search for. Only accuracy and barycenter cases are searched, "
            "and only if their data is here."
        )
    done, supply = {search.place for search in record.searches}, options.supply()
    waiting = sorted((place for place in places if place not in done), key=_solver_and_grids)
    # A worker keeps every setting that it has compiled, so one serves a solver on one grid.
    for _, alike in groupby(waiting, _solver_and_grids):
        with contextlib.closing(Pool(limits)) as pool:
            for place in alike:
                search = _search(places[place], pool, supply, options.device, pairs, budget_s)
                record.searches.append(search)
                write_record(path, record)
                yield search


def _solver_and_grids(place: Place) -> tuple[str, str, str]:
    solver, _, given, drawn = place
    return solver, given, drawn


def _places(tasks: list[Task]) -> dict[Place, Task]:
    """Return a task for each peer in each case that is searched, with its headline as the job."""
    places: dict[Place, Task] = {}
    for task in tasks:
        for job in task.jobs if task.pairs and task.folder is None else ():
            is_peer = job.spec.target in SOLVERS and job.spec.target != "cross-fade"
            if is_peer and job.row.headline and any(study in job.row.study for study in SEARCHED):
                places.setdefault(place_of(job.row), replace(task, jobs=[job]))
    return places


def _search(
    task: Task, pool: Pool, supply: Supply, device: str, pairs: int, budget_s: float
) -> Search:
    (job,) = task.jobs
    pool.validate([job.spec])
    # Pair 0 of this stream is the warm-up.
    drawn = [supply.draw(task.family, k + 1, task.input_shape, "validation") for k in range(pairs)]
    tasks = [replace(task, pairs=each, check_reference=False) for each in drawn]
    chosen, trials, budget_s = walk(
        dict(job.spec.settings),
        asdict(load_solver(job.spec.target)()),  # type: ignore[call-overload]
        partial(_attempt, tasks, pool, device),
        budget_s,
        len(task.input_shape),
    )
    place = place_of(job.row)
    return Search(place=place, chosen=chosen, pairs=pairs, budget_s=budget_s, trials=trials)


def _attempt(
    tasks: list[Task], pool: Pool, device: str, settings: Settings, budget_s: float
) -> Trial:
    (listed,), in_all = tasks[0].jobs, budget_s * len(tasks)
    spec = Spec(listed.spec.target, tuple(sorted(settings.items())))
    job = replace(listed, spec=spec, timeout_s=min(listed.timeout_s, in_all + _COMPILE_S))
    errors, seconds = [], list[float]()
    for task in tasks:
        if sum(seconds) > in_all:
            return Trial(settings=settings, failure="over the budget")
        results = execute(replace(task, jobs=[job]), pool, device)
        (outcome,) = [result for result in results if isinstance(result, Outcome)]
        if outcome.solve.status != Status.OK:
            failure = f"{outcome.solve.status}: {outcome.solve.message}"
            return Trial(settings=settings, failure=failure)
        errors.append([row.l1 for row in outcome.errors])
        seconds.append(outcome.solve.median_s or 0.0)
    error, mean_s = np.mean(errors, axis=0).max(), np.mean(seconds)
    return Trial(settings=settings, error=float(f"{error:.4g}"), seconds=float(f"{mean_s:.3g}"))
