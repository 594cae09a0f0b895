"""`train preference`, `evaluate preference` and `explain`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from greenview.cli.extras import require_training_extra
from greenview.cli.file_rows import print_file_rows
from greenview.cli.printing import make_console, plain_table
from greenview.errors import InputError
from greenview.training.preference.recipe import MIN_FOLDS, Recipe

if TYPE_CHECKING:
    from greenview.models.preference.method import Method

_DEFAULTS = Recipe()
_METHODS = "features (the default), resnet or ugscnn. Add +depth to any, and +gvi to features."
# The families of method on which an option has an effect.
_USED_BY = {
    "method": ("features", "resnet", "ugscnn"),
    "folds": ("features", "resnet", "ugscnn"),
    "seed": ("features", "resnet", "ugscnn"),
    "backbone": ("features", "resnet"),
    "side": ("features", "resnet"),
    "pretrained": ("features", "resnet"),
    "epochs": ("resnet", "ugscnn"),
    "batch_size": ("resnet", "ugscnn"),
    "learning_rate": ("resnet", "ugscnn"),
    "mesh_level": ("ugscnn",),
}

Tables = Annotated[
    list[Path],
    typer.Argument(
        metavar="RATINGS.csv...", help="image,preference or image,rater,score; group is optional."
    ),
]
Images = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where paths start from. Default: each table's folder."),
]
Range = Annotated[
    str | None, typer.Option(metavar="LOW-HIGH", help="The ratings' scale, such as 1-5.")
]
Projection = Annotated[
    Literal["flat", "panorama"] | None,
    typer.Option(help="Treat every photo as this, whatever its tags and shape."),
]
Folds = Annotated[int, typer.Option(min=MIN_FOLDS, help="Parts to cut the images into.")]
Backbone = Annotated[str | None, typer.Option(help="A timm model, in place of the method's own.")]
Side = Annotated[int | None, typer.Option(min=32, max=1024, help="The input's side in pixels.")]
MeshLevel = Annotated[int | None, typer.Option(min=2, max=8, help="UGSCNN's finest. Default: 7.")]
Epochs = Annotated[int, typer.Option(min=1, help="Of resnet and ugscnn.")]
BatchSize = Annotated[int | None, typer.Option(min=2, help="Default: the paper's.")]
Rate = Annotated[float | None, typer.Option(min=1e-6, max=1, help="Default: the paper's.")]
Pretrained = Annotated[bool, typer.Option(help="Start from weights downloaded from Hugging Face.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds every random choice.")]
Device = Annotated[str, typer.Option(help="cpu or cuda:N.")]


def train(
    context: typer.Context,
    tables: Tables,
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    method: Annotated[str, typer.Option(help=_METHODS)] = "features",
    images: Images = None,
    scale: Range = None,
    projection: Projection = None,
    folds: Folds = _DEFAULTS.folds,
    backbone: Backbone = None,
    side: Side = None,
    mesh_level: MeshLevel = None,
    epochs: Epochs = _DEFAULTS.epochs,
    batch_size: BatchSize = None,
    learning_rate: Rate = None,
    pretrained: Pretrained = _DEFAULTS.pretrained,
    seed: Seed = _DEFAULTS.seed,
    device: Device = _DEFAULTS.device,
) -> None:
    """Learn from people's ratings how they would rate any street."""
    from greenview.training.preference.ratings import read_ratings

    (chosen,) = _choose(context, [method], backbone, side, mesh_level)
    ratings = read_ratings(tables, images=images, scale=_range(scale), projection=projection)
    require_training_extra()
    from greenview.training.preference.training import train_preference

    recipe = Recipe(folds, epochs, batch_size, learning_rate, pretrained, seed, device)
    model = train_preference(ratings, out, chosen, recipe)
    typer.echo(f"Wrote the model and its card to {model.path}", err=True)


