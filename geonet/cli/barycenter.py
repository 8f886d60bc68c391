"""``geonet barycenter``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from geonet.cli import options
from geonet.cli.reporting import report


def barycenter(
    inputs: options.Inputs,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .png, .webp, .gif or .jpg picture, a .csv, .tsv or .txt table, "
            "or .tif, .nii, .nii.gz or .npy.",
        ),
    ],
    weights: Annotated[
        str | None, Option(help="One for each input, such as 2 1 1 or 2,1,1. Equal by default.")
    ] = None,
    spacing: options.Spacing = None,
    invert: options.Invert = None,
    fit: options.Fit = None,
    size: options.Size = None,
    method: Annotated[
        Literal["auto", "classical"], Option(help="As in geonet.barycenter.")
    ] = "auto",
    tol: options.Tol = None,
    model: options.Model = None,
    device: options.Device = "cpu",
    decimal: options.Decimal = None,
    header: options.Header = None,
    index: options.Index = None,
) -> None:
    """Average pictures, volumes or tables by optimal transport."""
    if len(inputs) < 2:
        raise BadParameter("give two or more files to average.", param_hint="INPUTS")
    shares, cell = options.input_weights(weights), options.cell_sizes(spacing)

    from geonet.files.tables import TableLayout
    from geonet.morph.average import run
    from geonet.morph.job import Job
    from geonet.morph.keys import Treatment

    solver = {"method": method, "tol": tol, "model": model, "device": device}
    treatment, layout = Treatment(invert, fit, size), TableLayout(decimal, header, index)
    job = Job(tuple(inputs), output, cell, treatment, layout, solver)
    report(lambda bar: run(job, bar, shares))
