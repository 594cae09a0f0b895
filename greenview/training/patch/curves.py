"""Accuracy and loss after each epoch, as a table and as the paper's two plots."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

CURVES_FILE = "training.png"
HISTORY_FILE = "training.csv"


class Epoch(NamedTuple):
    """The figures of held-out patches are None if there are none."""

    epoch: int
    loss: float
    accuracy: float
    held_out_loss: float | None
    held_out_accuracy: float | None

    def __str__(self) -> str:
        text = f"epoch {self.epoch}: loss {self.loss:.3f}, accuracy {self.accuracy:.3f}"
        if self.held_out_loss is None:
            return text
        return f"{text}; held out, {self.held_out_loss:.3f} and {self.held_out_accuracy:.3f}"


def write_curves(epochs: Sequence[Epoch], folder: Path) -> None:
    with (folder / HISTORY_FILE).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Epoch._fields, *epochs])
    figure = Figure((9, 3.5), layout="constrained")
    numbers = [epoch.epoch for epoch in epochs]
    for axes, measure in zip(figure.subplots(1, 2), ("accuracy", "loss"), strict=True):
        for label, field in (("training", measure), ("held-out photos", f"held_out_{measure}")):
            values = [getattr(epoch, field) for epoch in epochs]
            if None not in values:
                axes.plot(numbers, values, marker=".", label=label)
        axes.set(xlabel="Epoch", title=f"{measure.capitalize()} on patches")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.savefig(folder / CURVES_FILE, dpi=110)
