"""A whole run: plan it, refuse what is wrong with it, then solve and save."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from rich import progress
from rich.console import Console

from geonet.grid import Grid
from geonet.interface.tensors import checked_device
from geonet_bench import cluster, results
from geonet_bench.execute import Result, execute
from geonet_bench.families.catalogue import BORROWED
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.process import Limits
from geonet_bench.plan import Options, Task, fill_batches, make_plan
from geonet_bench.provenance import cores, describe_run
from geonet_bench.solvers.published import load_published, predict
from geonet_bench.store import Store, claim
from geonet_bench.suite import Suite


def run_suite(
    suite: Suite, folder: Path, options: Options, resume: bool = False, scheduler: str | None = None
) -> None:
    """Write a run's tables into ``folder``, which is untouched if the run is refused."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    # Single precision is enough for some solvers, and is all that some devices have.
    checked_device(options.device, torch.float32)
    tasks = make_plan(suite, options)
    if not tasks:
        raise ValueError(f"The suite {suite.name} has nothing to run. List solvers in its cases.")
    limits = Limits(min(suite.threads, cores()), suite.memory_gb, suite.repeat_s)
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(contextlib.closing(Pool(limits)))
        pool.validate(dict.fromkeys(job.spec for task in tasks for job in task.jobs))
        fill_batches(tasks, options)
        info = describe_run(suite, options, limits, tasks)
        client = stack.enter_context(cluster.connect(scheduler)) if scheduler else None
        store = stack.enter_context(claim(folder, info, resume, console.print))
        for note in info.notes:
            console.print(note)
        pending = filter(None, map(store.remaining, tasks))
        if client:
            pool.close()
            console.print(f"{scheduler} has {len(client.nthreads())} workers so far.")
            stream = cluster.on_cluster(client, pending, limits, options.device)
        else:
            stream = (result for task in pending for result in execute(task, pool, options.device))
        finished = False
        try:
            _save_all(stream, store, sum(len(task.jobs) for task in tasks), console)
            _save_fields(tasks, store)
            finished = True
        finally:
            store.write_info(finished)


def _save_all(stream: Iterator[Result], store: Store, total: int, console: Console) -> None:
    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    # Drawn between solves only: a refreshing thread would compete with the timed one.
    hidden = not console.is_terminal
    with progress.Progress(*columns, console=console, auto_refresh=False, disable=hidden) as bar:
        line, last = bar.add_task("", total=total, completed=len(store.done)), ""
        logged = set()
        for result in stream:
            store.save(result)
            if row := getattr(result, "solve", None):
                case = f"{row.family} {row.input_shape} -> {row.output_shape}"
                bar.update(line, completed=len(store.done), description=case, refresh=True)
                if hidden and case != last:
                    console.print(f"[{len(store.done)}/{total}] {case}")
                last = case
                if getattr(result, "output", "") and row.solver not in logged:
                    logged.add(row.solver)
                    log = results.log_path(store.folder, row.solver)
                    console.print(f"{row.solver}: {row.status}. Its output is kept in {log}.")


def _save_fields(tasks: list[Task], store: Store) -> None:
    """Save the published model's potential and velocity on the first 2-D pair that it ran on."""
    for task in tasks:
        for job in task.jobs if len(task.input_shape) == 2 and task.family not in BORROWED else ():
            model = store.info.models.get(job.model)
            if model and model.record.get("model") == "paper" and task.family in model.families:
                shape, times = task.input_shape, results.TIMES
                ends = task.pairs[0].ends(shape)
                flow = predict(load_published(job.model), ends, Grid.unit(shape))
                potential = np.array([flow.potential(t)[0].numpy() for t in times])
                velocity = np.array([flow.velocity(t)[0].numpy() for t in times])
                density = flow.frames(times, shape)[0].numpy()
                learned = results.Fields(job.model, task.family, density, potential, velocity)
                results.write_fields(store.folder, learned)
                return
