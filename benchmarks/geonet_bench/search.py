"""Choosing each peer's headline setting for each case, on pairs that are not scored."""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from geonet_baselines.protocol import Status
from geonet_baselines.registry import SOLVERS, load_solver
from geonet_bench.execute import Outcome, execute
from geonet_bench.headlines import Place, Search, Settings, Trial, read_record, write_record
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.process import Limits
from geonet_bench.plan import Options, Task, make_plan, place_of
from geonet_bench.provenance import cores
from geonet_bench.results import Study
from geonet_bench.solvers.spec import Spec
from geonet_bench.suite import read_suite

# The factor between neighbouring values of a setting, and the least and most that mean anything.
_LADDERS = {
    "epsilon": (2, 0, 1),
    "tolerance": (4, 0, 1),
    "refine": (2, 1, math.inf),
    "time_steps": (2, 4, math.inf),
}
_CHOICES: dict[str, tuple[Any, ...]] = {"warm_start": (True, False), "relaxation": ("auto", 1, 1.7)}
_AS_ACCURATE = 1.05  # errors within this factor tie, and the faster setting wins


def search_suite(path: Path, options: Options, pairs: int, budget_s: float) -> Iterator[Search]:
    """Search what the suite's record lacks, and yield each result once it is saved."""
    suite, record = read_suite(path), read_record(path)
    limits = Limits(min(suite.threads, cores()), suite.memory_gb, suite.repeat_s)
    done, supply = {search.place for search in record.searches}, options.supply()
    places = _places(make_plan(suite, options))
    if not places:
        raise ValueError(f"{path} has no peer to search for, in an accuracy case with its data.")
    for place, task in places.items():
        if place in done:
            continue
        # Pair 0 of this stream is the warm-up.
        drawn = [
            supply.draw(task.family, k + 1, task.input_shape, "validation") for k in range(pairs)
        ]
        tasks = [replace(task, pairs=each, check_reference=False) for each in drawn]
        # A pool for each search, since a worker keeps every setting that it has compiled.
        with contextlib.closing(Pool(limits)) as pool:
            pool.validate([task.jobs[0].spec])
            attempt = partial(_attempt, tasks, pool, options.device, budget_s)
            defaults = asdict(load_solver(place[0])())  # type: ignore[call-overload]
            chosen, trials = walk(dict(task.jobs[0].spec.settings), defaults, attempt, budget_s)
        search = Search(place=place, chosen=chosen, pairs=pairs, budget_s=budget_s, trials=trials)
        record.searches.append(search)
        write_record(path, record)
        yield search


def walk(
    start: Settings, defaults: Settings, attempt: Callable[[Settings], Trial], budget_s: float
) -> tuple[Settings | None, list[Trial]]:
    """Try the neighbours of the best setting until it has none left; return it and the trials.

    So the best value is never at the end of the range tried, unless nothing lies beyond it.
    """
    trials: dict[frozenset, Trial] = {}
    best: Trial | None = None
    while True:
        centre, tried = defaults | (best.settings if best else start), len(trials)
        for settings in [centre, *_neighbours(centre)]:
            if (key := frozenset(settings.items())) not in trials:
                stated = {k: v for k, v in settings.items() if k in start or v != defaults[k]}
                trials[key] = attempt(stated)
        if len(trials) == tried:
            return best.settings if best else None, list(trials.values())
        best = _best(list(trials.values()), budget_s)


def _neighbours(settings: dict[str, Any]) -> Iterator[Settings]:
    for name, (factor, least, most) in _LADDERS.items():
        if value := settings.get(name):
            lower = value // factor if name in ("refine", "time_steps") else value / factor
            yield from (settings | {name: x} for x in (lower, value * factor) if least <= x <= most)
    for name, values in _CHOICES.items():
        yield from (settings | {name: value} for value in values if name in settings)
    if "epsilon" in settings:
        # Finer cells allow a smaller epsilon, and neither change need pay without the other.
        yield settings | {"refine": 2 * settings["refine"], "epsilon": settings["epsilon"] / 4}


def _best(trials: list[Trial], budget_s: float) -> Trial | None:
    """Return the fastest of the most accurate within the budget, or else the fastest of all."""
    solved = [(t.seconds, t.error, t) for t in trials if t.seconds and t.error is not None]
    least = min((error for seconds, error, _ in solved if seconds <= budget_s), default=math.inf)
    tied = [each for each in solved if each[1] <= _AS_ACCURATE * least]
    return min(tied, key=lambda each: each[0])[2] if tied else None


def _places(tasks: list[Task]) -> dict[Place, Task]:
    """Return a task for each peer in each accuracy case, with its headline as the only job."""
    places: dict[Place, Task] = {}
    for task in tasks:
        for job in task.jobs if task.pairs and task.folder is None else ():
            is_peer = job.spec.target in SOLVERS and job.spec.target != "cross-fade"
            if is_peer and job.row.headline and Study.ACCURACY in job.row.study:
                places.setdefault(place_of(job.row), replace(task, jobs=[job]))
    return places


def _attempt(
    tasks: list[Task], pool: Pool, device: str, budget_s: float, settings: Settings
) -> Trial:
    errors, seconds = [], []
    for task in tasks:
        job = replace(task.jobs[0], spec=Spec(task.jobs[0].spec.target, tuple(settings.items())))
        results = execute(replace(task, jobs=[job]), pool, device)
        (outcome,) = [result for result in results if isinstance(result, Outcome)]
        if outcome.solve.status != Status.OK:
            failure = f"{outcome.solve.status}: {outcome.solve.message}"
            return Trial(settings=settings, failure=failure)
        errors.append([row.l1 for row in outcome.errors])
        seconds.append(outcome.solve.median_s or 0.0)
        if sum(seconds) > budget_s * len(tasks):
            break  # the mean is over the budget whatever the other pairs take
    error = np.mean(errors, axis=0).max()
    return Trial(settings=settings, error=error, seconds=sum(seconds) / len(seconds))
