"""Long-lived workers, of which one at a time is timed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from geonet_baselines.protocol import Masses, Query, Solution, Status
from geonet_bench.isolation.process import Limits, WorkerProcess
from geonet_bench.isolation.worker import SolveError
from geonet_bench.solvers.spec import Spec

_IMPORT_S = 120.0
_SETUP_S = 60.0  # the least time allowed for `prepare`, which may compile
_BLOAT = 1e9  # bytes held since a large job, at which a worker is replaced


@dataclass(frozen=True)
class Measurement:
    solution: Solution
    median_s: float
    repeats: int
    setup_s: float
    first_call_s: float | None
    peak_mb: float
    extra_mb: float


@dataclass
class _Worker:
    process: WorkerProcess
    loaded: set[Spec] = field(default_factory=set)
    fresh_memory: int = 0
    query: Query | None = None
    warm: dict[Spec, tuple[float, float | None]] = field(default_factory=dict)
    detoured: set[Spec] = field(default_factory=set)


class Pool:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._workers: dict[str, _Worker] = {}
        self._busy: WorkerProcess | None = None
        self._hung: dict[tuple[Spec, Query, Callable[[], Masses]], SolveError] = {}

    def validate(self, specs: Iterable[Spec]) -> None:
        """Raise a ValueError for the first solver that cannot be imported or given its settings."""
        for spec in specs:
            try:
                self._loaded(spec)
            except SolveError as error:
                if error.status != Status.UNAVAILABLE:
                    cause = error.message.removeprefix("ValueError: ")
                    raise ValueError(f"Cannot load the solver {spec.target}: {cause}") from None

    def measure(
        self, spec: Spec, query: Query, ends: Masses, warm_up: Callable[[], Masses], timeout: float
    ) -> Measurement:
        """Time one solve, after a first call on the pair ``warm_up()``; or raise a `SolveError`."""
        if (spec, query, warm_up) in self._hung:
            raise self._hung[spec, query, warm_up]
        worker = self._warm(spec, query, warm_up, timeout)
        process = worker.process
        process.peak = before = process.memory()
        solve = partial(process.call, "solve", spec, ends, self.limits.repeat_s, timeout=timeout)
        solution, median_s, repeats = solve()
        if solution.status == Status.OK and solution.message and spec not in worker.detoured:
            # The solver took a route that its warm-up did not, and may have compiled it just now.
            worker.detoured.add(spec)
            solution, median_s, repeats = solve()
        memory = (process.peak / 1e6, (process.peak - before) / 1e6)
        return Measurement(solution, median_s, repeats, *worker.warm[spec], *memory)

    def rest(self) -> None:
        """Return once no worker uses the processor. One that will not stop is ended."""
        process, self._busy = self._busy, None
        if process and process.alive:
            try:
                quiet = process.call("rest", timeout=10)
            except SolveError:
                quiet = False
            if not quiet:
                process.stop()

    def close(self) -> None:
        for worker in self._workers.values():
            worker.process.stop()

    def _loaded(self, spec: Spec) -> _Worker:
        worker = self._workers.get(spec.process)
        if worker is None or not worker.process.alive:
            if worker:
                worker.process.stop()
            worker = self._workers[spec.process] = _Worker(WorkerProcess(self.limits))
        if self._busy is not worker.process:
            self.rest()
            self._busy = worker.process
        if spec not in worker.loaded:
            worker.process.call("load", spec, timeout=_IMPORT_S)
            worker.loaded.add(spec)
            worker.fresh_memory = worker.fresh_memory or worker.process.memory()
        return worker

    def _warm(
        self, spec: Spec, query: Query, ends: Callable[[], Masses], timeout: float
    ) -> _Worker:
        worker = self._loaded(spec)
        if worker.query != query:
            worker.process.call("forget", timeout=_SETUP_S)
            if worker.process.memory() > worker.fresh_memory + _BLOAT:
                worker.process.stop()
                worker = self._loaded(spec)
            worker.query, worker.warm, worker.detoured = query, {}, set()
        if spec in worker.warm:
            return worker
        setup_s = first_call_s = None
        try:
            setup_s = worker.process.call("prepare", spec, query, timeout=max(timeout, _SETUP_S))
            first_call_s = worker.process.call("solve", spec, ends(), 0.0, timeout=timeout)[1]
        except SolveError as error:
            if setup_s is None and error.status != Status.TIMEOUT:
                raise
            if not worker.process.alive:
                stage = "set-up" if setup_s is None else "the warm-up"
                failure = SolveError(error.status, f"in {stage}, {error.message}")
                if error.status == Status.TIMEOUT:  # the family's other pairs have this warm-up too
                    self._hung[spec, query, ends] = failure
                raise failure from None
            # An exception on the warm-up pair says nothing about the pairs that are scored.
        worker.warm[spec] = (setup_s or 0.0, first_call_s)
        return worker
