"""The training record that a checkpoint carries, and the loss log drawn from it."""

import csv
import math
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from geonet.atomic import replacing
from geonet.data.folders import LOG_SUFFIX
from geonet.settings import require_positive

Row = dict[str, float]


@dataclass(frozen=True)
class Budget:
    """Totals over all resumed runs. The schedule follows ``steps`` if given, else ``minutes``."""

    minutes: float | None = None
    steps: int | None = None

    def __post_init__(self) -> None:
        if self.minutes is None and self.steps is None:
            raise ValueError("Training needs a budget. Give --minutes or --steps.")
        for name, value in (("minutes", self.minutes), ("steps", self.steps)):
            if value is not None:
                require_positive(f"--{name}", value)

    def progress(self, steps: int, seconds: float) -> float:
        """Return the fraction of the schedule that is done."""
        return min(1, steps / self.steps if self.steps else seconds / self.seconds)

    @property
    def seconds(self) -> float:
        return 60 * (self.minutes or math.inf)


@dataclass
class Record:
    """All that training knows besides the tensors. Times and counts add up over resumed runs."""

    model: str
    data: str
    seed: int
    recipe: dict[str, Any]
    """The fields of the `Recipe`, but for the model's configuration."""
    budget: Budget
    command: str = ""
    start: str | None = None
    """The model that gave the first weights, if they were not random."""
    data_digest: str | None = None
    """The SHA-256 of the data's files, if it has any."""
    device: str = "cpu"
    threads: int = 1
    steps: int = 0
    skipped: int = 0
    """Steps that changed nothing because their gradient was not finite."""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    history: list[Row] = field(default_factory=list)
    """step, seconds, learning_rate, then loss and its terms as means since the row before."""
    validation: list[Row] = field(default_factory=list)
    """step, then loss, its terms and residual as means over unseen pairs."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Record:
        fields = fields | {"budget": Budget(**fields["budget"])}
        return cls(**fields)

    @property
    def progress(self) -> float:
        return self.budget.progress(self.steps, self.seconds)


def rounded(row: Row) -> Row:
    """Return ``row`` to five digits, which keeps a checkpoint's metadata small."""
    return {name: float(f"{value:.5g}") for name, value in row.items()}


def log_path(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name.removesuffix('.safetensors')}{LOG_SUFFIX}")


def write_log(record: Record, checkpoint: Path) -> None:
    """Write the history and the validation figures beside the checkpoint, joined on the step."""
    rows = {row["step"]: dict(row) for row in record.history}
    for row in record.validation:
        figures = {f"validation_{name}": value for name, value in row.items() if name != "step"}
        rows.setdefault(row["step"], {"step": row["step"]}).update(figures)
    columns = dict.fromkeys(name for row in rows.values() for name in row)
    with replacing(log_path(checkpoint)) as raw, TextIOWrapper(raw, "utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows(rows[step] for step in sorted(rows))
