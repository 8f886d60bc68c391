"""The files of a run: all that a report or a check needs, with no solver or model at hand.

``run.json``        a `RunInfo`
``solves.csv``      a `SolveRow` per solve, failed ones too
``errors.csv``      an `ErrorRow` per time of each solve that gave finite frames
``references.csv``  a `ReferenceRow` per numerical reference
``samples/*.npz``   a `Sample` each: frames of one solver, or the truth, on one pair
``fields.npz``      the `Fields` of the published model on one pair
``logs/*.log``      the tracebacks and output of each solver that crashed or timed out

Errors are fractions, times are seconds and lengths are for a box whose longest side is 1.
"""

import csv
import hashlib
import io
import json
import re
import typing
import zlib
from collections.abc import Iterable
from dataclasses import MISSING, asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from geonet.atomic import replacing

SCHEMA_VERSION = 1
TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)
TRUTH = "truth"  # the solver of a sample that holds the reference
KEY = ["solver", "setting", "family", "pair", "input_shape", "output_shape"]
DISTURBED = 0.25  # a timing whose ``waiting`` is larger was disturbed by other load


class Study(StrEnum):
    ACCURACY = "accuracy"  # the main comparison, sweeps included
    BATCH = "batch"  # time per pair when many pairs are solved in one call
    TRANSFER = "transfer"  # input size against output size
    GRID = "grid"  # cost against grid size
    DIMENSION = "dimension"  # cost against dimension
    EPSILON = "epsilon"  # cost against regularisation
    UNSEEN = "unseen"  # learned models on families they were and were not trained on
    CONVERGENCE = "convergence"  # unrelated solvers approaching the numerical references
    NETWORKS = "networks"  # each network switched off, left untrained, or lent to a peer
    TIMES = "times"  # the cost of frames at other times than `TIMES`
    BARYCENTER = "barycenter"  # the weighted mean of several densities
    DISTANCES = "distances"  # the matrix of W2 among many


@dataclass(frozen=True)
class Row:
    """What names a solve. The columns of `KEY` are unique together."""

    solver: str
    setting: str  # "default", or such as "epsilon=0.001"
    family: str
    pair: int
    input_shape: str  # "32x32"
    output_shape: str
    study: str  # a solve that serves several studies runs once and lists them, space-separated
    variant: str = ""  # "k0=3,k1=2", or the file names of a user's pair
    headline: bool = True  # the setting that stands for its solver in one-row-a-solver tables


@dataclass(frozen=True, kw_only=True)
class SolveRow(Row):
    status: str
    message: str = ""
    median_s: float | None = None  # per pair, NumPy in to NumPy out
    repeats: int | None = None
    first_call_s: float | None = None  # the warm-up on another pair, compilation included
    setup_s: float | None = None  # `Solver.prepare`
    peak_mb: float | None = None  # the worker's resident memory, its libraries included
    extra_mb: float | None = None  # the part of that gained during this solve
    host: str = ""
    batch_size: int = 1
    epsilon: float | None = None
    model: str = ""  # a key of `RunInfo.models`
    mass_error: float | None = None  # |total - 1| at the worst time
    negative_mass: float | None = None  # at the worst time
    w2: float | None = None
    true_w2: float | None = None
    steps: int | None = None
    residual: float | None = None
    reference_error: float | None = None  # estimated L1 error of the truth; 0 for a closed form
    route: str = ""  # how a GeONet method found its answer
    fastest_s: float | None = None  # the quickest of the repeats
    waiting: float | None = None  # the share of the timing spent waiting for a processor
    cpu_s: float | None = None  # of all threads, the mean over the repeats


@dataclass(frozen=True, kw_only=True)
class ErrorRow(Row):
    """A barycenter has one row, at ``t`` = 0. A matrix has one for each distance that is checked:
    ``t`` is its number, and ``l1`` is |W2 / true W2 - 1|."""

    t: float
    l1: float  # of the raw output
    l1_clipped: float  # after clipping at 0 and normalising
    l2_squared: float  # integral over the family's own box of the raw density's squared error


@dataclass(frozen=True)
class ReferenceRow:
    family: str
    pair: int
    output_shape: str
    solved_shape: str
    estimated_error: float  # L1 at the worst time, from the gap to the half-size solve
    true_error: float | None  # against the closed form, where the family has one
    seconds: float


class ModelInfo(BaseModel):
    sha256: str
    parameters: int
    families: list[str]  # the benchmark's families whose kind of input it was trained on
    record: dict[str, Any]  # the checkpoint's training record; empty for weights from elsewhere

    @property
    def training_s(self) -> float | None:
        """The time that training took, less any that it spent waiting for a processor."""
        clocks = (self.record.get(name) for name in ("seconds", "cpu_seconds"))
        return min(filter(None, clocks), default=None)


class RunInfo(BaseModel):
    schema_version: int = SCHEMA_VERSION
    suite: str
    plan: str  # a digest of the jobs; resuming needs the same one
    started: str
    finished: bool = False
    seconds: float = 0.0
    commit: str | None
    versions: dict[str, str]
    hardware: dict[str, str | int | float]  # host, system, processor, cores, memory_gb, device
    threads: int
    seed: int
    timeout_s: float
    memory_gb: float
    models: dict[str, ModelInfo] = {}
    truths: dict[str, str] = {}  # by family; `SolveRow.reference_error` is that truth's error
    notes: list[str] = []  # what was unavailable and how to add it


@dataclass(frozen=True)
class Sample:
    solver: str
    setting: str
    family: str
    pair: int
    input_shape: str
    output_shape: str
    frames: NDArray[np.floating]  # cell masses (len(TIMES), *output shape)


