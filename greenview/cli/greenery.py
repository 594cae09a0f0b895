"""`score`, and the commands that train and evaluate greenery models."""

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from greenview.cli.printing import print_file_rows
from greenview.environment import require_training_extra
from greenview.errors import InputError
from greenview.training.recipe import FINE_TUNING, PatchRecipe, Recipe

if TYPE_CHECKING:
    from greenview.training.greenery.evaluation import Evaluation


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
    from greenview.api.score import FileScore, score_files

    rows = score_files(
        paths, model=model, masks=masks, views=views, projection=projection, device=device
    )
    print_file_rows(FileScore._fields, rows)


_AFRESH, _PATCH = Recipe(), PatchRecipe()

Out = Annotated[Path, typer.Option(help="A new folder for the model.")]
Device = Annotated[str, typer.Option(help="cpu or cuda:N.")]
Seed = Annotated[int, typer.Option(min=0, help="Seeds every random choice.")]
GreeneryLabels = Annotated[
    list[str] | None,
    typer.Option(
        "--greenery",
        metavar="LABEL",
        help="A label of rectangles that counts as greenery; then no other does. Repeatable.",
    ),
]


def _option(name: str, text: str, **limits: Any) -> Any:
    """An option whose default depends on --from."""
    defaults = f"{getattr(_AFRESH, name)}, or {getattr(FINE_TUNING, name)} with --from"
    return typer.Option(help=text, show_default=defaults, **limits)


def train(
    data: Annotated[
        Path, typer.Argument(help="A folder with images/ and labels/ or, with --from, rectangles.")
    ],
    out: Out,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune default or a model folder."),
    ] = None,
    counted: GreeneryLabels = None,
    device: Device = _AFRESH.device,
    steps: Annotated[int | None, _option("steps", "Batches to train on.", min=1)] = None,
    batch_size: Annotated[int | None, _option("batch_size", "Crops a batch.", min=2)] = None,
    learning_rate: Annotated[
        float | None, _option("learning_rate", "AdamW's peak rate.", min=0, max=1)
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A timm vit_* model to fine-tune and then learn from.")
    ] = None,
    teacher_steps: Annotated[
        int, typer.Option(min=1, help="Batches to train the teacher on.")
    ] = _AFRESH.teacher_steps,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(help="A folder of photos for the teacher, or the --from model, to label."),
    ] = None,
    noisy: Annotated[
        list[str] | None, typer.Option(help="A source whose labels the teacher replaces.")
    ] = None,
    weight: Annotated[
        list[str] | None, typer.Option(help="SOURCE=FACTOR: draw a source more or less often.")
    ] = None,
    validation_share: Annotated[
        float | None,
        _option("validation_share", "The share of photos to hold out.", min=0, max=0.9),
    ] = None,
    pretrained: Annotated[
        bool, typer.Option(help="Start from weights downloaded from Hugging Face.")
    ] = _AFRESH.pretrained,
    seed: Seed = _AFRESH.seed,
) -> None:
    """Train or fine-tune the network that finds greenery, sky, buildings and ground."""
    require_training_extra()
    given: dict[str, Any] = {
        "steps": steps,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "validation_share": validation_share,
    }
    recipe = replace(
        _AFRESH if start is None else FINE_TUNING,
        **{name: value for name, value in given.items() if value is not None},
        teacher=teacher,
        teacher_steps=teacher_steps,
        weights=dict(map(_parse_weight, weight or ())),
        noisy=tuple(noisy or ()),
        pretrained=pretrained,
        seed=seed,
        device=device,
    )
    if start is not None:
        _fine_tune(data, out, start, recipe, counted or [], unlabelled or [])
    elif counted or data.is_file():
        raise InputError("Rectangles cannot teach a whole network. Add --from default.")
    else:
        from greenview.training.greenery.segmenter import train_greenery

        train_greenery(data, out, recipe, unlabelled or ())
    typer.echo(f"Wrote the model and its card to {out}", err=True)


def train_patch_model(
    data: Annotated[
        Path, typer.Argument(help="Rectangles: a CSV, LabelMe files, or two folders of crops.")
    ],
    out: Out,
    counted: GreeneryLabels = None,
    device: Device = _PATCH.device,
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the patches.")] = _PATCH.epochs,
    batch_size: Annotated[int, typer.Option(min=2, help="Patches a batch.")] = _PATCH.batch_size,
    learning_rate: Annotated[
        float, typer.Option(min=0, max=1, help="Adam's first rate, which falls to 0.")
    ] = _PATCH.learning_rate,
    validation_share: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of photos to hold out.")
    ] = _PATCH.validation_share,
    augment: Annotated[
        bool, typer.Option(help="Vary colour and grain, for cameras other than the photos'.")
    ] = _PATCH.augment,
    seed: Seed = _PATCH.seed,
) -> None:
    """Train a classifier of 32-pixel cells on rectangles: the chopped picture method."""
    require_training_extra()
    from greenview.training.greenery.patch import train_patch

    recipe = PatchRecipe(epochs, batch_size, learning_rate, validation_share, augment, seed, device)
    train_patch(data, out, recipe, greenery=counted or ())
    typer.echo(f"Wrote the model, its card and its training curves to {out}", err=True)


def _fine_tune(
    data: Path, out: Path, start: str, recipe: Recipe, counted: list[str], unlabelled: list[Path]
) -> None:
    from greenview.cli.printing import make_console, plain_table
    from greenview.training.greenery.fine_tuning import fine_tune_greenery
    from greenview.training.greenery.metrics import as_table

    tuned = fine_tune_greenery(data, out, start, recipe, greenery=counted, unlabelled=unlabelled)
    if tuned.held_out:
        (_, *stages), *rows = as_table(tuned.held_out)
        make_console().print(plain_table(["Held out, where marked", *stages], rows, 1))
    else:
        typer.echo("No photo was held out, so there is no before and after.", err=True)


def _parse_weight(text: str) -> tuple[str, float]:
    source, _, number = text.partition("=")
    try:
        factor = float(number)
    except ValueError:
        factor = math.nan
    if not 0 < factor < math.inf:
        raise InputError(f'--weight "{text}" must be SOURCE=FACTOR, with a factor above 0.')
    return source, factor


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
        Literal["table", "markdown", "json"], typer.Option("--format")
    ] = "table",
) -> None:
    """Print models' IoU, GVI error, cell accuracy and speed side by side."""
    from greenview.cli.printing import make_console, plain_table
    from greenview.training.card import markdown_table
    from greenview.training.greenery.evaluation import evaluate_greenery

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
