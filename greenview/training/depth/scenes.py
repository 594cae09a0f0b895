"""Training pictures of every kind, brought to one form: colours and depth on a window."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.folder import is_photo_name, walk_files
from greenview.imagery.photo_list import list_photos
from greenview.imagery.pictures import Camera, Picture
from greenview.imagery.tags import read_tags
from greenview.models.depth.canvas import open_canvas
from greenview.models.depth.estimator import assumed_height_m, group_by_canvas
from greenview.models.depth.geometry import Pinhole, Plane, Window, directions
from greenview.training.depth.examples import Example

# A sphere is kept this much finer than the network sees it, so that flat views can be cut from it.
_SPHERE_HEADROOM = 2

Capture = Sequence[tuple[Path, Camera | None]]
"""Unlabelled files of one camera position, each with its camera where a list gives that."""


class Scene(NamedTuple):
    """RGBA pixels [H, W, 4], and metres [H, W, 2] with and without traffic, NaN where unknown.

    `lens` is None for a sphere. Scenes are drawn for training by `source`.
    """

    pixels: Pixels
    depth_m: NDArray[np.float16]
    window: Window
    lens: Pinhole | None
    height_m: float
    source: str


def labelled_scene(example: Example, height: int) -> Scene:
    with _naming(example.image):
        if example.rendered:
            return _rendered_scene(example)
        scene = _blank_scene([example.picture()], height, "measured")
    assert scene.lens is not None
    scene.depth_m[..., 0] = _scattered(example.depth_m(), scene.lens, scene.window)
    return scene._replace(height_m=example.height_m)


def find_captures(photos: Path) -> list[Capture]:
    """List a folder of photos, or a photo list, whose `capture` column joins views."""
    if photos.is_dir():
        found: list[Capture] = [[(f, None)] for f in walk_files(photos) if is_photo_name(f.name)]
    else:
        captures = defaultdict(list)
        for row in list_photos(photos):
            camera = Camera(row.projection or "flat", row.heading_deg, row.fov_deg)
            known = camera if row.projection or row.fov_deg else None
            captures[row.capture].append((photos.parent / row.path, known))
        found = list(captures.values())
    if not found:
        raise InputError(f"There are no photos in {photos}.")
    return found


def unlabelled_scene(capture: Capture, height: int, source: str) -> Scene:
    with _naming(capture[0][0]):
        files = [(path.read_bytes(), camera) for path, camera in capture]
        pictures = [Picture(data, camera or read_tags(data).camera) for data, camera in files]
        return _blank_scene(group_by_canvas(pictures)[0], height, source)


def _rendered_scene(example: Example) -> Scene:
    pixels = np.array(decode(example.picture().data).pixels)
    pixels[..., 3] = 255
    window = Window.sphere(len(pixels))
    if pixels.shape[1] != window.width:
        raise InputError(f"{example.image} is not twice as wide as it is high.")
    depth_m = np.stack([example.depth_m(traffic) for traffic in (True, False)], -1)
    return Scene(pixels, depth_m.astype(np.float16), window, None, example.height_m, "rendered")


def _blank_scene(pictures: Sequence[Picture], height: int, source: str) -> Scene:
    canvas = open_canvas(pictures, height, _SPHERE_HEADROOM)
    lens = None if canvas.window.is_sphere else canvas.shots[0].lens
    assert lens is None or isinstance(lens, Pinhole)
    window = canvas.window if lens else canvas.window.scaled(_SPHERE_HEADROOM)
    unknown = np.full((window.height, window.width, 2), np.nan, np.float16)
    return Scene(canvas.paint(window), unknown, window, lens, assumed_height_m(window), source)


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


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, UnreadableImageError) as error:
        raise InputError(f"Cannot train on {path}: {error}") from error
