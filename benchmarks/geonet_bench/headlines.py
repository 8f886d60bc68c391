"""The record of the search for the peers' headline settings, which lies beside its suite."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from geonet.atomic import replacing
from geonet_bench.solvers.spec import Setting

Settings = dict[str, Setting]
Place = tuple[str, str, str, str]  # solver, family, input shape, output shape

AS_ACCURATE = 1.05
"""Errors within this factor tie, and the faster setting then stands for the peer."""
_SPACING = 3  # between the times of the faster settings that a run adds to the headline


class Trial(BaseModel):
    settings: Settings
    error: float | None = None  # the mean over pairs at the worst time; None after any failure
    seconds: float | None = None  # the mean over pairs
    failure: str = ""


class Search(BaseModel):
    place: Place
    chosen: Settings | None  # None if every trial failed
    pairs: int
    budget_s: float
    trials: list[Trial]

    def to_run(self) -> list[Settings]:
        """Return the chosen setting, then again and again the most accurate that is much faster."""
        kept = [trial for trial in self.trials if trial.settings == self.chosen]
        for trial in sorted(self.trials, key=lambda trial: trial.error or 0):
            if kept and trial.seconds and _SPACING * trial.seconds <= (kept[-1].seconds or 0):
                kept.append(trial)
        return [trial.settings for trial in kept]


class Record(BaseModel):
    version: Literal[1] = 1
    searches: list[Search] = []


def record_path(suite: Path) -> Path:
    return suite.with_suffix(".search.json")


def read_record(suite: Path) -> Record:
    path = record_path(suite)
    try:
        return Record.model_validate_json(path.read_bytes()) if path.exists() else Record()
    except ValidationError:
        raise ValueError(
            f"{path} is damaged, or from another version. Delete it and search again."
        ) from None


def write_record(suite: Path, record: Record) -> None:
    with replacing(record_path(suite)) as file:
        file.write(record.model_dump_json(indent=1).encode() + b"\n")
