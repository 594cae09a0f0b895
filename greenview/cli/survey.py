"""The `survey` command."""

from pathlib import Path
from typing import Annotated

import typer

from greenview.cli.jobs import Name


def survey(
    name: Name,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the survey.")],
    images: Annotated[int, typer.Option(min=1, help="Captures to draw.")] = 100,
    raters: Annotated[int, typer.Option(min=1, help="People, who get a page each.")] = 20,
    ratings_per_image: Annotated[int, typer.Option(min=1, help="Raters of each capture.")] = 10,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the draw and the order.")] = 0,
) -> None:
    """Write offline pages on which people rate a sample of a job's captures."""
    from greenview.api import survey as api

    path = api.survey(
        name, folder, images=images, raters=raters, ratings_per_image=ratings_per_image, seed=seed
    )
    typer.echo(
        f"Send {path / 'pages'} to your raters, and tell each which page is theirs.\n"
        f"Put the files that they save in {path}, and give them to `greenview train preference`.",
        err=True,
    )