def evaluate(
    context: typer.Context,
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
    images: Images = None,
    scale: Range = None,
    projection: Projection = None,
    folds: Folds = _DEFAULTS.folds,
    backbone: Backbone = None,
    side: Side = None,
    mesh_level: MeshLevel = None,
    epochs: Epochs = _DEFAULTS.epochs,
    batch_size: BatchSize = None,
    learning_rate: Rate = None,
    pretrained: Pretrained = _DEFAULTS.pretrained,
    seed: Seed = _DEFAULTS.seed,
    device: Device = _DEFAULTS.device,
) -> None:
    """Describe ratings, and cross-validate how well they can be predicted."""
    from greenview.training.preference.ratings import read_ratings
    from greenview.training.preference.tables import sections

    if plot:
        require_training_extra()
        from greenview.training.preference import plots

        plots.check_plot_path(plot)
    if model is None:
        from greenview.models.preference.method import PAPER_METHODS

        given = method or ["features"]
        names = [name for each in given for name in (PAPER_METHODS if each == "paper" else [each])]
        methods = _choose(context, names, backbone, side, mesh_level)
        ratings = read_ratings(tables, images=images, scale=_range(scale), projection=projection)
        require_training_extra()
        from greenview.training.preference.cross_validation import cross_validate

        recipe = Recipe(folds, epochs, batch_size, learning_rate, pretrained, seed, device)
        evaluation = cross_validate(ratings, methods, recipe)
    else:
        from greenview.models.preference import open_preference, open_preference_model
        from greenview.training.preference.evaluation import evaluate_model

        _refuse_idle(context, ["scale", *_USED_BY], "with --model, which is trained already")
        trained = open_preference(open_preference_model(model), device)
        ratings = read_ratings(tables, images=images, scale=trained.scale, projection=projection)
        evaluation = evaluate_model(trained, ratings)

    if output_format == "json":
        typer.echo(json.dumps(evaluation.as_json(), indent=2, allow_nan=False))
    else:
        console = make_console()
        for title, (header, *rows) in sections(evaluation):
            console.print(title, plain_table(header, rows, 1), "")
    if plot:
        plots.write_plots(evaluation, plot)


def explain(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
    ],
    model: Annotated[str, typer.Option(help="A folder that `train preference` wrote.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets STEM.png for each photo.")],
    projection: Projection = None,
) -> None:
    """Rate photos, and draw what raises (orange) and lowers (blue) each rating, by Grad-CAM."""
    from greenview.models.preference import open_preference_model

    folder = open_preference_model(model)
    require_training_extra()
    from greenview.scoring import list_files
    from greenview.training.preference.grad_cam import MARK, Explained, explain_files

    files = list_files(paths, out, MARK)
    print_file_rows(Explained._fields, explain_files(files, folder, out, projection))


def _choose(
    context: typer.Context,
    names: list[str],
    backbone: str | None,
    side: int | None,
    mesh_level: int | None,
) -> list["Method"]:
    from greenview.models.preference.method import choose_method

    methods = [choose_method(name, backbone, side, mesh_level) for name in dict.fromkeys(names)]
    families = {method.family for method in methods}
    idle = [option for option, used_by in _USED_BY.items() if families.isdisjoint(used_by)]
    _refuse_idle(context, idle, f"on the method {' or '.join(sorted(families))}")
    return methods


def _refuse_idle(context: typer.Context, options: list[str], where: str) -> None:
    for option in options:
        source = context.get_parameter_source(option)
        if source is not None and source.name == "COMMANDLINE":
            raise InputError(f"--{option.replace('_', '-')} has no effect {where}. Leave it out.")


def _range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(-?\d{1,9}(?:\.\d+)?) ?[-–] ?(-?\d{1,9}(?:\.\d+)?)", text.strip())
    if not match or float(match[1]) >= float(match[2]):
        raise InputError(f'--scale "{text}" must be the lowest and the highest score, such as 1-5.')
    return float(match[1]), float(match[2])
