"""``geonet morph``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def morph(
    source: Annotated[Path, Argument(help="Picture, TIFF stack, .npy or CSV to start from.")],
    target: Annotated[Path, Argument(help="The file to end at.")],
    output: Annotated[Path, Option("--output", "-o", help="A .gif, .png, .tif or .npy file.")],
) -> None:
    """Move one picture, volume or table into another by optimal transport."""
