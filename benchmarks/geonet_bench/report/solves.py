"""A run as one data frame with a row for each solve, and the summaries of it.

An *entry* is one solver at one setting on one case. The frame has the columns of ``solves.csv``
and those that `load` adds.
"""

import math
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd

from geonet_bench.report.roster import AUTO, LIBRARY, OPERATOR, PUBLISHED, ROSTER, rank
from geonet_bench.results import DISTURBED, KEY, TIMES, Run, Study, parse_shape, read_run

NOT_ATTEMPTED = ("unsupported", "unavailable")


@dataclass(frozen=True)
class Focus:
    """The solver that the answers, speed-ups, dominance and pay-back are about."""

    solver: str = AUTO
    label: str | None = None
    training_s: float | None = None

    def label_of(self, solver: str) -> str:
        return self.label if self.label and solver == self.solver else solver

    def __str__(self) -> str:
        return self.label_of(self.solver)


@dataclass(frozen=True)
class Results:
    run: Run
    solves: pd.DataFrame  # ordered by family as run, then by size, then by solver
    focus: Focus

    def study(self, *studies: Study) -> pd.DataFrame:
        """Return the solves of these studies, but for the unsupported and unavailable."""
        wanted = self.solves["study"].isin(studies) & self.solves["tried"]
        return self.solves[wanted].drop_duplicates(["entry", "pair"])


def load(folder: Path, focus: Focus | None = None) -> Results:
    run = _with_short_model_names(read_run(folder))
    solvers = list(dict.fromkeys(run.solves["solver"]))
    if focus and focus.solver not in solvers:
        raise ValueError(f"{folder} has no solver {focus.solver!r}; it has {', '.join(solvers)}.")
    if focus and focus.label != focus.solver and focus.label in solvers:
        raise ValueError(f"The label {focus.label!r} is another solver's name. Choose another.")
    outside = [solver for solver in solvers if solver not in ROSTER]
    focus = focus or Focus(outside[0] if outside and AUTO not in solvers else AUTO)
    solves = _with_roles(_with_cases(_with_errors(run)), run, focus)
    solves["family_order"] = solves.groupby("family", sort=False).ngroup()
    order = ["family_order", "ndim", "cells", "output_cells", "case", "rank", "solver"]
    solves = solves.sort_values([*order, "headline", "pair"], ascending=[True] * 7 + [False, True])
    solves["entry"] = solves.groupby(["case", "solver", "setting"], sort=False).ngroup()
    return Results(run, solves.sort_values(["entry", "pair"], ignore_index=True), focus)


def _with_short_model_names(run: Run) -> Run:
    """Name checkpoints by as much of their absolute paths as tells them apart."""
    if paths := [Path(name) for name in run.info.models if Path(name).is_absolute()]:
        root = os.path.commonpath([path.parent for path in paths]).rstrip("/") + "/"
        run.info.models = {k.removeprefix(root): model for k, model in run.info.models.items()}
        run.solves["model"] = run.solves["model"].str.removeprefix(root)
        run.solves["setting"] = run.solves["setting"].str.replace(f"model={root}", "model=")
    return run


def _with_errors(run: Run) -> pd.DataFrame:
    """Add ``error`` and ``l2_squared`` at the worst time, and columns such as ``l1 0.25``."""
    errors = run.errors.drop_duplicates([*KEY, "t"]).set_index(KEY)
    table = errors.groupby(KEY).agg(
        error=("l1", "max"), mean_error=("l1", "mean"), l2_squared=("l2_squared", "max")
    )
    for t in TIMES:
        table = table.join(errors.loc[errors["t"] == t, ["l1", "l2_squared"]].add_suffix(f" {t:g}"))
    solves = run.solves.merge(table.reset_index(), "left", KEY)
    scored, tried = solves["error"].notna(), ~solves["status"].isin(NOT_ATTEMPTED)
    return solves.assign(
        scored=scored,  # it gave frames, converged or not
        tried=tried,
        failed=tried & (solves["status"] != "ok"),
        seconds=solves["median_s"].where(scored),
        timed_on=solves["host"].where(scored),
        disturbed=scored & (solves["waiting"] > DISTURBED),
        w2_error=(solves["w2"] / solves["true_w2"].where(solves["true_w2"] > 0) - 1).abs(),
    )


