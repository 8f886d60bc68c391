"""Running one task: the reference, then each solver in turn, then its score."""

import math
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from geonet.grid import Grid
from geonet_baselines.protocol import Query, Solution, Status
from geonet_bench import references
from geonet_bench.families.catalogue import BORROWED, FAMILIES
from geonet_bench.families.pair import ClosedForm, Pair, Shape
from geonet_bench.families.stacks import DigitStack, KnownMean, Stack
from geonet_bench.isolation.pool import Pool
from geonet_bench.isolation.worker import Arguments, SolveError, settle
from geonet_bench.plan import Job, Task
from geonet_bench.results import KEY, TIMES, TRUTH, ErrorRow, ReferenceRow, Sample, SolveRow, Study
from geonet_bench.results import shape_text as text


@dataclass(frozen=True)
class Outcome:
    solve: SolveRow
    errors: list[ErrorRow] = field(default_factory=list)
    sample: Sample | None = None
    output: str = ""  # the traceback and prints of a solver that crashed or timed out


Result = Outcome | ReferenceRow | Sample


def execute(task: Task, pool: Pool, device: str) -> Iterator[Result]:
    """Yield each result as soon as it is known."""
    if task.warm_up is None:
        yield from (failed(job, Status.UNAVAILABLE, BORROWED[task.family]) for job in task.jobs)
        return
    pair, shape = task.pairs[0], task.output_shape
    truth = _truth(pair, shape)
    if task.check_reference or not isinstance(pair, ClosedForm | Stack):
        yield _reference_row(task, truth)
    if any(_is_sampled(job) for job in task.jobs):
        grids = text(task.input_shape), text(shape)
        yield Sample(TRUTH, "default", task.family, task.index, *grids, truth.frames)
    query = Query(Grid.unit(task.input_shape), Grid.unit(shape), TIMES, device, task.goal)
    for job in task.jobs:
        ends = _Inputs(tuple(task.pairs[: job.spec.batch]), task.input_shape)()
        warm_up = _Inputs((task.warm_up,) * job.spec.batch, task.input_shape)
        try:
            measured = pool.measure(job.spec, query, ends, warm_up, job.timeout_s)
        except SolveError as error:
            yield replace(failed(job, error.status, error.message), output=error.output)
            continue
        timings = {name: value for name, value in vars(measured).items() if name != "solution"}
        yield _score(job, measured.solution, pair, truth, timings)
    pool.rest()


def failed(job: Job, status: Status, message: str) -> Outcome:
    return Outcome(_solve_row(job, status, message))


def _truth(pair: Pair, shape: Shape) -> references.Truth:
    """A stack's truth has, in place of frames, its barycenter or the distances that are checked."""
    if isinstance(pair, KnownMean):
        return references.Truth(pair.barycenter(shape)[None], math.nan)
    if isinstance(pair, DigitStack):
        known = [references.truth(each, shape).distance for each in pair.originals]
        return references.Truth(np.array(known), math.nan, math.nan)
    return references.truth(pair, shape)


@dataclass(frozen=True)
class _Inputs:
    pairs: tuple[Pair, ...]
    shape: Shape

    def __call__(self) -> Arguments:
        """Return the ends ``(2, *shape)`` of one pair, or ``(2, batch, *shape)`` of several."""
        ends = _ends(self)
        settle()  # the harness's own threads must not compete with the solver
        return ends


@lru_cache(maxsize=4)
def _ends(inputs: _Inputs) -> Arguments:
    if isinstance(first := inputs.pairs[0], Stack):
        return first.arguments(inputs.shape)
    made = {pair: pair.ends(inputs.shape) for pair in set(inputs.pairs)}
    ends = [made[pair] for pair in inputs.pairs]
    return ends[0] if len(ends) == 1 else np.stack(ends, axis=1)


def _reference_row(task: Task, truth: references.Truth) -> ReferenceRow:
    pair, shape, numerical, true_error = task.pairs[0], task.output_shape, truth, None
    if isinstance(pair, ClosedForm):
        numerical = references.numerical_truth(pair, shape)
        true_error = references.worst_l1(numerical.frames, truth.frames)
    grids = text(shape), text(references.fine_shape(shape, pair.lattice))
    return ReferenceRow(
        task.family, task.index, *grids, numerical.error, true_error, numerical.seconds
    )


def _is_sampled(job: Job) -> bool:
    row = job.row
    publishable = row.family not in BORROWED
    return row.pair == 0 and row.headline and publishable and Study.ACCURACY in row.study


def _solve_row(job: Job, status: Status, message: str, **columns: Any) -> SolveRow:
    epsilon = dict(job.spec.settings).get("epsilon")
    return SolveRow(
        **asdict(job.row),
        status=status.value,
        message=" ".join(message.split())[:500],
        host=platform.node(),
        batch_size=job.spec.batch,
        epsilon=epsilon if isinstance(epsilon, float) else None,
        model=job.model,
        **columns,
    )


def _score(
    job: Job, solution: Solution, pair: Pair, truth: references.Truth, timings: dict[str, Any]
) -> Outcome:
    """Compare the raw frames with the truth. Nothing is repaired."""
    row = _solve_row(job, solution.status, solution.message, **timings)
    row = replace(row, true_w2=truth.distance, reference_error=truth.error)
    row = replace(row, steps=solution.steps, residual=solution.residual)
    if solution.status not in (Status.OK, Status.NOT_CONVERGED):
        return Outcome(row)
    shape = (len(pair.digits.pixels),) * 2 if isinstance(pair, DigitStack) else truth.frames.shape
    if fault := _fault(solution.masses, shape):
        return Outcome(replace(row, status=Status.INVALID.value, message=fault))
    if isinstance(pair, DigitStack):
        return Outcome(row, _distance_errors(job, solution.masses, truth.frames))
    frames, true = (x.reshape(len(x), -1).astype(float) for x in (solution.masses, truth.frames))
    positive = frames.clip(0)
    repaired = positive / positive.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    side = FAMILIES[row.family].side if row.family in FAMILIES else 1.0
    cell = (side / max(truth.frames.shape[1:])) ** (truth.frames.ndim - 1)
    errors = [
        ErrorRow(
            **asdict(job.row),
            t=t,
            l1=float(abs(frames[at] - true[at]).sum()),
            l1_clipped=float(abs(repaired[at] - true[at]).sum()),
            l2_squared=float(((frames[at] - true[at]) ** 2).sum() / cell),
        )
        for at, t in enumerate(TIMES[: len(true)])
    ]
    row = replace(
        row,
        w2=solution.distance,
        mass_error=float(abs(frames.sum(axis=1) - 1).max()),
        negative_mass=float((positive - frames).sum(axis=1).max()),
    )
    sample = Sample(**{name: getattr(row, name) for name in KEY}, frames=solution.masses)
    return Outcome(row, errors, sample if _is_sampled(job) else None)


def _distance_errors(job: Job, matrix: np.ndarray, known: np.ndarray) -> list[ErrorRow]:
    errors = abs(matrix.diagonal(1)[::2][: len(known)] / known - 1).tolist()
    return [
        ErrorRow(**asdict(job.row), t=k, l1=error, l1_clipped=error, l2_squared=math.nan)
        for k, error in enumerate(errors)
    ]


def _fault(masses: np.ndarray, shape: Shape) -> str:
    if masses.shape != shape:
        return f"returned the shape {masses.shape}, not {shape}"
    if count := np.count_nonzero(~np.isfinite(masses)):
        return f"returned {count} NaN or infinite cells"
    return ""
