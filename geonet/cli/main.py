"""The ``geonet`` command. Each subcommand imports its heavy code late, so that help is quick."""

import typer

from geonet.cli.errors import one_line_errors
from geonet.cli.morph import morph
from geonet.cli.train import train

app = typer.Typer(
    help="Wasserstein geodesics between images, volumes and tables.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(morph)
app.command()(train)


def main() -> None:
    with one_line_errors():
        app()
