"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from greenview.cli.jobs import Name


def report(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE.html", help="Replaced if it exists.")],
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Default: the job's --place, or its name.")
    ] = None,
) -> None:
    """Write one HTML file to send on: map, table, sample photos and methods."""
    from greenview.api import report as api

    typer.echo(f"Wrote {api.report(name, file, title=title)}. Open it in a browser.", err=True)
