"""Reading rendered towns and photos with measured depth, and bringing them to one form."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from greenview.errors import InputError
from greenview.imagery.decoding import Pixels, decode, read_layout
from greenview.imagery.files import is_photo_name
from greenview.imagery.pictures import Camera, Picture
from greenview.models.classes import MASK_CODES
from greenview.models.depth.estimator import HEIGHT_LIMITS_M
from greenview.models.depth.geometry import Pinhole, Plane, Window, directions, open_canvas
from greenview.models.depth.maps import FAR_M, decode_depth
from greenview.tables import Column, number, read_table, row_error
from greenview.training.files import reading

RENDERED_INDEX, CAMERA_INDEX = "index.csv", "cameras.csv"
_ANY = ("all", "both")
_HEIGHT = number(*HEIGHT_LIMITS_M)


class Intrinsics(NamedTuple):
    """Focal lengths and the principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float


@dataclass(frozen=True, slots=True)
class Example:
    """A picture of a depth set. Only a photo has intrinsics; a render is a whole panorama."""

    image: Path
    height_m: float
    intrinsics: Intrinsics | None = None

    @property
    def rendered(self) -> bool:
        return self.intrinsics is None

    @property
    def has_depth(self) -> bool:
        return (self.image.parent.parent / "depth").is_dir()

    def picture(self) -> Picture:
        """Give what the product would be told: the field of view, but no principal point."""
        try:
            data = self.image.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {self.image}: {error.strerror}.") from error
        if self.intrinsics is None:
            return Picture(data, Camera("panorama"))
        half_width = read_layout(data).size[0] / 2 / self.intrinsics.fx
        return Picture(data, Camera("flat", fov_deg=math.degrees(2 * math.atan(half_width))))

    def depth_m(self, traffic: bool = True) -> Plane:
        """Give metres along each ray, capped as the product's are, and NaN where unmeasured."""
        steps = self._layer("depth" if traffic else "bare_depth")
        if steps.dtype != np.uint16:
            raise InputError(f"The depth map of {self.image} must be a 16-bit grey PNG.")
        depth_m = decode_depth(steps)
        if self.intrinsics is not None:
            fx, fy, cx, cy = self.intrinsics
            rows, columns = np.arange(len(depth_m))[:, None], np.arange(depth_m.shape[1])
            depth_m *= np.sqrt(1 + ((columns - cx) / fx) ** 2 + ((rows - cy) / fy) ** 2)
        return np.minimum(depth_m, FAR_M)

    def sky(self, traffic: bool = True) -> NDArray[np.bool_]:
        return np.equal(self._layer("classes" if traffic else "bare_classes"), MASK_CODES["sky"])

    def _layer(self, name: str) -> NDArray[np.uint16]:
        path = self.image.parent.parent / name / f"{self.image.stem}.png"
        try:
            with Image.open(path) as layer, Image.open(self.image) as picture:
                if layer.size != picture.size:
                    raise InputError(f"{path} and its picture differ in size.")
                return np.asarray(layer)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


class Selection(NamedTuple):
    """Which of a rendered set's panoramas to take."""

    split: str = "all"
    town: str = "both"
    sky: str = "both"


def is_rendered_set(folder: Path) -> bool:
    if (folder / RENDERED_INDEX).is_file():
        return True
    if (folder / CAMERA_INDEX).is_file():
        return False
    raise InputError(
        f"{folder} is not a depth set: it has neither the {RENDERED_INDEX} that "
        f"`greenview render` writes, nor a {CAMERA_INDEX}."
    )


def read_test_examples(folder: Path, split: str | None, town: str, sky: str) -> list[Example]:
    """Give a measured set whole, or part of a rendered one: by default its test split."""
    if is_rendered_set(folder):
        return read_rendered(folder, Selection(split or "test", town, sky))
    if Selection(split or "all", town, sky) != Selection():
        raise InputError(f"{folder} is not a rendered set, so it has no splits, towns or skies.")
    return read_measured(folder)


