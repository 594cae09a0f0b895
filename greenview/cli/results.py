"""The commands that show and export results."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from greenview.cli.jobs import Name
from greenview.levels import Level

if TYPE_CHECKING:
    from greenview.db.results import Rows

Format = Literal["table", "csv", "json"]
OutputFormat = Annotated[Format, typer.Option("--format")]


def districts(name: Name, output: OutputFormat = "table") -> None:
    """Show each district's Green View Index, with its interval."""
    from greenview.api.results import open_for_reading
    from greenview.cli.result_tables import print_districts
    from greenview.reporting.rows import level_rows

    database, job = open_for_reading(name)
    _print_any_name()
    with database.read() as connection:
        rows = level_rows(connection, job, "district")
        if output == "table":
            groups = list(level_rows(connection, job, "group").records())
            print_districts(list(rows.records()), groups[-1] if groups else None)
        else:
            _print_data(rows, output)


def export(
    name: Name,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .csv, .xlsx, .geojson, .gpkg or .png file.")
    ],
    level: Annotated[Level, typer.Option(help="What one row is.")] = "district",
) -> None:
    """Write a job's results as a table, a map layer or a map to print."""
    from greenview.api import export as api

    typer.echo(f"Wrote {api.export(name, file, level=level)}", err=True)


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help="The earlier job.")],
    after: Annotated[str, typer.Argument(metavar="B", help="The later job.")],
    output: OutputFormat = "table",
) -> None:
    """Show each district's change from job A to job B, over the places that both saw."""
    from greenview.api.compare import comparison
    from greenview.cli.result_tables import print_changes

    found = comparison(before, after, shapes=False)
    _print_any_name()
    if output == "table":
        print_changes(list(found.districts.records()), found.city)
    else:
        _print_data(found.districts, output)


def _print_data(rows: "Rows", output: Format) -> None:
    from greenview.reporting.text import print_csv, print_json

    if output == "csv":
        print_csv(rows, sys.stdout)
    else:
        print_json(rows, sys.stdout)


def _print_any_name() -> None:
    """On Windows a pipe gets the computer's own code page, which lacks most scripts."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