def _with_cases(solves: pd.DataFrame) -> pd.DataFrame:
    given, drawn = solves["input_shape"], solves["output_shape"]
    grids = given.where(given == drawn, given + " to " + drawn)
    shape, output = given.map(parse_shape), drawn.map(parse_shape)
    return solves.assign(
        case=solves["family"] + " " + grids,
        grids=grids,
        ndim=shape.map(len),
        side=shape.map(max),
        cells=shape.map(math.prod),
        output_side=output.map(max),
        output_cells=output.map(math.prod),
    )


def _with_roles(solves: pd.DataFrame, run: Run, focus: Focus) -> pd.DataFrame:
    solver, setting, models = solves["solver"], solves["setting"], run.info.models
    label, geonets = solver.map(focus.label_of).astype(str), LIBRARY + PUBLISHED
    seconds = {name: model.training_s for name, model in models.items()}
    # The default and the network alone are charged for both of their networks.
    second = solves["ndim"].map(lambda n: seconds.get(f"reconstruction-{n}d") or 0).astype(float)
    training = solves["model"].map(seconds).astype(float) + second * solver.isin([AUTO, OPERATOR])
    seen = [(name, family) for name, model in models.items() for family in model.families]
    return solves.assign(
        label=label,
        name=label.where(setting == "default", label + " (" + setting.str.replace(",", ", ") + ")"),
        rank=solver.map(rank),
        truth=solves["family"].map(lambda family: run.info.truths.get(family, "")),
        focus=solver == focus.solver,
        # The GeONets are no peers of one another, but they are of any other solver.
        peer=~solver.isin(geonets if focus.solver in geonets else [focus.solver]),
        training_s=training.mask(
            (solver == focus.solver) & bool(focus.training_s), focus.training_s
        ),
        familiar=pd.MultiIndex.from_frame(solves[["model", "family"]]).isin(seen),
    )


_SAME_IN_AN_ENTRY = """
    entry case family grids output_shape ndim side cells output_side output_cells solver setting
    label name rank focus peer model familiar training_s epsilon host variant truth
"""
FIGURES: dict[str, tuple[str, Any]] = {name: (name, "first") for name in _SAME_IN_AN_ENTRY.split()}
FIGURES |= {
    "pairs": ("pair", "size"),
    "scored": ("scored", "sum"),
    "failed": ("failed", "sum"),
    "error": ("error", "mean"),
    "seconds": ("seconds", "median"),
    "cpu_s": ("cpu_s", "median"),
    "disturbed": ("disturbed", "mean"),
    "first_call_s": ("first_call_s", "median"),
    "setup_s": ("setup_s", "median"),
    "hosts": ("timed_on", "nunique"),
    "steps": ("steps", "mean"),
    "peak_mb": ("peak_mb", "max"),
    "reference_error": ("reference_error", "mean"),
}
STATUS = ("status", mode)
ROUTES = ("route", lambda routes: Counter(filter(None, routes)).most_common())


def summarise(solves: pd.DataFrame, *by: str, **more: tuple[str, Any]) -> pd.DataFrame:
    """Return `FIGURES` and ``more`` for each entry, or for each part of one with the same ``by``.

    An entry that was timed on several hosts has no time.
    """
    entries = solves.groupby(["entry", *by]).agg(**FIGURES, **more).reset_index(drop=True)
    return entries.assign(seconds=entries["seconds"].where(entries["hosts"] == 1))


def headlines(solves: pd.DataFrame) -> pd.DataFrame:
    """Keep the one setting that stands for each solver on each case."""
    return solves[solves["entry"] == solves.groupby(["case", "solver"])["entry"].transform("min")]


def only(solves: pd.DataFrame, *solvers: str) -> pd.DataFrame:
    """Return the solves of these solvers at their headline settings."""
    return headlines(solves[solves["solver"].isin(solvers)])


def rows(frame: pd.DataFrame) -> list[Any]:
    return list(frame.itertuples(index=False))


def groups(frame: pd.DataFrame, *by: str) -> list[pd.DataFrame]:
    return [part for _, part in frame.groupby(list(by), sort=False)]
