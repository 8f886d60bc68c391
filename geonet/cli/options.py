"""The options that ``geonet morph`` and ``geonet barycenter`` share."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option
from typer.core import TyperCommand

Inputs = Annotated[
    list[Path],
    Argument(help="Two or more pictures, TIFF stacks, NIfTI scans, .npy arrays or CSV tables."),
]
Spacing = Annotated[
    str | None,
    Option(
        help="Cell size along each axis, such as 2.5 1 1 for slices, rows, columns. "
        "By default what the files state, else 1."
    ),
]
Invert = Annotated[
    bool | None,
    Option(help="Move the dark or the light. By default the dark on a blank background."),
]
Fit = Annotated[
    Literal["contain", "crop", "pad", "stretch"] | None,
    Option(help="How to match sizes. By default: crop photographs, contain shapes, pad data."),
]
Size = Annotated[
    int | None, Option(min=2, help="Resize the inputs so that the longest side has this length.")
]
Tol = Annotated[float | None, Option(help="The largest residual to accept.")]
Model = Annotated[str | None, Option(help="A shipped model's name or a checkpoint.")]
Device = Annotated[str, Option(help="A torch device, such as cuda.")]
Decimal = Annotated[Literal[".", ","] | None, Option(help="CSV: the decimal mark.")]
Header = Annotated[
    bool | None, Option(help="CSV: whether the first row of numbers labels the columns.")
]
Index = Annotated[bool | None, Option(help="CSV: whether the first column labels the rows.")]

LISTS = ("--spacing", "--weights")
_NUMBERS = re.compile(r"[\d.,e/+-]*(\d[.%]?|nan|inf),?", re.IGNORECASE)


class ListsCommand(TyperCommand):
    """Accept ``--spacing 2 1 1``: Typer has no option with a varying number of values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for word in args:
            if len(joined) > 1 and joined[-2] in LISTS and _NUMBERS.fullmatch(word):
                joined[-1] += f" {word}"
            else:
                joined += word.split("=", 1) if word.partition("=")[0] in LISTS else [word]
        return super().parse_args(ctx, joined)


def cell_sizes(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    sizes = _numbers(text.replace("x", " "))
    if not sizes or min(sizes) <= 0:
        raise ValueError(f"--spacing is {text!r}; give positive cell sizes, such as 2.5 1 1.")
    return sizes


def input_weights(text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    weights = _numbers(text)
    if not weights or min(weights) < 0:
        raise ValueError(
            f"--weights is {text!r}; give a number for each input, none negative, such as 2 1 0.5."
        )
    return weights


def _numbers(text: str) -> tuple[float, ...]:
    """Return a list's numbers, which may be fractions such as 1/3; none unless all are finite."""
    words = (word.partition("/") for word in re.split(r"[\s,]+", text.strip()))
    try:
        numbers = tuple(float(top) / (float(bottom) if bar else 1) for top, bar, bottom in words)
    except ValueError, ZeroDivisionError:
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