def read_rendered(folder: Path, selection: Selection) -> list[Example]:
    columns = [*map(Column, ("name", "split", "kind", "weather")), Column("height_m", _HEIGHT)]
    examples = [
        Example(folder / "images" / f"{name}.jpg", height_m)
        for name, *traits, height_m in _whole_rows(folder / RENDERED_INDEX, columns)
        if all(wanted in (its, *_ANY) for its, wanted in zip(traits, selection, strict=True))
    ]
    if not examples:
        wanted = " and ".join(value for value in selection if value not in _ANY)
        raise InputError(f"{folder} has no panorama that is {wanted or 'listed'}.")
    return examples


def read_measured(folder: Path) -> list[Example]:
    columns = [
        Column("image"),
        *(Column(name, number(1, 1e6)) for name in Intrinsics._fields),
        Column("camera_height_m", _HEIGHT),
    ]
    images = {path.stem: path for path in (folder / "images").glob("*") if is_photo_name(path.name)}
    examples = []
    for name, *intrinsics, height_m in _whole_rows(folder / CAMERA_INDEX, columns):
        if (image := images.get(name) or images.get(Path(name).stem)) is None:
            raise InputError(f'{folder / CAMERA_INDEX} lists "{name}", which is not in images/.')
        examples.append(Example(image, height_m, Intrinsics(*intrinsics)))
    if not examples:
        raise InputError(f"{folder / CAMERA_INDEX} lists no photo.")
    return examples


def _whole_rows(path: Path, columns: list[Column]) -> list[list[Any]]:
    rows = []
    for line, row in read_table(path, columns):
        if None in row:
            raise row_error(path, line, f"{columns[row.index(None)].name} is empty")
        rows.append(row)
    return rows


class Scene(NamedTuple):
    """RGBA pixels [H, W, 4], and metres [H, W, 2] with and without traffic, NaN where unknown.

    `lens` is None for a sphere.
    """

    pixels: Pixels
    depth_m: NDArray[np.float16]
    window: Window
    lens: Pinhole | None
    height_m: float


def labelled_scene(example: Example, height: int) -> Scene:
    with reading(example.image, "train on"):
        return _rendered_scene(example) if example.rendered else _measured_scene(example, height)


def _rendered_scene(example: Example) -> Scene:
    pixels = np.array(decode(example.picture().data).pixels)
    pixels[..., 3] = 255
    window = Window.sphere(len(pixels))
    if pixels.shape[1] != window.width:
        raise InputError(f"{example.image} is not twice as wide as it is high.")
    depth_m = np.stack([example.depth_m(traffic) for traffic in (True, False)], -1)
    return Scene(pixels, depth_m.astype(np.float16), window, None, example.height_m)


def _measured_scene(example: Example, height: int) -> Scene:
    canvas = open_canvas([example.picture()], height)
    lens, window = canvas.shots[0].lens, canvas.window
    assert isinstance(lens, Pinhole)
    depth_m = np.full((window.height, window.width, 2), np.nan, np.float16)
    points = _scattered(example.depth_m(), lens, window)
    # A scanner's lines lie a few cells apart, and a view samples single cells.
    beside = np.fmin(np.roll(points, 1, 0), np.roll(points, -1, 0))
    depth_m[..., 0] = np.where(np.isnan(points), beside, points)
    return Scene(canvas.paint(window), depth_m, window, lens, example.height_m)


def _scattered(depth_m: Plane, lens: Pinhole, window: Window) -> Plane:
    """Move sparse points to the window. Of those in one cell the nearest is kept, since a scanner
    that stands apart from the camera also sees behind the edges of things."""
    known = ~np.isnan(depth_m)
    azimuths, elevations = np.broadcast_arrays(*directions(lens, depth_m.shape[::-1]))
    columns = (window.width / 2 + azimuths[known] / window.step_rad).astype(int)
    rows = (window.height / 2 - elevations[known] / window.step_rad).astype(int)
    cells = np.full(window.size[::-1], math.nan, np.float32)
    np.fmin.at(cells, (rows.clip(0, window.height - 1), columns), depth_m[known])
    return cells