@dataclass(frozen=True)
class Fields:
    model: str
    family: str
    density: NDArray[np.floating]  # (len(TIMES), *shape)
    potential: NDArray[np.floating]  # (len(TIMES), *shape)
    velocity: NDArray[np.floating]  # (len(TIMES), ndim, *shape), in the array's axis order


@dataclass(frozen=True)
class Run:
    """A run's tables. A solve has one row here for each of its studies, so filter on ``study``."""

    folder: Path
    info: RunInfo
    solves: pd.DataFrame
    errors: pd.DataFrame
    references: pd.DataFrame


FILES: dict[type, str] = {
    SolveRow: "solves.csv",
    ErrorRow: "errors.csv",
    ReferenceRow: "references.csv",
}


def shape_text(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def parse_shape(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split("x")))


def protect(text: str) -> str:
    """Return a CSV cell that a spreadsheet shows as text, never as a formula or a number."""
    return text if not text or text[0].isalpha() else "'" + text


def append_rows(folder: Path, kind: type, rows: Iterable[Any]) -> None:
    """Add rows to their table in one write, starting it with its header if it is new."""
    text = io.StringIO()
    writer = csv.writer(text)
    with (folder / FILES[kind]).open("ab") as file:
        if file.tell() == 0:
            writer.writerow(field.name for field in fields(kind))
        for row in rows:
            writer.writerow(
                protect(value) if isinstance(value, str) and not name.endswith("_shape") else value
                for name, value in vars(row).items()
            )
        file.write(text.getvalue().encode(errors="backslashreplace"))


def read_table(folder: Path, kind: type) -> pd.DataFrame:
    """Return a table as it is stored, with missing numbers as NaN and text exactly as given.

    A column that has a default may be absent, as it is from runs made before it was added.
    """
    path = folder / FILES[kind]
    hints = typing.get_type_hints(kind)
    types = {name: hint if hint in (str, int, bool) else float for name, hint in hints.items()}
    try:
        table = pd.read_csv(
            path,
            usecols=lambda name: name in types,
            dtype=types,
            keep_default_na=False,
            na_values={name: ["", "nan"] for name in types if types[name] is float},
        )
    except ValueError as error:
        raise ValueError(f"{path} is not a table that a run wrote: {error}") from error
    for field in fields(kind):
        if field.name not in table:
            if field.default is MISSING:
                raise ValueError(f"{path} is not a table that a run wrote: it has no {field.name}.")
            table[field.name] = pd.Series(field.default, table.index, types[field.name])
        if types[field.name] is str:
            table[field.name] = table[field.name].str.removeprefix("'")
    return table


def write_info(folder: Path, info: RunInfo) -> None:
    with replacing(folder / "run.json") as file:
        file.write(info.model_dump_json(indent=1).encode() + b"\n")


def read_info(folder: Path) -> RunInfo:
    path = folder / "run.json"
    if not path.is_file():
        raise ValueError(f"{folder} holds no run.json; give the --out folder of a run.")
    try:
        stored = json.loads(path.read_bytes())
        version = stored["schema_version"]
        if version == SCHEMA_VERSION:
            return RunInfo.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged, or was not written by geonet-bench.") from error
    raise ValueError(
        f"{path} has format {version} and this geonet-bench reads format {SCHEMA_VERSION}; "
        "use the version that wrote it."
    )


def read_run(folder: Path) -> Run:
    def by_study(kind: type) -> pd.DataFrame:
        table = read_table(folder, kind)
        table = table.assign(study=table["study"].str.split()).explode("study", ignore_index=True)
        return table.astype({"study": str})

    info = read_info(folder)
    references = read_table(folder, ReferenceRow)
    return Run(folder, info, by_study(SolveRow), by_study(ErrorRow), references)


def file_stem(name: str) -> str:
    """Return a safe file name; a checksum keeps apart names that differ in other characters."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
    return plain if plain == name.replace(" ", "-") else f"{plain}-{zlib.crc32(name.encode()):08x}"


def log_path(folder: Path, solver: str) -> Path:
    return folder / "logs" / f"{file_stem(solver)}.log"


def append_log(folder: Path, row: SolveRow, output: str) -> None:
    path = log_path(folder, row.solver)
    path.parent.mkdir(exist_ok=True)
    # Tracebacks hold the machine's paths, and result folders get committed.
    (path.parent / ".gitignore").write_text("*\n")
    place = f"{row.family} pair {row.pair}, {row.input_shape} -> {row.output_shape}"
    with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(f"== {row.solver} [{row.setting}] on {place}: {row.message}\n{output}\n")


def write_sample(folder: Path, sample: Sample) -> None:
    # Users' names are no safe file names.
    name = hashlib.sha256(repr([getattr(sample, key) for key in KEY]).encode()).hexdigest()[:16]
    _write_arrays(folder / "samples" / f"{name}.npz", asdict(sample))


def read_samples(folder: Path) -> list[Sample]:
    return [Sample(**_read_arrays(path)) for path in sorted(folder.glob("samples/*.npz"))]


def write_fields(folder: Path, learned: Fields) -> None:
    _write_arrays(folder / "fields.npz", asdict(learned))


def read_fields(folder: Path) -> Fields | None:
    path = folder / "fields.npz"
    return Fields(**_read_arrays(path)) if path.exists() else None


def _write_arrays(path: Path, values: dict[str, Any]) -> None:
    path.parent.mkdir(exist_ok=True)
    arrays: dict[str, Any] = {
        name: value.astype(np.float32) if isinstance(value, np.ndarray) else value
        for name, value in values.items()
    }
    with replacing(path) as file:
        np.savez_compressed(file, **arrays)


def _read_arrays(path: Path) -> dict[str, Any]:
    with np.load(path) as stored:
        return {name: value if value.ndim else value.item() for name, value in stored.items()}
