"""Rectangles marked as greenery or not: read from LabelMe, a CSV or crops, checked and split."""

import json
import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Pixels, Size, decode, read_layout
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import read_tags
from greenview.imagery.views import View, cut_view
from greenview.tables import Column, number, read_table, row_error
from greenview.tables.cells import simplify
from greenview.training.files import reading
from greenview.training.greenery.labelled import IMAGE_COLUMN, locate_photo, photos_in

_COLUMNS = (
    IMAGE_COLUMN,
    Column("label", aliases=("class", "category", "greenery")),
    Column("left", number(), ("xmin", "x0", "x1", "x")),
    Column("top", number(), ("ymin", "y0", "y1", "y")),
    Column("right", number(), ("xmax", "x2", "x1"), required=False),
    Column("bottom", number(), ("ymax", "y2", "y1"), required=False),
    Column("width", number(), ("w",), required=False),
    Column("height", number(), ("h",), required=False),
)

_WORDS = {
    "greenery": ("greenery", "green", "vegetation", "plant", "positive", "pos", "yes", "true", "1"),
    "tree": ("tree", "trees", "shrub", "bush", "hedge"),
    "grass": ("grass", "lawn"),
    "dormant": ("dormant", "leafless", "bare tree", "dry grass"),
    "other": (
        *("other", "others", "not", "not greenery", "no greenery", "non-greenery", "not green"),
        *("non-green", "background", "sky", "building", "ground", "road", "car"),
        *("negative", "neg", "no", "false", "0"),
    ),
}
_COUNTED = ("greenery", "tree", "grass")
# Drawing tools let a corner dragged to the edge stray by a fraction of a pixel.
_STRAY_PIXELS = 1
_FAULTS_NAMED = 10


class Box(NamedTuple):
    """Edges in pixels of the upright photo, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def slices(self, size: Size, scaled: Size) -> tuple[slice, slice]:
        """The box's rows and columns, once its photo is scaled from `size` to `scaled`."""
        across, down = scaled[0] / size[0], scaled[1] / size[1]
        return (
            slice(max(round(self.top * down), 0), min(round(self.bottom * down), scaled[1])),
            slice(max(round(self.left * across), 0), min(round(self.right * across), scaled[0])),
        )


class Mark(NamedTuple):
    """A rectangle as its file gives it, unchecked. A crop has no box."""

    image: Path
    label: str
    box: Box | None
    origin: str
    drawn_on: Size | None = None


def read_marks(data: Path) -> Iterable[Mark]:
    if not data.exists():
        raise InputError(f"There is no file or folder {data}.")
    if not data.is_dir():
        return _from_labelme(data) if data.suffix.lower() == ".json" else _from_csv(data)
    visible = [p for p in sorted(data.rglob("*")) if not _is_hidden(p.relative_to(data))]
    if files := [path for path in visible if path.suffix.lower() == ".json"]:
        return (mark for file in files for mark in _from_labelme(file))
    folders = [path for path in visible if path.parent == data and path.is_dir()]
    if not folders or (data / "images") in folders:
        raise InputError(
            f"{data} holds no rectangles. Give a CSV of them, a folder of LabelMe .json files, "
            "or a folder with crops in greenery/ and other/."
        )
    return (
        Mark(crop, folder.name, None, str(crop))
        for folder in folders
        if any(folder.iterdir())
        for crop in photos_in(folder)
    )


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.parts)


def _from_csv(file: Path) -> Iterator[Mark]:
    for line, (image, label, left, top, right, bottom, width, height) in read_table(file, _COLUMNS):
        # Beside corners, a width and a height are often the photo's own.
        if right is None and bottom is None and None not in (left, top, width, height):
            right, bottom = left + width, top + height
        if None in (image, label, left, top, right, bottom):
            raise row_error(
                file,
                line,
                "a rectangle needs image, label, left, top, and right and bottom or width and "
                "height",
            )
        box = _between((left, right), (top, bottom))
        yield Mark(locate_photo(file, image), label, box, f"{file}, line {line}")


def _from_labelme(file: Path) -> list[Mark]:
    try:
        record = json.loads(file.read_bytes())
        image = locate_photo(file, record["imagePath"].replace("\\", "/"))
        size = record.get("imageWidth"), record.get("imageHeight")
        return [
            _from_shape(shape, image, f"{file}, shape {at}", size if all(size) else None)
            for at, shape in enumerate(record["shapes"], 1)
        ]
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{file} is not a LabelMe file with imagePath and shapes: {error!r}"
        ) from error


def _from_shape(shape: dict[str, Any], image: Path, origin: str, size: Size | None) -> Mark:
    if (kind := shape.get("shape_type") or "polygon") != "rectangle":
        raise InputError(f'{origin} is a {kind}. Draw it with "Create Rectangle".')
    columns, rows = zip(*((float(x), float(y)) for x, y in shape["points"]), strict=True)
    return Mark(image, str(shape["label"]), _between(columns, rows), origin, size)


def _between(columns: Sequence[float], rows: Sequence[float]) -> Box:
    return Box(min(columns), min(rows), max(columns), max(rows))


class Rectangle(NamedTuple):
    """`kind` is the name of its class. `origin` says where the user can find it, for messages."""

    box: Box
    kind: str
    origin: str

    @property
    def greenery(self) -> bool:
        return self.kind in _COUNTED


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
        if is_greenery not in {kind in _COUNTED for kind in meanings.values()}:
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
    with reading(photo.image, "train on"):
        pixels, _ = decode(photo.image.read_bytes(), lambda _: size)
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


def _meanings(marks: Sequence[Mark], greenery: Sequence[str]) -> dict[str, str]:
    """Give each label's class. A misspelt one must not silently mean the opposite."""
    origins = {mark.label: mark.origin for mark in reversed(marks)}
    words = {label: _word(label) for label in origins}
    for label in greenery:
        if _word(label) not in words.values():
            found = ", ".join(sorted(origins)) or "none"
            raise InputError(f'No rectangle has the label "{label}"; there are {found}.')
    known = {_word(word): kind for kind, its_words in _WORDS.items() for word in its_words}
    counted, kinds = set(map(_word, greenery)), {}
    for label, word in words.items():
        kind = known.get(word)
        if greenery and (word in counted) != (kind in _COUNTED):
            kind = "greenery" if word in counted else "other"
        if not greenery and kind is None:
            raise InputError(
                f'{origins[label]}: is "{label}" greenery? Label it "greenery" or "other", '
                "or name every label that counts with --greenery."
            )
        kinds[label] = kind or "other"
    if "greenery" in kinds.values():
        # A mask has one code for trees and for greenery of either kind, so grass must have it too.
        return {label: "greenery" if kind in _COUNTED else kind for label, kind in kinds.items()}
    return kinds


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
