"""`depth`, `train depth` and `evaluate depth`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from greenview.cli.printing import make_console, plain_table, print_file_rows
from greenview.environment import require_training_extra

_MODELS = "default, a model folder, or hf:ORG/NAME."

Device = Annotated[str, typer.Option(help="cpu, cuda or cuda:N.")]
Town = Literal["centre", "suburb", "both"]
Sky = Literal["blue", "cloudy", "both"]


def _of(network: str, text: str, value: str | None = None) -> Any:
    return typer.Option(metavar=value, help=text, rich_help_panel=f"For {network}")


def depth(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets STEM.png for each photo.")],
    fov: Annotated[
        float | None,
        typer.Option(metavar="DEG", help="Flat photos' horizontal field of view. Default: tags."),
    ] = None,
    camera_height: Annotated[
        float | None,
        typer.Option(metavar="M", help="Default: 2.05 for a panorama, 1.6 for a flat photo."),
    ] = None,
    projection: Annotated[
        Literal["flat", "panorama"] | None,
        typer.Option(help="Treat every photo as this, whatever its tags and shape."),
    ] = None,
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
    print_file_rows(FileDepth._fields, rows)


def train(
    context: typer.Context,
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Sets from `greenview render`, or measured sets."),
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    network: Annotated[
        Literal["pix2pix", "compact"],
        typer.Option(help="Takizawa and Kinugawa's, or the shipped kind."),
    ] = "pix2pix",
    batch_size: Annotated[
        int | None, typer.Option(help="Default: 50 for pix2pix, 16 for compact.")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="Default: 0.0002 for pix2pix, 0.004 for compact.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds every random choice. Default: 0.")] = None,
    town: Annotated[Town | None, _of("pix2pix", "Train on one kind of town.")] = None,
    sky: Annotated[Sky | None, _of("pix2pix", "Train on one kind of weather.")] = None,
    epochs: Annotated[int | None, _of("pix2pix", "Default: 200.")] = None,
    l1_weight: Annotated[float | None, _of("pix2pix", "The paper's λ. Default: 100.")] = None,
    rotations: Annotated[int | None, _of("pix2pix", "Of each panorama. Default: 20.")] = None,
    side: Annotated[int | None, _of("pix2pix", "The input's side. Default: 256.", "PX")] = None,
    width: Annotated[int | None, _of("pix2pix", "First layer's channels. Default: 64.")] = None,
    resume: Annotated[bool | None, _of("pix2pix", "Go on from the checkpoint in --out.")] = None,
    max_minutes: Annotated[float | None, _of("pix2pix", "Begin no epoch after this.")] = None,
    device: Annotated[str | None, _of("pix2pix", "cpu, the default, or cuda:N.")] = None,
    views: Annotated[int | None, _of("compact", "Random views to draw. Default: 4000.")] = None,
    steps: Annotated[int | None, _of("compact", "Batches to train on. Default: 3000.")] = None,
    start: Annotated[str | None, _of("compact", "Fine-tune default, or a folder.", "MODEL")] = None,
    validation_share: Annotated[
        float | None, _of("compact", "The share of a measured set to hold out. Default: 0.1.")
    ] = None,
) -> None:
    """Train a network that estimates depth."""
    require_training_extra()
    from greenview.api.depth import train_depth

    path = train_depth(**context.params)
    typer.echo(f"Wrote the model and its card to {path}", err=True)


def evaluate(
    data: Annotated[Path, typer.Argument(help="A set from `greenview render`, or a measured set.")],
    model: Annotated[
        list[str] | None, typer.Option(help=f"{_MODELS} Repeat it to compare.")
    ] = None,
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    split: Annotated[
        Literal["train", "validation", "test", "all"] | None,
        _of("rendered sets", "Default: test."),
    ] = None,
    town: Annotated[Town, _of("rendered sets", "Test on one kind of town.")] = "both",
    sky: Annotated[Sky, _of("rendered sets", "Test on one kind of weather.")] = "both",
    traffic: Annotated[bool, _of("rendered sets", "Include vehicles and people.")] = False,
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
    if plot or sheet:
        require_training_extra()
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
