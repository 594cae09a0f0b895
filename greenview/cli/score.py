"""The `score` command."""

import csv
import io
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer


def score(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    model: Annotated[str, typer.Option(help="A shipped model's name, or a folder.")] = "default",
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write each pixel's class to DIR/STEM.png: "
            "1 greenery, 3 sky, 4 building, 5 ground, 0 other.",
        ),
    ] = None,
    views: Annotated[
        Literal["compass", "sphere"],
        typer.Option(help="Score a panorama as four 90° views, or whole."),
    ] = "compass",
    projection: Annotated[
        Literal["flat", "panorama"] | None,
        typer.Option(help="Treat every photo as this, whatever its tags and shape."),
    ] = None,
    device: Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")] = "cpu",
) -> None:
    """Print the Green View Index of each photo as CSV. Photos need no position."""
    from greenview.scoring import FileScore, score_files
    from greenview.tables import spreadsheet_text

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.2f}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    rows = score_files(
        paths, model=model, masks=masks, views=views, projection=projection, device=device
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Any file name must print, whatever the console's code page or the name's own encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(FileScore._fields)
    counts: Counter[str] = Counter()
    for row in rows:
        writer.writerow(map(cell, row))
        sys.stdout.flush()
        counts[row.status] += 1
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    typer.echo(summary or "No files found.", err=True)
