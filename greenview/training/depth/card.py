"""The card that a depth training leaves in its model folder."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from greenview.models.folder import CARD_FILE
from greenview.training.card import markdown_table
from greenview.training.depth.figures import DepthFigures, as_table
from greenview.training.depth.recipes import CompactRecipe, Pix2PixRecipe


def write_card(
    folder: Path,
    command: str,
    data: Mapping[str, int],
    recipe: CompactRecipe | Pix2PixRecipe,
    validation: Mapping[str, DepthFigures] | str,
) -> None:
    """Say what a model learned from, how, and how it did on held-out pictures."""
    if not isinstance(validation, str):
        validation = markdown_table(as_table(validation)) if validation else "Nothing was held out."
    sections = [
        "# Depth model",
        f"Made by `greenview train {command}`. The terms of its training data apply to it.",
        "## Data",
        markdown_table([["Kind", "Count"], *([name, str(n)] for name, n in data.items())]),
        "## Settings",
        markdown_table([["Setting", "Value"], *([k, str(v)] for k, v in asdict(recipe).items())]),
        "## Validation",
        validation,
    ]
    (folder / CARD_FILE).write_text("\n\n".join(sections) + "\n", encoding="utf-8")
