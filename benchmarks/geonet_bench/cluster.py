"""The same tasks on a Dask cluster.

A task holds every solver's solve of one pair, so the times that a ratio compares share a host.
"""

import fcntl
import platform
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from geonet_baselines.protocol import Status
from geonet_bench.execute import Result, execute, failed
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.process import Limits
from geonet_bench.plan import Task
from geonet_bench.references import cache_folder

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def connect(address: str) -> Iterator[Client]:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask. Install geonet-bench[cluster].") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        yield client
    except Exception as error:
        # Dask raises errors of many types for a lost scheduler, so ask whether it still answers.
        if _answers(client):
            raise
        raise ValueError(
            f"The Dask scheduler at {address} was lost. Finished solves are saved; "
            "to go on, repeat the command with --resume."
        ) from error
    finally:
        with suppress(OSError):
            client.close(timeout=2)


def _answers(client: Client) -> bool:
    try:
        client.nthreads(callback_timeout=5)
    except Exception:
        return False
    return client.status == "running"


def on_cluster(
    client: Client, tasks: Iterator[Task], limits: Limits, device: str
) -> Iterator[Result]:
    """Yield results as tasks finish. Dask gives a lost worker's task to another."""
    from distributed import KilledWorker, as_completed

    running: dict[object, Task] = {}
    finished = as_completed(loop=client.loop)
    while True:
        # Few tasks wait at a time, so that those yet to be sent can profit from known timeouts.
        room = 2 * max(1, len(client.nthreads())) - len(running)
        for task in islice(tasks, max(0, room)):
            future = client.submit(_execute_here, _Sealed(task), limits, device, pure=False)
            running[future] = task
            finished.add(future)
        if not running:
            return
        future = next(finished)
        task = running.pop(future)
        try:
            yield from future.result()
        except KilledWorker:
            message = "every Dask worker that took this pair died"
            yield from (failed(job, Status.CRASHED, message) for job in task.jobs)
        except CancelledError as error:
            raise ValueError("Dask cancelled a task. Repeat the command with --resume.") from error


class _Sealed:
    """Keeps Dask from taking a task's dataclasses apart in search of futures."""

    def __init__(self, task: Task) -> None:
        self.task = task


@cache
def _pool(limits: Limits) -> Pool:
    return Pool(limits)


def _execute_here(sealed: _Sealed, limits: Limits, device: str) -> list[Result]:
    # One task at a time on a host, however many Dask workers and threads it has.
    with (cache_folder() / f"{platform.node()}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return list(execute(sealed.task, _pool(limits), device))
