"""A labelled set: `images/NAME.jpg` beside `labels/NAME.png`, where NAME starts with its source."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from greenview.errors import InputError
from greenview.models.contract import CLASS_CODES

UNLABELLED = 255
_GRASS = 2  # label files tell grass from trees; the index counts both
_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}


@dataclass(frozen=True, slots=True)
class Example:
    """A photo, the collection that it comes from, and its label file if it has one."""

    image: Path
    source: str
    labels: Path | None = None


def find_labelled(folder: Path) -> list[Example]:
    """List a labelled set in name order. `kitti-0001.jpg` has the source `kitti`."""
    examples = []
    for image in _photos_in(folder / "images"):
        labels = folder / "labels" / f"{image.stem}.png"
        if not labels.is_file():
            raise InputError(f"{image} has no labels: {labels} is missing.")
        source, dash, _ = image.stem.partition("-")
        examples.append(Example(image, source if dash else folder.resolve().name, labels))
    return examples


def find_unlabelled(folder: Path) -> list[Example]:
    """List the photos under a folder in name order. The folder's name is their source."""
    return [Example(image, folder.resolve().name) for image in _photos_in(folder)]


def _photos_in(folder: Path) -> list[Path]:
    photos = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    if not photos:
        raise InputError(f"No JPEG, PNG or WebP photos in {folder}.")
    return photos


def by_source(examples: Iterable[Example]) -> dict[str, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[example.source].append(example)
    return dict(groups)


def hold_out(examples: Iterable[Example], share: float) -> tuple[list[Example], list[Example]]:
    """Split into (kept, held out), holding out the last names of each source.

    Neighbouring names are neighbouring frames, so a random split would put near copies of the
    held-out photos into training.
    """
    kept: list[Example] = []
    held: list[Example] = []
    for group in by_source(examples).values():
        cut = max(1, len(group) - round(share * len(group)))
        kept += group[:cut]
        held += group[cut:]
    return kept, held


def read_codes(example: Example) -> NDArray[np.uint8]:
    """Read an example's labels as the codes of `CLASS_CODES`, and `UNLABELLED`."""
    assert example.labels is not None
    try:
        with Image.open(example.labels) as labels, Image.open(example.image) as image:
            codes, shape = np.array(labels), (image.height, image.width)
    except OSError as error:
        raise InputError(f"Cannot read {example.image} or its labels: {error}") from error
    if codes.shape != shape:
        raise InputError(
            f"{example.labels} must have one channel and its photo's size, {shape[1]}x{shape[0]}."
        )
    codes = np.where(codes == _GRASS, CLASS_CODES["greenery"], codes)
    if unknown := set(np.unique(codes).tolist()) - {*CLASS_CODES.values(), UNLABELLED}:
        raise InputError(
            f"{example.labels} holds the value {min(unknown)}. Labels are 0 other, 1 tree, "
            f"2 grass, 3 sky, 4 building, 5 ground and {UNLABELLED} unlabelled."
        )
    return codes.astype(np.uint8)
