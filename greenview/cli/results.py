"""The commands that show, export and report results, and have people rate them."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from greenview.cli.flags import Name
from greenview.measures import ComparedLevel
from greenview.options import Level

if TYPE_CHECKING:
    from greenview.db.results import Rows


Format = Literal["table", "csv", "json"]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print.")]
ShowPoints = Annotated[
    bool,
    typer.Option("--show-points", help="The --points are public, not homes, and may be shown."),
]


def districts(name: Name, output: OutputFormat = "table") -> None:
    """Show each district's Green View Index, with its interval."""
    from greenview.api.results import open_for_reading
    from greenview.cli.printing import print_districts
    from greenview.db.jobs import read_basis
    from greenview.reporting.rows import level_rows

    database, job = open_for_reading(name)
    _print_any_name()
    with database.read() as connection:
        rows = level_rows(connection, job, "district")
        if output == "table":
            groups = list(level_rows(connection, job, "group").records())
            basis = read_basis(connection, job.id)
            print_districts(list(rows.records()), groups[-1] if groups else None, basis.notes)
        else:
            _print_data(rows, output)


def export(
    name: Name,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A .csv, .xlsx, .geojson, .gpkg, .parquet or .png file."
        ),
    ],
    level: Annotated[Level, typer.Option(help="What one row is.")] = "district",
) -> None:
    """Write a job's results as a table, a map layer or a map to print."""
    from greenview.api import results as api

    typer.echo(f"Wrote {api.export(name, file, level=level)}", err=True)


def compare(
    before: Annotated[str, typer.Argument(metavar="A", help="The earlier job.")],
    after: Annotated[str, typer.Argument(metavar="B", help="The later job.")],
    level: Annotated[ComparedLevel, typer.Option(help="What one row is.")] = "district",
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a file in any format of `export`, or an .html report."
        ),
    ] = None,
    show_points: ShowPoints = False,
    output: OutputFormat = "table",
) -> None:
    """Show the change from job A to job B, over the places that both saw."""
    from greenview.api.results import comparison
    from greenview.cli.printing import print_changes

    found = comparison(before, after, level, out, show_points=show_points)
    _print_any_name()
    if output == "table":
        # With a file, thousands of streets or points would only push the total off the screen.
        print_changes([] if out else list(found.rows().records()), found.city, level)
    else:
        _print_data(found.rows(), output)
    if out:
        typer.echo(f"Wrote {out}", err=True)


def _print_data(rows: "Rows", output: Format) -> None:
    from greenview.reporting.tables import print_csv, print_json

    if output == "csv":
        print_csv(rows, sys.stdout)
    else:
        print_json(rows, sys.stdout)


def _print_any_name() -> None:
    """On Windows a pipe gets the computer's own code page, which lacks most scripts."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def report(
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE.html", help="Replaced if it exists.")],
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Default: the job's --place, or its name.")
    ] = None,
    show_points: ShowPoints = False,
    target: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", help="Show which areas and streets reach this GVI."),
    ] = None,
) -> None:
    """Write one HTML file to send on: map, table, sample photos and methods."""
    from greenview.api import pages as api

    path = api.report(name, file, title=title, show_points=show_points, target=target)
    typer.echo(f"Wrote {path}. Open it in a browser.", err=True)


def survey(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the survey.")],
    images: Annotated[int, typer.Option(min=1, help="Captures to draw.")] = 100,
    raters: Annotated[int, typer.Option(min=1, help="People, who get a page each.")] = 20,
    ratings_per_image: Annotated[int, typer.Option(min=1, help="Raters of each capture.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the draw and the order.")] = 0,
    show_points: ShowPoints = False,
) -> None:
    """Write offline pages on which people rate a sample of a job's captures."""
    from greenview.api import pages as api

    path = api.survey(
        name,
        folder,
        images=images,
        raters=raters,
        ratings_per_image=ratings_per_image,
        seed=seed,
        show_points=show_points,
    )
    typer.echo(
        f"Send {path / 'pages'} to your raters, and tell each which page is theirs.\n"
        f"Put the files that they save in {path}, and give them to `greenview train preference`.",
        err=True,
    )
