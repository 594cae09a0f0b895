"""Made-up ratings, in which the greener street is the better, and tiny untrained backbones."""

import csv
from pathlib import Path

from timm.models import BasicBlock, ResNet, VisionTransformer, register_model

from greenview.api.preference import train_preference
from tests.photos import save_photo, street_photo

TINY = {"folds": 3, "pretrained": False, "backbone": "vit_speck", "side": 32}
_COLOURS = {"mean": (0.5, 0.5, 0.5), "std": (0.25, 0.25, 0.25)}


@register_model
def vit_speck(img_size=32, **_):
    network = VisionTransformer(img_size, 8, num_classes=0, embed_dim=16, depth=2, num_heads=2)
    network.pretrained_cfg = _COLOURS
    return network


@register_model
def resnet_speck(num_classes=0, **_):
    network = ResNet(BasicBlock, (1, 1, 1, 1), num_classes, channels=(8, 8, 8, 8))
    network.pretrained_cfg = _COLOURS
    return network


def rated_streets(folder: Path, count: int, size=(96, 64), first: int = 0) -> Path:
    """Write photos and their table. Every second street is green, and good."""
    rows = [("image", "preference")]
    for number in range(first, first + count):
        green = 0.02 + 0.6 * (number % 2) + number % 5 / 50
        save_photo(folder / f"{number:03}.jpg", street_photo(number, size, green))
        rows.append((f"{number:03}.jpg", f"{1.3 + 3 * green:.2f}"))
    return write_table(folder / "ratings.csv", rows)


def tiny_model(tmp_path_factory) -> Path:
    """A model that likes green streets, trained once for all the tests of a process."""
    folder = tmp_path_factory.getbasetemp() / "tiny-preference"
    if not (folder / "model").exists():
        train_preference(rated_streets(folder, 24), folder / "model", method="features+gvi", **TINY)
    return folder / "model"


def write_table(path: Path, rows) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path
