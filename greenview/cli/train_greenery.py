"""`greenview train greenery` and `greenview train patch`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from greenview.cli.extras import require_training_extra
from greenview.errors import InputError
from greenview.training.recipe import FINE_TUNING, PatchRecipe, Recipe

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


def greenery(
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
        from greenview.training.greenery import train_greenery

        train_greenery(data, out, recipe, unlabelled or ())
    typer.echo(f"Wrote the model and its card to {out}", err=True)


def patch(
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
    from greenview.training.patch.training import train_patch

    recipe = PatchRecipe(epochs, batch_size, learning_rate, validation_share, augment, seed, device)
    train_patch(data, out, recipe, greenery=counted or ())
    typer.echo(f"Wrote the model, its card and its training curves to {out}", err=True)


def _fine_tune(
    data: Path, out: Path, start: str, recipe: Recipe, counted: list[str], unlabelled: list[Path]
) -> None:
    from greenview.cli.printing import make_console, plain_table
    from greenview.training.figures import as_table
    from greenview.training.tuning.training import fine_tune_greenery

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
