"""Training pictures of every kind, brought to one form: colours and depth on a window."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Pixels, decode
from greenview.models.depth.canvas import open_canvas
from greenview.models.depth.geometry import Pinhole, Plane, Window, directions
from greenview.training.depth.examples import Example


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
    try:
        return _rendered_scene(example) if example.rendered else _measured_scene(example, height)
    except UnreadableImageError as error:
        raise InputError(f"Cannot train on {example.image}: {error}") from error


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
    depth_m[..., 0] = _scattered(example.depth_m(), lens, window)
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
