"""The training loop."""

import dataclasses
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from geonet.data.source import Source
from geonet.data.streams import Split, stream
from geonet.networks import checkpoint
from geonet.networks.operator import Model, Operator
from geonet.training.optimiser import Optimiser
from geonet.training.record import Record, Row, rounded, write_log

SECONDS_BETWEEN_SAVES = 30
_HISTORY_ROWS = 250
_VALIDATIONS = 10
_VALIDATION_BATCHES = 2
_MOST_SKIPPED_IN_A_ROW = 50


@dataclass(frozen=True)
class Run:
    """A training run at some point of its budget. `fit` advances it in place."""

    model: Model
    optimiser: Optimiser
    source: Source
    record: Record
    path: Path


def fit(
    run: Run,
    stopped: Callable[[], bool] = lambda: False,
    watch: Callable[[Record], None] = lambda record: None,
) -> None:
    """Train until the budget is spent or ``stopped()``, saving on the way and at the end.

    ``watch`` is called after every step.
    """
    record = run.record
    wall, cpu = time.monotonic() - record.seconds, time.process_time() - record.cpu_seconds
    if not record.validation:
        record.validation.append(validate(run))
    _save(run)
    saved_at, before, skipped_in_a_row = record.seconds, record.progress, 0
    window: list[Row] = []
    last = False
    while not last:
        terms = take_step(run)
        window += [terms] if terms else []
        record.steps += 1
        record.skipped += not terms
        record.seconds, record.cpu_seconds = time.monotonic() - wall, time.process_time() - cpu
        skipped_in_a_row = 0 if terms else skipped_in_a_row + 1
        now = record.progress
        if skipped_in_a_row == _MOST_SKIPPED_IN_A_ROW or (now == 1 and not run.optimiser.updates):
            raise FloatingPointError(
                f"Training diverged: the last {skipped_in_a_row} steps had no finite gradient. "
                f"{run.path} holds the last save. Start again with a lower --learning-rate."
            )

        last = now == 1 or record.seconds >= record.budget.seconds or stopped()
        if window and (last or int(now * _HISTORY_ROWS) > int(before * _HISTORY_ROWS)):
            clock = {"seconds": record.seconds, "learning_rate": run.optimiser.rate}
            record.history.append({"step": record.steps} | rounded(clock | _mean(window)))
            window = []
        if int(now * _VALIDATIONS) > int(before * _VALIDATIONS):
            record.validation.append(validate(run))
        if last or record.seconds - saved_at >= SECONDS_BETWEEN_SAVES:
            _save(run)
            saved_at = record.seconds
        before = now
        watch(record)


def validate(run: Run) -> Row:
    """Return the loss, its terms and the flow's residual on pairs that training never draws."""
    run.model.eval()
    rows = []
    for index in range(_VALIDATION_BATCHES):
        # One seed for all runs, so that their figures can be compared.
        ends, grid = run.source.batch("validation", 0, index, run.optimiser.recipe.batch)
        ends = ends.to(run.record.device)
        row = _figures(run.model.losses(ends, grid, _generator("validation", 0, index)))
        if isinstance(run.model, Operator):
            with torch.no_grad():
                row["residual"] = run.model.flow(ends, grid).residual().mean().item()
        rows.append(row)
    run.model.train()
    figures = {name: value for name, value in _mean(rows).items() if math.isfinite(value)}
    return {"step": run.record.steps} | rounded(figures)


def take_step(run: Run) -> Row | None:
    """Return the step's loss and its terms, or None if the step had to be skipped."""
    record = run.record
    ends, grid = run.source.batch("train", record.seed, record.steps, run.optimiser.recipe.batch)
    generator = _generator("train", record.seed, record.steps)
    terms = run.model.losses(ends.to(record.device), grid, generator)
    progress = record.budget.progress(record.steps + 1, record.seconds)
    taken = run.optimiser.descend(torch.stack(list(terms.values())).sum(), progress)
    return _figures(terms) if taken else None


def _generator(split: Split, seed: int, step: int) -> torch.Generator:
    return torch.Generator().manual_seed(int(stream(split, seed, "losses", step).integers(2**63)))


def _figures(terms: dict[str, Tensor]) -> Row:
    values = torch.stack(list(terms.values())).tolist()
    return {"loss": sum(values)} | dict(zip(terms, values, strict=True))


def _mean(rows: list[Row]) -> Row:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


def _save(run: Run) -> None:
    state = run.optimiser.state() if run.record.progress < 1 else None
    checkpoint.save(run.path, run.model, dataclasses.asdict(run.record), state)
    write_log(run.record, run.path)
