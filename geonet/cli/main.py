"""The ``geonet`` command. Each subcommand imports its heavy code late, so that help is quick."""

import sys

import typer

from geonet.cli.barycenter import barycenter
from geonet.cli.errors import one_line_errors
from geonet.cli.morph import morph
from geonet.cli.options import ListsCommand
from geonet.cli.train import train

app = typer.Typer(
    help="Wasserstein geodesics and barycenters of pictures, volumes and tables.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=ListsCommand)(morph)
app.command(cls=ListsCommand)(barycenter)
app.command()(train)


def main() -> None:
    with one_line_errors():
        status = app(sys.argv[1:] or ["--help"], standalone_mode=False)
    sys.exit(status)
