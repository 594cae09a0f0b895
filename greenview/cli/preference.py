"""`train preference`, `evaluate preference` and `explain`."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from greenview.api.training_options import (
    PreferenceOptions,
)
from greenview.cli.flags import ModelOut, Photos, Projection, TableOrJson, with_flags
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


@with_flags(PreferenceOptions)
def train(
    tables: Tables,
    out: ModelOut,
    method: Annotated[str, typer.Option(help=_METHODS)] = "features",
    **options: Any,
) -> None:
    """Learn from people's ratings how they would rate any street."""
    from greenview.api.preference import train_preference

    options["scale"] = _range(options["scale"])
    path = train_preference(tables, out, method=method, **options)
    typer.echo(f"Wrote the model and its card to {path}", err=True)


@with_flags(PreferenceOptions)
def evaluate(
    tables: Tables,
    method: Annotated[
        list[str] | None, typer.Option(help=f"{_METHODS} Repeat it to compare; paper is its four.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Test this trained model, in place of cross-validating.")
    ] = None,
    output_format: TableOrJson = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the histogram and box plots.")
    ] = None,
    **options: Any,
) -> None:
    """Describe ratings, and cross-validate how well they can be predicted."""
    from greenview.api.preference import evaluate_preference
    from greenview.training.files import check_plot_path
    from greenview.training.preference.evaluation import sections, write_plots

    if plot:
        require_training_extra()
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
    paths: Photos,
    model: Annotated[str, typer.Option(help="A folder that `train preference` wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets STEM.png for each photo.")],
    projection: Projection = None,
) -> None:
    """Rate photos, and draw what raises (orange) and lowers (blue) each rating, by Grad-CAM."""
    from greenview.api.preference import explain_each

    rows = explain_each(paths, model, out, projection)
    # Only now is PyTorch known to be there.
    from greenview.training.preference.grad_cam import Explained

    print_file_rows(Explained._fields, rows)


def _range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(-?\d{1,9}(?:\.\d+)?) ?[-–] ?(-?\d{1,9}(?:\.\d+)?)", text.strip())
    if not match:
        raise InputError(f'--scale "{text}" must be the lowest and the highest score, such as 1-5.')
    return float(match[1]), float(match[2])
