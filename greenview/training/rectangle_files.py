"""The files that rectangles come in: LabelMe's, a CSV, or two folders of crops."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from greenview.errors import InputError
from greenview.imagery.decoding import Size
from greenview.tables import Column, number, read_table, row_error
from greenview.training.labelled import IMAGE_COLUMN, locate_photo, photos_in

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
