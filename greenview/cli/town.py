"""The commands that use the rendered town: `demo` and `render`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from greenview.api.training_options import Sky, Town
from greenview.cli import results


def demo() -> None:
    """Run the whole pipeline on a small rendered town, offline, and write its report."""
    from greenview.api import demo as api
    from greenview.api.status import status
    from greenview.cli.printing import print_status

    typer.echo("The demo's town and photos are rendered, not real.", err=True)
    report = api.demo()
    print_status(status(api.NAME), to_stderr=True)
    typer.echo(err=True)
    results.districts(api.NAME)
    typer.echo(f"\nOpen the report in a browser: {report}", err=True)


def render(
    context: typer.Context,
    out_dir: Annotated[Path, typer.Argument(metavar="OUT_DIR", help="A new or empty folder.")],
    count: Annotated[int, typer.Option(help="How many panoramas.")] = 1000,
    seed: Annotated[int, typer.Option(help="Another seed gives other towns.")] = 0,
    town: Annotated[Town, typer.Option(help="The kind of town.")] = "both",
    sky: Annotated[Sky, typer.Option(help="The weather.")] = "both",
    leaf_off: Annotated[
        bool, typer.Option("--leaf-off", help="Leave the broadleaf trees bare.")
    ] = False,
    narrow: Annotated[
        bool, typer.Option("--narrow", help="Build lanes with hardly a pavement.")
    ] = False,
    slope: Annotated[float, typer.Option(metavar="PERCENT", help="Tilt the land.")] = 0.0,
    width: Annotated[int, typer.Option(metavar="PX", help="Twice the pictures' height.")] = 512,
    samples: Annotated[int, typer.Option(help="Rays per pixel. More smooth the edges.")] = 1,
    camera_height: Annotated[float, typer.Option(metavar="M", help="Above the road.")] = 2.05,
    height_spread: Annotated[
        float, typer.Option(metavar="M", help="Vary each camera's height by up to this much.")
    ] = 0.0,
    heading: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="Face this compass bearing, not along the lane."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Towns to render at once.", show_default="up to 8")
    ] = None,
) -> None:
    """Render panoramas of procedural towns, with exact class masks and depth."""
    from greenview.api import render as api

    # Each worker holds a whole town, so a large host would run short of memory first.
    options: dict[str, Any] = context.params | {"workers": workers or min(os.cpu_count() or 1, 8)}
    api.render(**options)
    typer.echo(f"Rendered {count:,}, listed in {out_dir / 'index.csv'}.", err=True)
