"""What docs/accuracy.md measures: tables of ratings, exact depth, and the cost of a capture.

python -m benchmarks.preference blocks SCORES.csv OUT.csv [--shuffle]
python -m benchmarks.preference paper BLOCKS.csv FOLDER [--method M] [--side N] [--device D]
python -m benchmarks.preference openness RENDERED_SET OUT.csv
python -m benchmarks.preference exact-depth OPENNESS.csv [options of `evaluate preference`]
python -m benchmarks.preference cost MODEL PHOTOS...
"""

import csv
import json
import logging
import random
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import typer
from PIL import Image

from greenview.cli import main
from greenview.imagery.pictures import Picture
from greenview.models.depth.geometry import Plane
from greenview.models.depth.maps import decode_depth, measure_isovist
from greenview.models.folder import open_model
from greenview.models.greenery.scorer import open_scorer
from greenview.models.preference import open_preference, open_preference_model, runtime
from greenview.models.preference.design import PAPER_METHODS, choose_method
from greenview.town.sets import INDEX_NAME
from greenview.training.preference.evaluation import Evaluation
from greenview.training.preference.folds import cut_parts, make_folds
from greenview.training.preference.learners import make_learners
from greenview.training.preference.metrics import describe_ratings
from greenview.training.preference.ratings import find_clusters, read_pictures, read_ratings
from greenview.training.preference.training import FoldOutcome, pool_folds, run_fold
from greenview.training.recipe import PreferenceRecipe

BLOCKS = 10
CELL_M = 60
TIMED_CAPTURES = 10
# The paper's batch of 200 would give ResNet only seven steps in an epoch of flat photos.
RECIPES = {
    "features": PreferenceRecipe(),
    "resnet": PreferenceRecipe(patience=3, batch_size=32, learning_rate=0.002),
    "ugscnn": PreferenceRecipe(patience=6),
}

Row = tuple[Path, float | None, object]

app = typer.Typer(help=__doc__)


@app.command()
def blocks(table: Path, out: Path, shuffle: bool = False) -> None:
    """Neighbouring names come from one outing, so each tenth of the names is a group."""
    items = read_ratings([table]).items
    scores = [item.scores[0] for item in items]
    if shuffle:
        random.Random(0).shuffle(scores)
    groups = [index * BLOCKS // len(items) for index in range(len(items))]
    write_rows(out, list(zip((item.path for item in items), scores, groups, strict=True)))


@app.command()
def paper(
    table: Path,
    folder: Path,
    method: list[str] | None = None,
    folds: int = 5,
    side: int = 128,
    mesh_level: int = 6,
    device: str = "cpu",
) -> None:
    """Compare the paper's networks. Each fold is kept in the folder, so a new run goes on."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    ratings = read_ratings([table])
    parts = cut_parts(ratings, find_clusters(ratings), folds, seed=0)
    splits, results = make_folds(parts), []
    folder.mkdir(exist_ok=True)
    for name in method or PAPER_METHODS:
        chosen = choose_method(name, side=side, mesh_level=mesh_level)
        files = [folder / f"{name}-{chosen.side}px-{at + 1}-of-{folds}.json" for at in range(folds)]
        if missing := [at for at, file in enumerate(files) if not file.exists()]:
            recipe = replace(RECIPES[chosen.family], device=device)
            (learner,) = make_learners([chosen], ratings, parts, recipe)
            for at in missing:
                files[at].write_text(json.dumps(run_fold(learner, splits[at], at + 1)))
        outcomes = [FoldOutcome(*json.loads(file.read_text())) for file in files]
        results.append(pool_folds(name, ratings, splits, outcomes))
    print(json.dumps(Evaluation(describe_ratings(ratings), results).as_json(), indent=2))


@app.command()
def openness(folder: Path, out: Path) -> None:
    """The score is a panorama's exact mean view distance. Cameras in one map cell are a group."""
    with (folder / INDEX_NAME).open(encoding="utf-8", newline="") as index:
        shots = list(csv.DictReader(index))
    rows: list[Row] = []
    for shot in shots:
        image = folder.resolve() / "images" / f"{shot['name']}.jpg"
        cell = [float(shot[axis]) // CELL_M for axis in ("x_m", "y_m")]
        distance_m = measure_isovist(rendered_depth(image, "bare_depth"))["view_distance"]
        rows.append((image, distance_m, f"{shot['town']} {cell}"))
    write_rows(out, rows)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def exact_depth(context: typer.Context, table: Path) -> None:
    """Evaluate the paper's networks with the renderer's depth in place of the estimate."""
    image_of = {item.path.read_bytes(): item.path for item in read_ratings([table]).items}

    def estimate(pictures: list[Picture]) -> SimpleNamespace:
        exact = Image.fromarray(rendered_depth(image_of[pictures[0].data], "depth"))
        return SimpleNamespace(
            on_scenery=lambda size: np.asarray(exact.resize(size, Image.Resampling.NEAREST))
        )

    with patch.object(runtime, "open_depth", return_value=SimpleNamespace(estimate=estimate)):
        main._evaluate(["preference", str(table), *context.args])


@app.command()
def cost(model: str, folders: list[Path]) -> None:
    """Give the CPU time that `--preference` adds to a capture, for each folder of photos."""
    preference = open_preference(open_preference_model(model))
    scorer = open_scorer(open_model("default"))

    def cpu_ms(pictures: list[Picture]) -> float:
        start = time.process_time()
        if not isinstance(rating := preference.measure(pictures), float):
            raise SystemExit(f"A photo was not rated: {rating.reason}")
        return 1000 * (time.process_time() - start)

    for folder in folders:
        new, finished = [], []
        for file in sorted(folder.rglob("*.jpg"))[:TIMED_CAPTURES]:
            pictures = read_pictures(file, None)
            finished.append(cpu_ms(pictures))
            scorer.score(scored := [each.remembering() for each in pictures], "compass")
            new.append(cpu_ms(scored))
        print(
            f"{folder}, the median of {len(new)}: {median(new):.0f} CPU-ms in a new job, "
            f"and {median(finished):.0f} if added to a finished one"
        )


def rendered_depth(image: Path, layer: str) -> Plane:
    return decode_depth(np.asarray(Image.open(image.parents[1] / layer / f"{image.stem}.png")))


def write_rows(out: Path, rows: list[Row]) -> None:
    with out.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("image", "preference", "group"), *rows])


if __name__ == "__main__":
    app()
