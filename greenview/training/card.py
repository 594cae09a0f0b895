"""The card that a training leaves in its model folder."""

from collections.abc import Sequence
from dataclasses import asdict

from greenview.training.greenery.labelled import Example, by_source
from greenview.training.greenery.metrics import Figures, as_table
from greenview.training.recipe import PatchRecipe, Recipe


def describe_training(
    recipe: Recipe, examples: Sequence[Example], validation: dict[str, Figures]
) -> str:
    """Say in Markdown what a model learned from, how, and how it did on held-out photos."""
    data = [
        [source, str(len(group)), _origin_of_labels(group[0], recipe)]
        for source, group in by_source(examples).items()
    ]
    sections = [
        "# Greenery model",
        "Made by `greenview train greenery`. The terms of its training data apply to it.",
        "## Data",
        markdown_table([["Source", "Photos", "Labels"], *data]),
        "## Settings",
        settings_table(recipe),
        "## Validation",
        markdown_table(as_table(validation)) if validation else "No photos were held out.",
    ]
    return "\n\n".join(sections) + "\n"


def settings_table(recipe: Recipe | PatchRecipe, names: Sequence[str] | None = None) -> str:
    settings = asdict(recipe)
    rows = ([name, str(settings[name])] for name in names or settings)
    return markdown_table([["Setting", "Value"], *rows])


def _origin_of_labels(example: Example, recipe: Recipe) -> str:
    if example.labels is None or example.source in recipe.noisy:
        return "model-labelled"
    return "as given" if recipe.teacher is None else "half as given, half model-labelled"


def markdown_table(table: list[list[str]]) -> str:
    header, *rows = table
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
