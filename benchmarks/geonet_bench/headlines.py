"""The record of the search for the peers' headline settings, which lies beside its suite."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from geonet.atomic import replacing
from geonet_bench.solvers.spec import Setting

Settings = dict[str, Setting]
Place = tuple[str, str, str, str]  # solver, family, input shape, output shape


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


class Record(BaseModel):
    version: Literal[1] = 1
    searches: list[Search] = []

    def headlines(self) -> dict[Place, Settings]:
        return {each.place: each.chosen for each in self.searches if each.chosen is not None}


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
