"""``geonet morph``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from geonet.cli import options
from geonet.cli.reporting import report

FRAMES = 25
STRIP_FRAMES = 7
MAX_FRAMES = 10_000


def morph(
    inputs: options.Inputs,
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
    spacing: options.Spacing = None,
    invert: options.Invert = None,
    fit: options.Fit = None,
    size: options.Size = None,
    bounce: Annotated[bool, Option("--bounce", help="Go back to the start as well.")] = False,
    fps: Annotated[float, Option(min=0.1, max=50, help="Frames a second in an animation.")] = 12.5,
    method: Annotated[
        Literal["auto", "operator", "classical"], Option(help="As in geonet.geodesic.")
    ] = "auto",
    tol: options.Tol = None,
    model: options.Model = None,
    device: options.Device = "cpu",
    decimal: options.Decimal = None,
    header: options.Header = None,
    index: options.Index = None,
) -> None:
    """Move one picture, volume or table into another by optimal transport."""
    if len(inputs) < 2:
        raise BadParameter("give a file to start from and a file to end at.", param_hint="INPUTS")
    cell = options.cell_sizes(spacing)
    count = frames or (STRIP_FRAMES if output.suffix.lower() == ".png" else FRAMES)

    from geonet.files.tables import TableLayout
    from geonet.morph.job import Job
    from geonet.morph.keys import Treatment
    from geonet.morph.sequence import run

    solver = {"method": method, "tol": tol, "model": model, "device": device}
    treatment, layout = Treatment(invert, fit, size), TableLayout(decimal, header, index)
    job = Job(tuple(inputs), output, cell, treatment, layout, solver)
    report(lambda bar: run(job, bar, count, bounce, fps))
