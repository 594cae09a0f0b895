"""`train preference`, `evaluate preference` and `explain`."""

import inspect
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from greenview.cli.jobs import Command
from greenview.cli.printing import make_console, plain_table, print_file_rows
from greenview.environment import require_training_extra
from greenview.errors import InputError

_METHODS = "features (the default), resnet or ugscnn. Add +depth to any, and +gvi to features."

Tables = Annotated[
    list[Path],
    typer.Argument(
        metavar="RATINGS.csv...", help="image,preference or image,rater,score; group is optional."
    ),
]
Projection = Annotated[
    Literal["flat", "panorama"] | None,
    typer.Option(help="Treat every photo as this, whatever its tags and shape."),
]


def _flag(kind: type, value: str | None, text: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=value, help=text)]


_FLAGS = {
    "images": _flag(Path, "DIR", "Where paths start from. Default: each table's folder."),
    "scale": _flag(str, "LOW-HIGH", "The ratings' scale, such as 1-5."),
    "projection": Projection,
    "folds": _flag(int, "N", "Parts to cut the images into. Default: 10."),
    "backbone": _flag(str, "NAME", "A timm model, in place of the method's own."),
    "side": _flag(int, "N", "The input's side in pixels. Default: 224, and 256 for resnet."),
    "mesh_level": _flag(int, "N", "The finest mesh of ugscnn. Default: 7."),
    "epochs": _flag(int, "N", "Of resnet and ugscnn. Default: 30."),
    "batch_size": _flag(int, "N", "Default: 200 for resnet, 50 for ugscnn."),
    "learning_rate": _flag(float, "RATE", "Default: 0.05 for resnet, 0.12 for ugscnn."),
    "pretrained": _flag(bool, None, "Start from weights from Hugging Face, as by default."),
    "seed": _flag(int, "N", "Seeds every random choice. Default: 0."),
    "device": _flag(str, "cpu|cuda:N", "Where the networks run. Default: cpu."),
}


def _with_flags(command: Command) -> Command:
    """Replace the command's `**options` by `_FLAGS`. One that is not given arrives as None."""
    *own, _ = inspect.signature(command).parameters.values()
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
        for name, flag in _FLAGS.items()
    ]
    command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    command.__annotations__ |= _FLAGS
    return command


@_with_flags
def train(
    tables: Tables,
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    method: Annotated[str, typer.Option(help=_METHODS)] = "features",
    **options: Any,
) -> None:
    """Learn from people's ratings how they would rate any street."""
    require_training_extra()
    from greenview.api.preference import train_preference

    options["scale"] = _range(options["scale"])
    path = train_preference(tables, out, method=method, **options)
    typer.echo(f"Wrote the model and its card to {path}", err=True)


@_with_flags
def evaluate(
    tables: Tables,
    method: Annotated[
        list[str] | None, typer.Option(help=f"{_METHODS} Repeat it to compare; paper is its four.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Test this trained model, in place of cross-validating.")
    ] = None,
    output_format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the histogram and box plots.")
    ] = None,
    **options: Any,
) -> None:
    """Describe ratings, and cross-validate how well they can be predicted."""
    from greenview.api.preference import evaluate_preference
    from greenview.training.preference.evaluation import check_plot_path, sections, write_plots

    if plot or model is None:
        require_training_extra()
    if plot:
        check_plot_path(plot)
    options["scale"] = _range(options["scale"])
    evaluation = evaluate_preference(tables, method=method, model=model, **options)
    if output_format == "json":
        typer.echo(json.dumps(evaluation.as_json(), indent=2, allow_nan=False))
    else:
        console = make_console()
        for title, (header, *rows) in sections(evaluation):
            console.print(title, plain_table(header, rows, 1), "")
    if plot:
        write_plots(evaluation, plot)


def explain(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    model: Annotated[str, typer.Option(help="A folder that `train preference` wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets STEM.png for each photo.")],
    projection: Projection = None,
) -> None:
    """Rate photos, and draw what raises (orange) and lowers (blue) each rating, by Grad-CAM."""
    require_training_extra()
    from greenview.api.preference import explain_each
    from greenview.training.preference.grad_cam import Explained

    print_file_rows(Explained._fields, explain_each(paths, model, out, projection))


def _range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(-?\d{1,9}(?:\.\d+)?) ?[-–] ?(-?\d{1,9}(?:\.\d+)?)", text.strip())
    if not match:
        raise InputError(f'--scale "{text}" must be the lowest and the highest score, such as 1-5.')
    return float(match[1]), float(match[2])
