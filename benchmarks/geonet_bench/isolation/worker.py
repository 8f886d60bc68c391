"""The worker process: it loads solvers and times them, one request at a time."""

import os
import resource
import signal
import statistics
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from geonet_baselines.protocol import (
    Goal,
    Masses,
    Query,
    Solution,
    Solver,
    Status,
    UnavailableError,
    UnsupportedError,
)
from geonet_bench.isolation.load import read_clocks, waiting_share
from geonet_bench.solvers.spec import BUILT_IN, Deferred, Spec

Arguments = Masses | tuple[Masses, ...]
"""Those of one solve, one after another: the source and target, unless the goal is another."""

MOST_REPEATS = 25
QUICK_S = 0.25
"""Waking a thread pool can stall one call for 0.1 s, so a solve this quick runs at least thrice."""


class SolveError(Exception):
    """Ends one solve with a status other than ok. ``output`` is what the worker printed."""

    def __init__(self, status: Status, message: str, output: str = "") -> None:
        super().__init__(status, message, output)
        self.status, self.message, self.output = status, message, output


@dataclass(frozen=True)
class Timing:
    """A solution and its columns of ``solves.csv``."""

    solution: Solution
    route: str
    median_s: float
    fastest_s: float
    repeats: int
    waiting: float
    cpu_s: float


class Bench:
    """The requests that a worker answers."""

    def __init__(self) -> None:
        self.solvers: dict[Spec, Solver] = {}
        self.prepared: dict[Spec, Callable[..., Solution]] = {}

    def load(self, spec: Spec) -> None:
        try:
            self.solvers[spec] = spec.build()
        except ImportError as error:
            if spec.target not in BUILT_IN:
                raise
            raise UnavailableError(f"{error}. Install geonet-bench[bench].") from error

    def forget(self) -> None:
        self.prepared.clear()

    def prepare(self, spec: Spec, query: Query) -> float:
        method = "prepare" if query.goal == Goal.GEODESIC else f"prepare_{query.goal}"
        if not hasattr(self.solvers[spec], method):
            raise UnsupportedError(f"it has no method {method}")
        start = time.perf_counter()
        self.prepared[spec] = getattr(self.solvers[spec], method)(query)
        return time.perf_counter() - start

    def solve(self, spec: Spec, ends: Arguments, budget: float) -> Timing:
        """Repeat the solve for ``budget`` seconds."""
        solve, seconds, before = self.prepared[spec], list[float](), read_clocks()
        cpu_s = -time.process_time()
        while _again(seconds, budget):
            # Fresh copies, so that a solver gains nothing from overwriting or recognising them.
            copies = [array.copy() for array in ends]
            start = time.perf_counter()
            solution = solve(*copies)
            if not isinstance(solution, Solution):
                kind = type(solution).__name__
                raise SolveError(Status.INVALID, f"returned a {kind}, not a Solution")
            masses = np.asarray(solution.masses)
            seconds.append(time.perf_counter() - start)
        cpu_s = (cpu_s + time.process_time()) / (len(seconds) * spec.batch)
        waiting, route = waiting_share(before, read_clocks()), ""
        if isinstance(solution, Deferred):
            solution = replace(solution, **solution.details())
            masses, route = np.asarray(solution.masses), str(solution.route)
        times = statistics.median(seconds) / spec.batch, min(seconds) / spec.batch
        return Timing(_plain(solution, masses), route, *times, len(seconds), waiting, cpu_s)

    def rest(self) -> bool:
        return settle()


def _again(seconds: list[float], budget: float) -> bool:
    if not seconds or (budget > 0 and len(seconds) < 3 and seconds[0] < QUICK_S):
        return True
    return sum(seconds) < budget and len(seconds) < MOST_REPEATS


def settle() -> bool:
    """Wait until this process's thread pools stop spinning; False if they go on for a second."""
    for _ in range(500):
        before = time.process_time()
        time.sleep(0.002)
        if time.process_time() - before < 0.0005:
            return True
    return False


def _plain(solution: Solution, masses: np.ndarray) -> Solution:
    """Return a copy made of types that the harness can read without the solver's code."""
    if masses.dtype.kind not in "buif":
        raise SolveError(Status.INVALID, f"returned {masses.dtype} values, not real numbers")
    return Solution(
        masses,
        Status(solution.status),
        None if solution.distance is None else float(solution.distance),
        str(solution.message),
        None if solution.steps is None else int(solution.steps),
        None if solution.residual is None else float(solution.residual),
    )


def _answer(bench: Bench, request: str, arguments: tuple[Any, ...]) -> Any:
    try:
        return getattr(bench, request)(*arguments)
    except SolveError as error:
        return error
    except UnsupportedError as error:
        return SolveError(Status.UNSUPPORTED, str(error))
    except UnavailableError as error:
        return SolveError(Status.UNAVAILABLE, str(error))
    except Exception as error:
        traceback.print_exc()
        return SolveError(Status.CRASHED, f"{type(error).__name__}: {error}")


def _high_water() -> int:
    """Return the most bytes that this process has ever held."""
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    """Answer requests on the descriptor in argv[1], until the pipe in argv[2] closes."""
    connection, bench = Connection(int(sys.argv[1])), Bench()
    threading.Thread(target=_die_with_parent, args=[int(sys.argv[2])], daemon=True).start()
    while True:
        request, arguments = connection.recv()
        before = _high_water()
        answer = _answer(bench, request, arguments)
        connection.send((answer, peak if (peak := _high_water()) > before else 0))
