"""What a user asks of a training run."""

import dataclasses
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geonet.networks.catalogue import shipped_names
from geonet.networks.checkpoint import frozen
from geonet.settings import require_positive, unknown


@dataclass(frozen=True)
class Options:
    """The options of ``geonet train``. None means the default, or on resuming the saved value."""

    data: str
    output: Path
    model: str | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int | None = None
    batch: int | None = None
    learning_rate: float | None = None
    settings: tuple[str, ...] = ()
    """``key=value`` for fields of the model's configuration."""
    start: str | None = None
    resume: bool = False
    cifar: str | None = None
    device: str = "cpu"
    threads: int | None = None

    def __post_init__(self) -> None:
        for name in ("batch", "learning_rate", "threads"):
            if (value := getattr(self, name)) is not None:
                require_positive(flag(name), value)

    def command(self, model: str, source: str) -> str:
        """Return the command line, with placeholders for the paths of this machine."""
        words = ["geonet", "train", "--model", model, "--data"]
        words += [{"folder": "DIR", "stack": "STACK"}.get(source, source)]
        words += ["--cifar", "DIR"] if source == "cifar" else []
        words += ["--start", self.public_start] if self.public_start else []
        for name in ("minutes", "steps", "seed", "batch", "learning_rate", "threads"):
            if (value := getattr(self, name)) is not None:
                words += [flag(name), str(value).removesuffix(".0")]
        for setting in self.settings:
            words += ["--set", setting]
        words += ["--device", self.device] if self.device != "cpu" else []
        return shlex.join([*words, "-o", "FILE", *(["--resume"] if self.resume else [])])

    @property
    def public_start(self) -> str | None:
        return self.start if self.start in [None, *shipped_names()] else "MODEL"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def configure(config: Any, settings: tuple[str, ...]) -> Any:
    """Return ``config`` with each ``key=value`` applied. Values other than text are JSON."""
    fields = {k: v for k, v in dataclasses.asdict(config).items() if k != "ndim"}
    changes = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if key not in fields:
            present = [f"{name}={json.dumps(value)}" for name, value in fields.items()]
            raise ValueError(f"--set: {unknown('setting', key, fields, present)}")
        if not equals:
            raise ValueError(f"--set {key} has no value. Write it as {key}=VALUE.")
        try:
            changes[key] = _parse(text, fields[key])
        except ValueError:
            raise ValueError(
                f"--set {setting} has the wrong type. "
                f"Write it like the present value, {json.dumps(fields[key])}."
            ) from None
    return dataclasses.replace(config, **changes)


def _parse(text: str, present: Any) -> Any:
    if isinstance(present, str):
        return text
    value = frozen(json.loads(text))
    if isinstance(present, float) and type(value) is int:
        return float(value)
    if present is not None and type(value) is not type(present):
        raise ValueError(text)
    return value
