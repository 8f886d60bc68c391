"""Long-lived workers, of which one at a time is timed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from geonet_baselines.protocol import Query, Status
from geonet_bench.isolation.process import Limits, WorkerProcess
from geonet_bench.isolation.worker import Arguments, SolveError, Timing
from geonet_bench.results import DISTURBED
from geonet_bench.solvers.spec import Spec

Ends = Callable[[], Arguments]  # made on demand, and equal for equal pairs

_IMPORT_S = 120.0
_SETUP_S = 60.0  # the least time allowed for `prepare`, which may compile
_BLOAT = 1e9  # bytes held since a large job, at which a worker is replaced
_RETRIES = 2  # of a disturbed timing
_HOPELESS = 10  # disturbed timings in a row, after which the machine is taken to stay busy


@dataclass(frozen=True)
class Measurement(Timing):
    setup_s: float
    first_call_s: float | None
    peak_mb: float
    extra_mb: float


@dataclass
class _Prepared:
    setup_s: float
    first_call_s: float | None = None
    warmed_on: Ends | None = None
    routes: set[str] = field(default_factory=set)


@dataclass
class _Worker:
    process: WorkerProcess
    loaded: set[Spec] = field(default_factory=set)
    fresh_memory: int = 0
    query: Query | None = None
    prepared: dict[Spec, _Prepared] = field(default_factory=dict)


class Pool:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._workers: dict[str, _Worker] = {}
        self._busy: WorkerProcess | None = None
        self._hung: dict[tuple[Spec, Query, Ends], str] = {}
        self._disturbed_in_a_row = 0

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
        self, spec: Spec, query: Query, ends: Arguments, warm_up: Ends, timeout: float
    ) -> Measurement:
        """Time one solve, after a first call on the pair ``warm_up()``; or raise a `SolveError`."""
        if message := self._hung.get((spec, query, warm_up)):
            raise SolveError(Status.TIMEOUT, f"not run, because for an earlier pair, {message}")
        try:
            process, prepared = self._warm(spec, query, warm_up, timeout)
        except SolveError as error:
            if error.status == Status.TIMEOUT:
                self._hung[spec, query, warm_up] = error.message
            raise
        process.peak = before = process.memory()
        solve = partial(process.call, "solve", spec, ends, self.limits.repeat_s, timeout=timeout)
        timing = solve()
        if timing.route and timing.route not in prepared.routes:
            # The solver took a route that its warm-up did not, and may have compiled it just now.
            prepared.routes.add(timing.route)
            timing = solve()
        return Measurement(
            **vars(self.undisturbed(timing, solve)),
            setup_s=prepared.setup_s,
            first_call_s=prepared.first_call_s,
            peak_mb=process.peak / 1e6,
            extra_mb=(process.peak - before) / 1e6,
        )

    def undisturbed(self, timing: Timing, again: Callable[[], Timing]) -> Timing:
        """Repeat a timing that other load disturbed. If every try is, return the quickest."""
        tries = [timing]
        while timing.waiting > DISTURBED:
            self._disturbed_in_a_row += 1
            if len(tries) > _RETRIES or self._disturbed_in_a_row > _HOPELESS:
                return min(tries, key=lambda tried: tried.median_s)
            tries.append(timing := again())
        self._disturbed_in_a_row = 0
        return timing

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

    def _prepared(self, spec: Spec, query: Query, timeout: float) -> tuple[_Worker, _Prepared]:
        worker = self._loaded(spec)
        if worker.query != query:
            worker.process.call("forget", timeout=_SETUP_S)
            if worker.process.memory() > worker.fresh_memory + _BLOAT:
                worker.process.stop()
                worker = self._loaded(spec)
            worker.query, worker.prepared = query, {}
        if spec not in worker.prepared:
            seconds = worker.process.call("prepare", spec, query, timeout=max(timeout, _SETUP_S))
            worker.prepared[spec] = _Prepared(seconds)
        return worker, worker.prepared[spec]

    def _warm(
        self, spec: Spec, query: Query, warm_up: Ends, timeout: float
    ) -> tuple[WorkerProcess, _Prepared]:
        """Each family has its own warm-up, since its kind of input may take code of its own."""
        worker, prepared = self._prepared(spec, query, timeout)
        if prepared.warmed_on != warm_up:
            try:
                first = worker.process.call("solve", spec, warm_up(), 0.0, timeout=timeout)
                prepared.first_call_s = prepared.first_call_s or first.median_s * spec.batch
                prepared.routes.add(first.route)
            except SolveError as error:
                # An exception on this pair says nothing about the pairs that are scored.
                if not worker.process.alive:
                    message = f"in the warm-up, {error.message}"
                    raise SolveError(error.status, message, error.output) from None
            prepared.warmed_on = warm_up
        return worker.process, prepared
