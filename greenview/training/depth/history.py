"""The losses of a pix2pix training, as a table and a plot."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

_PANELS = {
    "Adversarial losses": ("generator_gan", "discriminator_real", "discriminator_fake"),
    "Generator's L1 loss": ("l1",),
    "Validation RMSE (grey levels)": ("validation_rmse",),
}


class Epoch(NamedTuple):
    """Mean losses. L1 is in the generator's units, of which 2 span 100 m."""

    epoch: int
    generator_gan: float
    l1: float
    discriminator_real: float
    discriminator_fake: float
    validation_rmse: float
    seconds: float


def write_history(history: Sequence[Epoch], folder: Path) -> None:
    """Write `losses.csv` and `losses.png`."""
    with (folder / "losses.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([Epoch._fields, *history])
    figure = Figure((12, 3.5), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for name in names:
            values = [getattr(epoch, name) for epoch in history]
            axes.plot([e.epoch for e in history], values, ".-", label=name.replace("_", " "))
        axes.set(title=title, xlabel="Epoch", ylim=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.axes[0].legend()
    figure.savefig(folder / "losses.png")
