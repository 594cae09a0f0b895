"""`depth`, `train depth` and `evaluate depth`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from greenview.api.training_options import (
    DepthOptions,
    Sky,
    Town,
)
from greenview.cli.flags import Device, ModelOut, Photos, Projection, TableOrJson, with_flags
from greenview.cli.printing import make_console, plain_table, print_file_rows

_MODELS = "default, a model folder, or hf:ORG/NAME."


def _of_renders(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="For rendered sets")


def depth(
    paths: Photos,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets STEM.png for each photo.")],
    fov: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="Flat photos' horizontal field of view. Default: tags."),
    ] = None,
    camera_height: Annotated[
        float | None,
        typer.Option(metavar="M", help="Default: 2.05 for a panorama, 1.6 for a flat photo."),
    ] = None,
    projection: Projection = None,
    model: Annotated[str, typer.Option("--model", "--depth-model", help=_MODELS)] = "default",
    traffic: Annotated[
        bool, typer.Option(help="Map vehicles and people, or what lies behind them.")
    ] = True,
    preview: Annotated[
        bool, typer.Option("--preview", help="Also write each map in colour, to DIR/preview.")
    ] = False,
    rgbd: Annotated[
        bool, typer.Option("--rgbd", help="Also write each photo with depth as alpha, to DIR/rgbd.")
    ] = False,
    device: Device = "cpu",
) -> None:
    """Write 16-bit depth maps (value / 256 = metres along the ray), and print measures as CSV."""
    from greenview.api.depth import FileDepth, depth_files

    rows = depth_files(
        paths, out, fov, camera_height, projection, model, traffic, preview, rgbd, device
    )
    print_file_rows(FileDepth._fields, (row.rounded() for row in rows))


@with_flags(DepthOptions)
def train(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Sets from `greenview render`, or measured sets."),
    ],
    out: ModelOut,
    network: Annotated[
        Literal["pix2pix", "compact"],
        typer.Option(help="Takizawa and Kinugawa's, or the shipped kind."),
    ] = "pix2pix",
    **options: Any,
) -> None:
    """Train a network that estimates depth."""
    from greenview.api.depth import train_depth

    path = train_depth(data, out, network=network, **options)
    typer.echo(f"Wrote the model and its card to {path}", err=True)


def evaluate(
    data: Annotated[Path, typer.Argument(help="A set from `greenview render`, or a measured set.")],
    model: Annotated[
        list[str] | None, typer.Option(help=f"{_MODELS} Repeat it to compare.")
    ] = None,
    output_format: TableOrJson = "table",
    split: Annotated[
        Literal["train", "validation", "test", "all"] | None,
        _of_renders("Default: test."),
    ] = None,
    town: Annotated[Town, _of_renders("Test on one kind of town.")] = "both",
    sky: Annotated[Sky, _of_renders("Test on one kind of weather.")] = "both",
    traffic: Annotated[bool, _of_renders("Include vehicles and people.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the error against distance.")
    ] = None,
    photos: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Photos, or a folder, for --sheet.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the models side by side on --photos.")
    ] = None,
    device: Device = "cpu",
) -> None:
    """Report AbsRel, δ < 1.25, RMSE and the error by distance, in metres, with no rescaling."""
    from greenview.api.depth import evaluate_depth
    from greenview.training.depth.evaluation import as_table

    figures = evaluate_depth(
        data,
        model=model or "default",
        split=split,
        town=town,
        sky=sky,
        traffic=traffic,
        plot=plot,
        photos=photos or (),
        sheet=sheet,
        device=device,
    )
    if output_format == "json":
        typer.echo(json.dumps({name: asdict(each) for name, each in figures.items()}, indent=2))
    else:
        header, *rows = as_table(figures)
        make_console().print(plain_table(header, rows, 1))
