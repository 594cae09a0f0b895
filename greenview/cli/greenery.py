"""`score`, and the commands that train and evaluate greenery models."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from greenview.api.training_options import (
    FineTuningOptions,
    GreeneryOptions,
    PatchOptions,
)
from greenview.cli.flags import Device, ModelOut, Photos, Projection, with_flags
from greenview.cli.printing import make_console, plain_table, print_file_rows
from greenview.errors import InputError
from greenview.options import VIEWS_HELP

if TYPE_CHECKING:
    from greenview.training.greenery.evaluation import Evaluation


def score(
    paths: Photos,
    model: Annotated[
        str, typer.Option(help="default, patch, colour, a model folder or hf:ORG/NAME.")
    ] = "default",
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write each pixel's class to DIR/STEM.png: "
            "0 other, 1 tree, 2 grass, 3 sky, 4 building, 5 ground, 6 dormant, 255 not seen.",
        ),
    ] = None,
    overlays: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Write each photo with its classes tinted to DIR/STEM.png."
        ),
    ] = None,
    views: Annotated[
        Literal["compass", "sphere", "equirectangular"],
        typer.Option(help=VIEWS_HELP, metavar="SCHEME"),
    ] = "compass",
    projection: Projection = None,
    device: Device = "cpu",
) -> None:
    """Print the Green View Index of each photo as CSV. Photos need no position."""
    from greenview.api.score import COLUMNS, score_files

    rows = score_files(
        paths,
        model=model,
        masks=masks,
        overlays=overlays,
        views=views,
        projection=projection,
        device=device,
    )
    print_file_rows(COLUMNS, (row.cells() for row in rows))


@with_flags(GreeneryOptions, FineTuningOptions)
def train(
    data: Annotated[
        Path, typer.Argument(help="A folder with images/ and labels/ or, with --from, rectangles.")
    ],
    out: ModelOut,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Go on from default or a model folder."),
    ] = None,
    **options: Any,
) -> None:
    """Train or fine-tune the network that finds greenery, sky, buildings and ground."""
    from greenview.api.greenery import train_greenery

    options["weight"] = dict(map(_parse_weight, options["weight"] or ()))
    if start is None or options["teacher"]:
        train_greenery(data, out, start, **options)
    else:
        _fine_tune(data, out, start, options)
    typer.echo(f"Wrote the model and its card to {out}", err=True)


@with_flags(PatchOptions)
def train_patch_model(
    data: Annotated[
        Path, typer.Argument(help="Rectangles: a CSV, LabelMe files, or two folders of crops.")
    ],
    out: ModelOut,
    **options: Any,
) -> None:
    """Train a classifier of 32-pixel cells on rectangles: the chopped picture method."""
    from greenview.api.greenery import train_patch

    train_patch(data, out, **options)
    typer.echo(f"Wrote the model, its card and its training curves to {out}", err=True)


def _fine_tune(data: Path, out: Path, start: str, options: dict[str, Any]) -> None:
    from greenview.api.greenery import fine_tune_greenery
    from greenview.training.greenery.metrics import as_table

    afresh = ("noisy", "judgements", "cache", "resume")
    if any(options[option] for option in afresh) or options["pretrained"] is False:
        raise InputError(
            "With --from, --noisy, --judgements, --cache, --resume and --no-pretrained need a "
            "--teacher."
        )
    tuning = {option: options[option] for option in FineTuningOptions.__annotations__}
    tuned = fine_tune_greenery(data, out, start, **tuning)
    if tuned.held_out:
        (_, *stages), *rows = as_table(tuned.held_out)
        make_console().print(plain_table(["Held out, where marked", *stages], rows, 1))
    else:
        typer.echo("No photo was held out, so there is no before and after.", err=True)


def _parse_weight(text: str) -> tuple[str, float]:
    source, _, factor = text.partition("=")
    try:
        return source, float(factor)
    except ValueError:
        raise InputError(f'--weight "{text}" must be SOURCE=FACTOR, such as summer=2.') from None


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A folder with images/ and labels/, or a CSV of rated grids.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(help="default, patch, colour, a model folder or hf:ORG/NAME. Repeatable."),
    ] = None,
    worst: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw each model's worst photos.")
    ] = None,
    output_format: Annotated[
        Literal["table", "markdown", "json"], typer.Option("--format", help="How to print.")
    ] = "table",
) -> None:
    """Print models' IoU, GVI error, cell accuracy and speed side by side."""
    from greenview.api.greenery import evaluate_greenery
    from greenview.training.card import markdown_table

    evaluations = evaluate_greenery(data, model or "default", worst=worst)
    if output_format == "json":
        typer.echo(json.dumps([_record(evaluation) for evaluation in evaluations], indent=2))
        return
    for at, table in enumerate(_tables(evaluations)):
        if at:
            typer.echo()
        if output_format == "markdown":
            typer.echo(markdown_table(table))
        else:
            make_console().print(plain_table(table[0], table[1:], 1))


def _record(evaluation: "Evaluation") -> dict[str, object]:
    record = asdict(evaluation)
    return {"model": record.pop("model"), **record.pop("figures"), **record}


def _tables(evaluations: list["Evaluation"]) -> list[list[list[str]]]:
    """A table for each source, with a column for each model."""
    from greenview.training.greenery.metrics import as_table

    sources = list(dict.fromkeys(evaluation.source for evaluation in evaluations))
    tables = []
    # With one source, the table of all sources would repeat it.
    for source in sources[:1] if len(sources) == 2 else sources:
        columns = [evaluation for evaluation in evaluations if evaluation.source == source]
        table = as_table({column.model: column.figures for column in columns})
        table[0][0] = source
        tables.append([*table, ["CPU ms a photo", *(f"{c.cpu_ms:.1f}" for c in columns)]])
    return tables
