"""Spreading work over threads that last for one call.

No pool outlives the call, so the caller's process is left as it was and may fork at any time.
"""

import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np
from numba import config

from geonet.arrays.kinds import Array

CORES: int = config.NUMBA_NUM_THREADS
"""The cores that this process may use, unless the variable of that name says otherwise."""

_spreading: ContextVar[bool] = ContextVar("spreading", default=False)


def free_cores() -> int:
    """Return how many threads to use; inside `spread` every core is busy already."""
    return 1 if _spreading.get() else CORES


def spread[T, R](function: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Return ``function`` of each job, in order. Threads take the next job as they finish one."""
    count = min(len(jobs), free_cores())
    if count <= 1:
        return [function(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    waiting, errors = iter(range(len(jobs))), list[BaseException]()

    def work() -> None:
        _spreading.set(True)
        try:
            while not errors and (index := next(waiting, None)) is not None:
                results[index] = function(jobs[index])
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=copy_context().run, args=[work]) for _ in range(count - 1)]
    for thread in others:
        thread.start()
    copy_context().run(work)
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return results


def each[T, R](function: Callable[[T], R], jobs: Sequence[T], like: Array) -> list[R]:
    """`spread` work on NumPy's arrays. Tensors stay in the thread that has torch's modes."""
    if len(jobs) > 1 and type(like) is np.ndarray:
        return spread(function, jobs)
    return [function(job) for job in jobs]


def spread_range(function: Callable[..., object], count: int, parts: int, *args: Any) -> None:
    """Call ``function(first, last, *args)`` on at most ``parts`` pieces of ``range(count)``."""
    parts = min(parts, count, free_cores())
    if parts <= 1:
        function(0, count, *args)
    else:
        spread(
            lambda k: function(count * k // parts, count * (k + 1) // parts, *args), range(parts)
        )
