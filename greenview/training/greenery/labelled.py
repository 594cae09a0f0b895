"""What is known of photos: labelled sets, and files of judged points.

A labelled set has `images/NAME.jpg` beside `labels/NAME.png`, where NAME starts with its source.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import read_layout
from greenview.models.classes import MASK_CODES
from greenview.models.greenery.shares import is_class
from greenview.tables import Column, file_path, number, one_of, read_table, row_error

UNLABELLED = 255
IMAGE_COLUMN = Column("image", file_path, ("photo", "filename", "file", "path", "image path"))
_CODES = ", ".join(f"{code} {name}" for name, code in MASK_CODES.items() if name != "greenery")
_LABELS_ARE = f"Labels are {_CODES} and {UNLABELLED} unlabelled."
_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}

# The classes that each verdict allows. Published sets count some bare soil with grass.
VERDICTS = {
    "tree": ("tree",),
    "grass": ("grass",),
    "dormant": ("dormant",),
    "soil": ("dormant", "ground", "other"),
    "other": ("other", "sky", "building", "ground"),
}
_JUDGEMENT_COLUMNS = (
    IMAGE_COLUMN,
    *(Column(axis, number(0, 1)) for axis in "xy"),
    Column("verdict", one_of({verdict: verdict for verdict in VERDICTS}), ("answer",)),
    Column("split", one_of({"train": False, "validation": True}), required=False),
)


@dataclass(frozen=True, slots=True)
class Example:
    """A photo, the collection that it comes from, and its label file if it has one."""

    image: Path
    source: str
    labels: Path | None = None


class Judgement(NamedTuple):
    """What lies at a point, whose x and y run from 0 to 1 across and down the upright photo."""

    photo: str
    x: float
    y: float
    verdict: str
    held_out: bool

    def cell(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Give the point's row and column in an array that covers the photo."""
        return min(int(self.y * shape[0]), shape[0] - 1), min(int(self.x * shape[1]), shape[1] - 1)


def find_labelled(folder: Path) -> list[Example]:
    """List a labelled set in name order. `kitti-0001.jpg` has the source `kitti`."""
    examples = []
    for image in photos_in(folder / "images"):
        labels = folder / "labels" / f"{image.stem}.png"
        if not labels.is_file():
            raise InputError(f"{image} has no labels: {labels} is missing.")
        examples.append(Example(image, source_of(image, folder.resolve().name), labels))
    # Masks that are white for greenery would read as streets without any.
    if not any(is_class(read_codes(example), "greenery").any() for example in examples):
        raise InputError(f"No label in {folder / 'labels'} is greenery. {_LABELS_ARE}")
    return examples


def source_of(image: Path, otherwise: str) -> str:
    source, dash, _ = image.stem.partition("-")
    return source if dash else otherwise


def find_unlabelled(folder: Path) -> list[Example]:
    """List the photos under a folder in name order. The folder's name is their source."""
    return [Example(image, folder.resolve().name) for image in photos_in(folder)]


def photos_in(folder: Path) -> list[Path]:
    # macOS leaves a "._NAME.jpg" beside each photo that it copies to another system.
    photos = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    if not photos:
        raise InputError(f"No JPEG, PNG or WebP photos in {folder}.")
    return photos


def locate_photo(listing: Path, name: str) -> Path:
    """Find a photo that a file names: from that file's folder, or else in images/ beside it."""
    beside, in_images = listing.parent / name, listing.parent / "images" / name
    return next(filter(os.path.isfile, (beside, in_images)), beside)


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
    """Read an example's labels as the codes of `MASK_CODES`, and `UNLABELLED`."""
    assert example.labels is not None
    try:
        with Image.open(example.labels) as labels:
            codes = np.array(labels)
        shape = read_layout(example.image.read_bytes()).size[::-1]
    except (OSError, UnreadableImageError) as error:
        raise InputError(f"Cannot read {example.image} or its labels: {error}") from error
    if codes.shape != shape:
        raise InputError(
            f"{example.labels} must have one channel and its photo's size, {shape[1]}x{shape[0]}."
        )
    if unknown := set(np.unique(codes).tolist()) - {*MASK_CODES.values(), UNLABELLED}:
        raise InputError(f"{example.labels} holds the value {min(unknown)}. {_LABELS_ARE}")
    return codes.astype(np.uint8)


def short_name(image: Path) -> str:
    """Name a photo by its folder and file, so that judgements hold wherever the data lies."""
    return "/".join(image.parts[-2:])


def read_judgements(file: Path) -> list[Judgement]:
    judgements = []
    for line, (image, x, y, verdict, held_out) in read_table(file, _JUDGEMENT_COLUMNS):
        if None in (image, x, y, verdict):
            raise row_error(file, line, "give an image, x, y and a verdict")
        judgements.append(Judgement(short_name(Path(image)), x, y, verdict, bool(held_out)))
    return judgements
