"""The `score` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from greenview.cli.file_rows import print_file_rows


def score(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    model: Annotated[
        str, typer.Option(help="default, patch, colour, a model folder or hf:ORG/NAME.")
    ] = "default",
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

    rows = score_files(
        paths, model=model, masks=masks, views=views, projection=projection, device=device
    )
    print_file_rows(FileScore._fields, rows)
