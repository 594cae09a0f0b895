"""Ask which of Takizawa and Kinugawa's nine training sets carries over best, with pix2pix.

python -m benchmarks.nine_sets OUT PANORAMAS [--device cuda:0] [--size paper]

It renders the towns, trains a model on each kind of town and sky, and writes OUT/table.md and
OUT/sheet.png. Run it again to go on after an interruption. On a GPU the size is the paper's.
"""

import argparse
import logging
import shutil
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from greenview import render, train_depth
from greenview.api.training_options import Sky, Town
from greenview.environment import usable_cores
from greenview.imagery.files import is_photo_name, read_picture
from greenview.imagery.pictures import Picture
from greenview.models.depth import DepthEstimator, open_depth, open_depth_model
from greenview.models.folder import CARD_FILE, open_model
from greenview.training.card import markdown_table
from greenview.training.depth.evaluation import compare, draw_side_by_side, evaluate_examples
from greenview.training.depth.examples import RENDERED_INDEX, Selection, read_rendered
from greenview.training.loop import CHECKPOINT_FILE

# How many panoramas to render, and the options of each training. A quarter of 2,000 panoramas are
# the paper's 500 for one town and sky.
SMALL = {"side": 64, "width": 16, "epochs": 10, "rotations": 4, "batch_size": 8}
SIZES = {"small": (400, SMALL | {"learning_rate": 1e-3}), "paper": (2000, {"side": 256})}
UNSEEN_SEED, UNSEEN_COUNT = 77, 60
FALSE_SKY_M = 50
HEADER = [
    "Town, sky",
    "Panoramas",
    "RMSE on its own test (m)",
    "RMSE on unseen towns (m)",
    "AbsRel on unseen towns",
    "AbsRel from the shipped model on real panoramas",
    f"Real sky put within {FALSE_SKY_M} m (%)",
]


def rendered(folder: Path, **options) -> Path:
    if not (folder / RENDERED_INDEX).exists():
        shutil.rmtree(folder, ignore_errors=True)
        render(folder, workers=min(usable_cores(), 8), **options)
    return folder


def trained(towns: Path, folder: Path, **options) -> Path:
    if not (folder / CARD_FILE).exists():
        train_depth(towns, folder, resume=(folder / CHECKPOINT_FILE).exists(), **options)
    return folder


def whole_panoramas(folder: Path, shipped: DepthEstimator) -> dict[Path, Picture]:
    found = {}
    for file in sorted(path for path in folder.iterdir() if is_photo_name(path.name)):
        if isinstance(picture := read_picture(file), Picture):
            canvas = shipped.open_canvas([picture])
            if canvas.window.is_sphere and canvas.seen(canvas.window).all():
                found[file] = picture
    if not found:
        raise SystemExit(f"{folder} has no whole panorama, which is all that pix2pix takes.")
    return found


def on_real(model: DepthEstimator, shipped: DepthEstimator, picture: Picture) -> list[float]:
    """Real panoramas have no true depth, but their sky is far, and LiDAR has checked `shipped`."""
    own, reference = (each.estimate([picture]) for each in (model, shipped))
    window = own.canvas.window
    sky = reference.segmentation.mask("sky", window)
    maps = (each.on_scenery(window.size, traffic=False) for each in (own, reference))
    # The generator's own output is half as wide, and has not had its sky replaced.
    false_sky = np.exp(own.log_depth[0])[sky[:, ::2]] < FALSE_SKY_M
    return [compare(*maps, sky).means[0], 100 * false_sky.mean() if sky.any() else np.nan]


def main(out: Path, panoramas: Path, device: str, size: str) -> None:
    count, options = SIZES[size]
    greenery = open_model("default")
    shipped = open_depth(open_depth_model(), greenery, device)
    real = whole_panoramas(panoramas, shipped)
    towns = rendered(out / size / "towns", count=count, width=max(2 * options["side"], 256))
    unseen = rendered(out / "unseen", count=UNSEEN_COUNT, seed=UNSEEN_SEED)
    rows, models = [HEADER], {"shipped": shipped}
    for town, sky in product(get_args(Town), get_args(Sky)):
        folder = out / size / f"{town}-{sky}"
        trained(towns, folder, town=town, sky=sky, device=device, **options)
        name = f"{town}, {sky}"
        model = models[name] = open_depth(open_depth_model(str(folder)), greenery, device)
        own = evaluate_examples(read_rendered(towns, Selection("test", town, sky)), model)
        other = evaluate_examples(read_rendered(unseen, Selection()), model)
        apart, false_sky = np.nanmean([on_real(model, shipped, p) for p in real.values()], axis=0)
        taught = len(read_rendered(towns, Selection("train", town, sky)))
        errors = f"{own.rmse_m:.1f} {other.rmse_m:.1f} {other.abs_rel:.2f} {apart:.2f}".split()
        rows.append([name, taught, *errors, f"{false_sky:.0f}"])
    (out / "table.md").write_text(markdown_table(rows) + "\n", encoding="utf-8")
    draw_side_by_side(list(real)[:8], models, out / "sheet.png")
    print(markdown_table(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("panoramas", type=Path, help="A folder of real panoramas.")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", choices=SIZES, help="Default: small on a CPU, else paper.")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("greenview").setLevel(logging.INFO)
    size = given.size or ("small" if given.device == "cpu" else "paper")
    main(given.out, given.panoramas, given.device, size)
