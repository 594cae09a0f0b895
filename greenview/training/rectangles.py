"""Rectangles marked as greenery or not: checked, grouped by photo, and split."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Pixels, Size, decode, read_layout
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import read_tags
from greenview.imagery.views import View, cut_view
from greenview.tables.columns import simplify
from greenview.training.rectangle_files import Box, Mark, read_marks

GREENERY_WORDS = (
    *("greenery", "green", "vegetation", "tree", "trees", "shrub", "bush", "hedge", "plant"),
    *("grass", "positive", "pos", "yes", "true", "1"),
)
OTHER_WORDS = (
    *("other", "others", "not", "not greenery", "no greenery", "non-greenery", "not green"),
    *("non-green", "background", "sky", "building", "ground", "road", "car"),
    *("negative", "neg", "no", "false", "0"),
)
# Drawing tools let a corner dragged to the edge stray by a fraction of a pixel.
_STRAY_PIXELS = 1
_FAULTS_NAMED = 10


class Rectangle(NamedTuple):
    """`origin` says where the user can find it, for messages."""

    box: Box
    greenery: bool
    origin: str


@dataclass(frozen=True, slots=True)
class MarkedPhoto:
    """A photo and its rectangles. A crop is its own one rectangle, and has no camera."""

    image: Path
    size: Size
    camera: Camera | None
    rectangles: list[Rectangle] = field(default_factory=list)


def read_rectangles(data: Path, greenery: Sequence[str] = ()) -> list[MarkedPhoto]:
    """Read and check rectangles. With `greenery`, those labels count and no other does."""
    marks = list(read_marks(data))
    meanings = _meanings(marks, greenery)
    photos: dict[Path, MarkedPhoto] = {}
    faults, resolve = [], cache(Path.resolve)
    for mark in marks:
        image = resolve(mark.image)
        if image not in photos:
            photos[image] = _open_photo(mark)
        photo = photos[image]
        box = mark.box or Box(0, 0, *photo.size)
        if fault := _box_fault(box, photo, mark.drawn_on):
            faults.append(f"{mark.origin}: {fault}")
        photo.rectangles.append(Rectangle(box, meanings[mark.label], mark.origin))
    _refuse_faults(faults)
    for is_greenery, name in ((True, "greenery"), (False, "other")):
        if is_greenery not in meanings.values():
            raise InputError(
                f'The class "{name}" has no example in {data}. '
                "Mark rectangles both of greenery and of what is not greenery."
            )
    return [photos[image] for image in sorted(photos)]


def refuse_small(
    photos: Sequence[MarkedPhoto], scaled_size: Callable[[MarkedPhoto], Size], least: int
) -> None:
    """Refuse rectangles with a side under `least` pixels, once their photo is scaled."""
    faults = []
    for photo in photos:
        size = scaled_size(photo)
        width, height = (math.ceil(least * a / b) for a, b in zip(photo.size, size, strict=True))
        faults += [
            f"{origin}: the rectangle is too small, at {box.right - box.left:g}x"
            f"{box.bottom - box.top:g} pixels. In {photo.image.name} it must be at least "
            f"{width}x{height}."
            for box, _, origin in photo.rectangles
            if any(span.stop - span.start < least for span in box.slices(photo.size, size))
        ]
    _refuse_faults(faults)


def read_pixels(photo: MarkedPhoto, size: Size) -> Pixels:
    """Give a photo as RGBX of this size, decoded and scaled as scoring does it."""
    try:
        pixels, _ = decode(photo.image.read_bytes(), lambda _: size)
    except (OSError, UnreadableImageError) as error:
        raise InputError(f"Cannot train on {photo.image}: {error}") from error
    return cut_view(pixels, View(size, None))


def _refuse_faults(faults: Sequence[str]) -> None:
    """Name the faulty rectangles together, so that they can be mended in one go."""
    if faults:
        unnamed = len(faults) - _FAULTS_NAMED
        lines = [*faults[:_FAULTS_NAMED], *([f"and {unnamed} more."] if unnamed > 0 else [])]
        raise InputError("\n".join(lines))


def hold_out_photos(
    photos: Sequence[MarkedPhoto], share: float, seed: int
) -> tuple[list[MarkedPhoto], list[MarkedPhoto]]:
    """Split whole photos into (kept, held out), keeping examples of both classes for training."""
    alike = defaultdict(list)
    for photo in photos:
        alike[frozenset(rectangle.greenery for rectangle in photo.rectangles)].append(photo)
    draw, seen = random.Random(seed), 0
    held: set[Path] = set()
    for group in alike.values():
        seen += len(group)
        count = min(math.ceil(round(share * seen, 6)) - len(held), len(group) - 1)
        held.update(photo.image for photo in draw.sample(group, count))
    return [p for p in photos if p.image not in held], [p for p in photos if p.image in held]


def _meanings(marks: Sequence[Mark], greenery: Sequence[str]) -> dict[str, bool]:
    """Whether each label means greenery. A misspelt one must not silently mean the opposite."""
    origins = {mark.label: mark.origin for mark in reversed(marks)}
    words = {label: _word(label) for label in origins}
    for label in greenery:
        if _word(label) not in words.values():
            found = ", ".join(sorted(origins)) or "none"
            raise InputError(f'No rectangle has the label "{label}"; there are {found}.')
    counted = set(map(_word, greenery or GREENERY_WORDS))
    for label, word in words.items():
        if not greenery and word not in {*counted, *map(_word, OTHER_WORDS)}:
            raise InputError(
                f'{origins[label]}: is "{label}" greenery? Label it "greenery" or "other", '
                "or name every label that counts with --greenery."
            )
    return {label: word in counted for label, word in words.items()}


def _word(label: str) -> str:
    # "-1" is not "1", and "tree (bare)" is not "tree".
    return simplify(label.strip().replace("(", " ").replace("[", " ").replace("-1", "minus1"))


def _open_photo(mark: Mark) -> MarkedPhoto:
    try:
        data = mark.image.read_bytes()
        camera = read_tags(data).camera if mark.box else None
        return MarkedPhoto(mark.image.resolve(), read_layout(data).size, camera)
    except (OSError, UnreadableImageError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"{mark.origin}: cannot read {mark.image}: {reason}.") from error


def _box_fault(box: Box, photo: MarkedPhoto, drawn_on: Size | None) -> str | None:
    width, height = photo.size
    named = f"{photo.image.name}, which is {width}x{height}"
    if drawn_on not in (None, photo.size):
        return f"the rectangle was drawn on a picture of another size than {named}."
    room = (box.left, box.top, width - box.right, height - box.bottom)
    if not all(margin >= -_STRAY_PIXELS for margin in room):
        corners = "({:g}, {:g}) to ({:g}, {:g})".format(*box)
        return f"the rectangle {corners} reaches outside {named}."
    return None
