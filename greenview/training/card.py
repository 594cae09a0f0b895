"""The card and the curves that a training leaves in its model folder."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from greenview.models.folder import CARD_FILE
from greenview.training.files import save_plot

NOTHING_HELD_OUT = "No photos were held out."


def write_card(folder: Path, title: str, origin: str, sections: Mapping[str, str]) -> None:
    """Write what a model learned from, with which settings, and how well it does."""
    parts = [f"# {title}", origin, *(f"## {name}\n\n{text}" for name, text in sections.items())]
    (folder / CARD_FILE).write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def made_by(command: str) -> str:
    return f"Made by `greenview train {command}`. The terms of its training data apply to it."


def settings_table(settings: Mapping[str, object]) -> str:
    return markdown_table([("Setting", "Value"), *settings.items()])


def markdown_table(table: Iterable[Sequence[object]]) -> str:
    header, *rows = table
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def write_curves(
    history: Sequence[Mapping[str, float | None]],
    picture: Path,
    panels: Mapping[str, Sequence[str]],
) -> None:
    """Draw each panel's columns by epoch, and write all the columns to a CSV beside the picture."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    with picture.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        rows = [list(history[0]), *(row.values() for row in history)]
        csv.writer(file, lineterminator="\n").writerows(rows)
    figure = Figure((4.2 * len(panels), 3.5), layout="constrained")
    for at, (title, columns) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), at)
        for column in columns:
            if points := [
                (row["epoch"], row[column]) for row in history if row[column] is not None
            ]:
                axes.plot(*zip(*points, strict=True), ".-", label=column.replace("_", " "))
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    save_plot(figure, picture, dpi=110)
