"""What the user sees while a command works on files."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from typer import echo

if TYPE_CHECKING:
    from rich.progress import Progress

COMPILING = "Compiling the solver for this machine. It takes some seconds, and is then kept."


def report(work: Callable[[Progress], list[str]]) -> None:
    """Run ``work`` under a progress bar, say so if it has to compile, and print its lines."""
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from geonet.arrays.compiling import announcing_compilation

    # The decoders log remarks on harmless metadata, such as a colour profile.
    for library in ("imagecodecs", "nibabel.global", "tifffile"):
        logging.getLogger(library).setLevel(logging.ERROR)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with (
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar,
        announcing_compilation(lambda: console.print(COMPILING, soft_wrap=True)),
    ):
        lines = work(bar)
    echo("\n".join(lines))
