"""`greenview train`: train a model on your own data."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from greenview.cli import depth, preference
from greenview.cli.extras import require_training_extra
from greenview.errors import InputError
from greenview.training.recipe import Recipe

app = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)

_DEFAULTS = Recipe()


@app.command()
def greenery(
    data: Annotated[Path, typer.Argument(help="A folder with images/ and labels/.")],
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    device: Annotated[str, typer.Option(help="cpu or cuda:N.")] = _DEFAULTS.device,
    steps: Annotated[int, typer.Option(min=1, help="Batches to train on.")] = _DEFAULTS.steps,
    batch_size: Annotated[int, typer.Option(min=2, help="Crops a batch.")] = _DEFAULTS.batch_size,
    learning_rate: Annotated[
        float, typer.Option(min=0, max=1, help="AdamW's peak rate.")
    ] = _DEFAULTS.learning_rate,
    teacher: Annotated[
        str | None, typer.Option(help="A timm vit_* model to fine-tune and then learn from.")
    ] = None,
    teacher_steps: Annotated[
        int, typer.Option(min=1, help="Batches to train the teacher on.")
    ] = _DEFAULTS.teacher_steps,
    unlabelled: Annotated[
        list[Path] | None, typer.Option(help="A folder of photos for the teacher to label.")
    ] = None,
    noisy: Annotated[
        list[str] | None, typer.Option(help="A source whose labels the teacher replaces.")
    ] = None,
    weight: Annotated[
        list[str] | None, typer.Option(help="SOURCE=FACTOR: draw a source more or less often.")
    ] = None,
    validation_share: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of each source to hold out.")
    ] = _DEFAULTS.validation_share,
    pretrained: Annotated[
        bool, typer.Option(help="Start from weights downloaded from Hugging Face.")
    ] = _DEFAULTS.pretrained,
    seed: Annotated[int, typer.Option(min=0, help="Seeds every random choice.")] = _DEFAULTS.seed,
) -> None:
    """Train the network that finds greenery, sky, buildings and ground."""
    require_training_extra()
    from greenview.training.greenery import train_greenery

    recipe = Recipe(
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        teacher=teacher,
        teacher_steps=teacher_steps,
        weights=dict(map(_parse_weight, weight or ())),
        noisy=tuple(noisy or ()),
        validation_share=validation_share,
        pretrained=pretrained,
        seed=seed,
        device=device,
    )
    with _progress_on_stderr():
        model = train_greenery(data, out, recipe, unlabelled or ())
    typer.echo(f"Wrote the model and its card to {model.path}", err=True)


app.command("depth")(depth.train)
app.command("preference")(preference.train)


def _parse_weight(text: str) -> tuple[str, float]:
    source, _, number = text.partition("=")
    try:
        factor = float(number)
    except ValueError:
        factor = math.nan
    if not 0 < factor < math.inf:
        raise InputError(f'--weight "{text}" must be SOURCE=FACTOR, with a factor above 0.')
    return source, factor


@contextmanager
def _progress_on_stderr() -> Iterator[None]:
    log, handler = logging.getLogger("greenview.training"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
