"""``geonet morph``."""

import logging
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option, echo
from typer.core import TyperCommand

COMPILING = "Compiling the solver for this machine. It takes some seconds, and is then kept."
FRAMES = 25
STRIP_FRAMES = 7
MAX_FRAMES = 10_000


class MorphCommand(TyperCommand):
    """Accept ``--spacing 2 1 1``: Typer has no option with a varying number of values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for word in args:
            if joined[-2:-1] == ["--spacing"] and re.fullmatch(r"[\d.,e+-]*\d[.,]?", word):
                joined[-1] += f" {word}"
            else:
                joined.append(word)
        return super().parse_args(ctx, joined)


def morph(
    inputs: Annotated[
        list[Path],
        Argument(help="Two or more pictures, TIFF stacks, NIfTI scans, .npy arrays or CSV tables."),
    ],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="An animated .gif, .webp or .apng, a .png strip, or .tif, .nii, .nii.gz or .npy.",
        ),
    ],
    frames: Annotated[
        int | None,
        Option(
            min=2,
            max=MAX_FRAMES,
            help=f"Frames from one input to the next, both included: {FRAMES} by default, "
            f"{STRIP_FRAMES} in a strip.",
        ),
    ] = None,
    spacing: Annotated[
        str | None,
        Option(
            help="Cell size along each axis, such as 2.5 1 1 for slices, rows, columns. "
            "By default what the files state, else 1."
        ),
    ] = None,
    invert: Annotated[
        bool | None,
        Option(help="Move the dark or the light. By default the dark on a blank background."),
    ] = None,
    fit: Annotated[
        Literal["contain", "crop", "pad", "stretch"] | None,
        Option(help="How to match sizes. By default: crop photographs, contain shapes, pad data."),
    ] = None,
    size: Annotated[
        int | None,
        Option(min=2, help="Resize the inputs so that the longest side has this length."),
    ] = None,
    bounce: Annotated[bool, Option("--bounce", help="Go back to the start as well.")] = False,
    fps: Annotated[float, Option(min=0.1, max=50, help="Frames a second in an animation.")] = 12.5,
    method: Annotated[
        Literal["auto", "operator", "classical"], Option(help="As in geonet.geodesic.")
    ] = "auto",
    tol: Annotated[float | None, Option(help="The largest residual to accept.")] = None,
    model: Annotated[str | None, Option(help="A shipped model's name or a checkpoint.")] = None,
    device: Annotated[str, Option(help="A torch device, such as cuda.")] = "cpu",
    decimal: Annotated[Literal[".", ","] | None, Option(help="CSV: the decimal mark.")] = None,
    header: Annotated[
        bool | None, Option(help="CSV: whether the first row of numbers labels the columns.")
    ] = None,
    index: Annotated[
        bool | None, Option(help="CSV: whether the first column labels the rows.")
    ] = None,
) -> None:
    """Move one picture, volume or table into another by optimal transport."""
    if len(inputs) < 2:
        raise BadParameter("give a file to start from and a file to end at.", param_hint="INPUTS")
    cell_sizes = None if spacing is None else _cell_sizes(spacing)

    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from geonet.arrays.compiling import announcing_compilation
    from geonet.files.tables import TableLayout
    from geonet.morph.job import Job, run
    from geonet.morph.keys import Treatment

    # The decoders log remarks on harmless metadata, such as a colour profile.
    for library in ("imagecodecs", "nibabel.global", "tifffile"):
        logging.getLogger(library).setLevel(logging.ERROR)
    job = Job(
        tuple(inputs),
        output,
        frames or (STRIP_FRAMES if output.suffix.lower() == ".png" else FRAMES),
        cell_sizes,
        Treatment(invert, fit, size),
        bounce,
        fps,
        TableLayout(decimal, header, index),
        {"method": method, "tol": tol, "model": model, "device": device},
    )
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        announcing_compilation(lambda: console.print(COMPILING)),
    ):
        lines = run(job, bar)
    echo("\n".join(lines))


def _cell_sizes(text: str) -> tuple[float, ...]:
    try:
        sizes = tuple(float(word) for word in re.split(r"[\s,x]+", text.strip()))
    except ValueError:
        sizes = ()
    if not sizes or not all(0 < size < math.inf for size in sizes):
        raise ValueError(f"--spacing is {text!r}; give positive cell sizes, such as 2.5 1 1.")
    return sizes
