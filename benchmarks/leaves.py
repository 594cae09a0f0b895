"""Measure a greenery model where no pixel labels can: on leaves, and against published shares.

    python -m benchmarks.leaves DATA [MODEL]

DATA holds the photos that judgements.csv names, and photos/global-streetscapes.
"""

import sys
from pathlib import Path

import pandas as pd

import greenview
from greenview.models.folder import open_model
from greenview.training.card import markdown_table
from greenview.training.greenery.evaluation import tabulate_judgements
from greenview.training.greenery.labelled import find_unlabelled, read_judgements

JUDGEMENTS = Path(__file__).with_name("judgements.csv")


def against_global_streetscapes(folder, model):
    published = pd.read_csv(folder / "segmentation.csv", index_col="uuid")
    theirs = 100 * (published.vegetation + published.terrain)
    photos = [example.image for example in find_unlabelled(folder)]
    # The published shares are of the whole picture, so a panorama is not cut into views.
    scores = greenview.score(photos, model=model, projection="flat")
    ours = scores.vegetation.set_axis([Path(name).stem for name in scores.path])
    pairs = pd.DataFrame({"ours": ours, "theirs": theirs}).dropna()
    gaps = pairs.ours - pairs.theirs
    return (
        f"{len(pairs)} photos: r = {pairs.ours.corr(pairs.theirs):.3f}, "
        f"mean difference {gaps.abs().mean():.2f} points, bias {gaps.mean():+.2f}"
    )


def main(data: str, model: str = "default") -> None:
    held_out = [point for point in read_judgements(JUDGEMENTS) if point.held_out]
    table = tabulate_judgements(held_out, find_unlabelled(Path(data)), open_model(model))
    print(markdown_table(table))
    print(against_global_streetscapes(Path(data, "photos", "global-streetscapes"), model))


if __name__ == "__main__":
    main(*sys.argv[1:])
