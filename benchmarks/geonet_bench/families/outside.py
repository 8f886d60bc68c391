"""A family from the user's own module, named in a suite as "module:name", with its own truth."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Protocol

import numpy as np

from geonet_bench.families.pair import ClosedForm, Shape

_MASS_TOLERANCE = 1e-4  # float32 frames pass, and density values in place of masses do not


class Geodesic(Protocol):
    """What the user's function returns. It may also have `truth`, `error` and `variant`."""

    def frame(self, t: float, shape: Shape) -> np.ndarray: ...

    def distance(self) -> float: ...


@dataclass(frozen=True, eq=False)
class Outside(ClosedForm):
    """Checks the user's answers, since a fault in a truth would be charged to every solver."""

    family: str
    geodesic: Geodesic
    w2: float
    truth: str
    error: float
    variant: str

    def frame(self, t: float, shape: Shape) -> np.ndarray:
        with _blaming(self.family):
            masses = np.asarray(self.geodesic.frame(t, shape), dtype=float)
            call, total = f"frame({t:g}, {shape})", masses.sum()
            if masses.shape != shape:
                raise ValueError(f"{call} has the shape {masses.shape}")
            if not (masses.min() >= 0 and abs(total - 1) < _MASS_TOLERANCE):
                raise ValueError(
                    f"{call} has the total {total:g} and the least cell {masses.min():g}. "
                    "Return non-negative cell masses of total 1"
                )
        return masses / total

    def distance(self) -> float:
        return self.w2


def is_outside(family: str) -> bool:
    return ":" in family and not family.endswith("/")  # a folder's name ends in a slash


def draw_outside(
    family: str, rng: np.random.Generator, lengths: tuple[float, ...], folders: tuple[str, ...]
) -> Outside:
    """Call the function ``family``, whose module is installed or in one of ``folders``."""
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    with _blaming(family):
        drawn = resolve_name(family)(rng, lengths)
        w2, error = float(drawn.distance()), float(getattr(drawn, "error", 0))
        if not (0 <= w2 < math.inf and 0 <= error <= 2):
            raise ValueError(f"its distance is {w2:g} and its error {error:g}")
        truth, variant = getattr(drawn, "truth", ClosedForm.truth), getattr(drawn, "variant", "")
    return Outside(family, drawn, w2, str(truth), error, str(variant))


@contextmanager
def _blaming(family: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removeprefix("ValueError: ").rstrip(".")
        raise ValueError(f"The family {family} cannot be used: {cause}.") from error
