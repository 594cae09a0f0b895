"""Random cameras that photograph a scene again.

Each has its own heading, tilt, field of view and zoom, so that a network cannot learn those of the
few cameras in the data.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from greenview.imagery.decoding import Pixels
from greenview.models.depth.geometry import MOST_ZOOM, Pinhole, Plane, Window, sight
from greenview.models.folder import OUTPUT_STRIDE
from greenview.training.depth.examples import Scene

# A flat view is cut more often from a sphere that has the detail for it.
_FLAT_CHANCE_IF_FINE, _FLAT_CHANCE_IF_COARSE = 0.7, 0.1
_FOUR_VIEWS_CHANCE, _BAND_CHANCE = 0.25, 0.1
_UNSTEADY_CHANCE = 0.3
_RIM_CELLS = 3


class View(NamedTuple):
    """RGBA pixels [H, W, 4] on a window, and the true metres [H/4, W/4, 2], NaN where unknown."""

    pixels: Pixels
    depth_m: Plane
    window: Window
    height_m: float


def random_view(scene: Scene, height: int, rng: Generator) -> View:
    """Give a flat photo or a panorama on a canvas of this height, as the product would draw it."""
    window = Window.sphere(height)
    fine = scene.window.step_rad < 0.55 * window.step_rad
    if scene.lens or rng.random() < (_FLAT_CHANCE_IF_FINE if fine else _FLAT_CHANCE_IF_COARSE):
        lens, turn = random_flat_camera(scene, rng)
        # A render has no finer detail to give. A photo is now and then as coarse as a panorama.
        step = max(lens.window(height).step_rad, 0.55 * scene.window.step_rad)
        step *= MOST_ZOOM ** (0.8 * rng.random() ** 6)
        window = window._replace(step_rad=min(step, window.step_rad))
        seen = sight(lens, window).seen
    else:
        turn = _turn(rng, rng.uniform(-math.pi, math.pi), *_tilts(rng, 1, 1))
        seen = _random_coverage(window, rng)
    cells = window.scaled(1 / OUTPUT_STRIDE)
    pixels = photograph(scene, scene.pixels, window.azimuths, window.elevations, turn)
    depth_m = photograph(scene, scene.depth_m, cells.azimuths, cells.elevations, turn)
    pixels[..., 3] = (seen & (pixels[..., 3] > 127)) * np.uint8(255)
    # The rim is taught too, because reading a map back blends it into the picture's edge.
    taught = cv2.dilate(pixels[..., 3], np.ones((2 * _RIM_CELLS + 1,) * 2, np.uint8))
    middles = slice(OUTPUT_STRIDE // 2, None, OUTPUT_STRIDE)
    depth_m[taught[middles, middles] == 0] = np.nan
    return View(pixels, depth_m.astype(np.float32), window, scene.height_m)


def random_flat_camera(
    scene: Scene, rng: Generator, shape: float | None = None
) -> tuple[Pinhole, Plane]:
    """Give a lens, whose picture is `shape` times as high as wide, and the matrix that turns it.

    A photo's view is cut from within its frame, whose edges would give a tilt away.
    """
    if scene.lens is None:
        half_width = math.tan(math.radians(rng.uniform(24, 55)))
        lens = Pinhole(half_width, half_width * (shape or math.exp(rng.uniform(-1.2, 0.2))))
        return lens, _turn(rng, rng.uniform(-math.pi, math.pi), *_tilts(rng, 2.5, 1))
    half_width = scene.lens.half_width * (1 - 0.55 * rng.random() ** 2)
    half_height = scene.lens.half_height * (1 - 0.4 * rng.random() ** 2)
    if shape:
        half_width = min(scene.lens.half_width, half_height / shape)
        half_height = half_width * shape
    yaw = (math.atan(scene.lens.half_width) - math.atan(half_width)) * rng.uniform(-1, 1)
    # Seen from the side of a frame, its top and bottom edges lie nearer to the horizon.
    headroom = scene.lens.half_height * math.cos(yaw)
    shrink = min(headroom / half_height, 1)
    lens = Pinhole(half_width * shrink, half_height * shrink)
    pitch = (math.atan(headroom) - math.atan(lens.half_height)) * rng.uniform(-1, 1)
    return lens, _turn(rng, yaw, pitch, math.radians(rng.normal()))


def photograph(
    scene: Scene, layers: NDArray[Any], azimuths: Plane, elevations: Plane, turn: Plane
) -> NDArray[Any]:
    """Give a scene's pixels or its depth in the directions of a turned camera."""
    level, rise = np.cos(elevations), np.sin(elevations)
    right, up, ahead = (
        (x * np.sin(azimuths) + z * np.cos(azimuths)) * level + y * rise for x, y, z in turn
    )
    width, height, step = scene.window
    columns = (width - 1) / 2 + np.arctan2(right, ahead) / step
    rows = ((height - 1) / 2 - np.arcsin(up.clip(-1, 1)) / step).clip(0, height - 1)
    if layers.dtype != np.uint8:
        # A blend of two distances would lie on neither surface.
        return np.asarray(layers[rows.round().astype(int), columns.round().astype(int) % width])
    border = cv2.BORDER_REPLICATE if scene.lens else cv2.BORDER_WRAP
    return np.asarray(cv2.remap(layers, columns, rows, cv2.INTER_LINEAR, None, border))


def _tilts(rng: Generator, pitch_deg: float, roll_deg: float) -> list[float]:
    unsteady = 3.5 if rng.random() < _UNSTEADY_CHANCE else 1
    return [math.radians(unsteady * rng.normal(0, spread)) for spread in (pitch_deg, roll_deg)]


def _turn(rng: Generator, yaw: float, pitch: float, roll: float) -> Plane:
    """Give the matrix for directions (right, up, ahead). Half of the cameras see a mirror image."""
    matrix = Rotation.from_euler("zxy", [roll, pitch, yaw]).as_matrix()
    return np.asarray(matrix * [rng.choice([-1, 1]), 1, 1], np.float32)


def _random_coverage(window: Window, rng: Generator) -> NDArray[np.bool_]:
    """A panorama is whole, or lacks its poles, or is stitched from four views."""
    lot, quarter = rng.random(), math.pi / 2
    top: Plane | float = rng.uniform(0.5, 1.3) if lot < _BAND_CHANCE else math.pi
    if lot > 1 - _FOUR_VIEWS_CHANCE:
        top = np.arctan(np.cos((window.azimuths + rng.uniform(0, quarter)) % quarter - quarter / 2))
    return abs(window.elevations) < top
