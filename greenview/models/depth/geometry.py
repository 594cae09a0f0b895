"""Windows on the sphere of directions, the lenses that see them, and drawing between the two.

Azimuth runs to the right of a window's centre column, and elevation up from its middle row.
A position in a picture runs from -1 to 1, rightwards and downwards.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.framing import Frame, open_reduced
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.views import WHOLE_SPHERE, covered_part

Plane = NDArray[np.float32]

# A flat photo's window is up to this many times finer than the same model's panorama.
MOST_ZOOM = 4
# The networks wrap around, so a window that does not close leaves a gap between its two sides.
WIDEST_SHARE = 0.95
_NOWHERE = np.float32(1e4)
_ALL_SEEN = np.full((1, 1), 255, np.uint8)


ASSUMED_FOV_DEG = 65.0
# Beyond these a photo is too small on the canvas, or comes from a lens that is no pinhole.
FOV_LIMITS_DEG = (10.0, 150.0)


class Window(NamedTuple):
    """An equirectangular grid of square cells, centred on the horizon."""

    width: int
    height: int
    step_rad: float

    @classmethod
    def sphere(cls, height: int) -> "Window":
        return cls(2 * height, height, math.pi / height)

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def is_sphere(self) -> bool:
        return self.width == 2 * self.height and math.isclose(self.height * self.step_rad, math.pi)

    @property
    def azimuths(self) -> Plane:
        """Of each column, as [W]."""
        return _centred(self.width, self.step_rad)

    @property
    def elevations(self) -> Plane:
        """Of each row, as [H, 1]."""
        return _centred(self.height, -self.step_rad)[:, None]

    def scaled(self, factor: float) -> "Window":
        """The same directions in `factor` times as many rows and columns."""
        return Window(
            round(self.width * factor), round(self.height * factor), self.step_rad / factor
        )


class Pinhole(NamedTuple):
    """A level camera, turned to the right. Its picture's half-sides are in focal lengths."""

    half_width: float
    half_height: float
    turn_rad: float = 0.0

    @classmethod
    def of(cls, size: Size, fov_deg: float, turn_deg: float = 0.0) -> "Pinhole":
        half_width = math.tan(math.radians(fov_deg) / 2)
        return cls(half_width, half_width * size[1] / size[0], math.radians(turn_deg))

    def window(self, height: int) -> Window:
        """The finest window that holds the picture, with as many cells as a sphere that high."""
        steps = (
            2 * math.atan(self.half_width) / (2 * height * WIDEST_SHARE),
            2 * math.atan(self.half_height) / height,
            math.pi / height / MOST_ZOOM,
        )
        return Window(2 * height, height, max(steps))

    def image_plane(self, size: Size) -> tuple[Plane, Plane]:
        """Give each pixel's offset to the right [W] and up [H, 1], in focal lengths."""
        return (
            _centred(size[0], 2 * self.half_width / size[0]),
            _centred(size[1], -2 * self.half_height / size[1])[:, None],
        )

    def ray_lengths(self, size: Size) -> Plane:
        """Give each pixel's distance along its ray for one metre along the optical axis."""
        right, up = self.image_plane(size)
        lengths: Plane = np.sqrt(1 + right**2 + up**2, dtype=np.float32)
        return lengths


Lens = Pinhole | SphereCrop


class Sight(NamedTuple):
    """Where a window's columns [W] and cells [H, W] lie in a picture, and which lie inside it."""

    x: Plane
    y: Plane
    seen: NDArray[np.bool_]


@lru_cache(maxsize=32)
def sight(lens: Lens, window: Window) -> Sight:
    if isinstance(lens, Pinhole):
        azimuths = window.azimuths - lens.turn_rad
        ahead = np.maximum(np.cos(azimuths), 1 / _NOWHERE)
        x = np.where(ahead > 1 / _NOWHERE, np.tan(azimuths) / lens.half_width, _NOWHERE)
        y = -np.tan(window.elevations) / (ahead * lens.half_height)
    else:
        x = window.azimuths / (math.pi * lens.width)
        rows = 2 * (0.5 - window.elevations / math.pi - lens.top) / lens.height - 1
        y = np.broadcast_to(rows, window.size[::-1])
    return Sight(x.astype(np.float32), y.astype(np.float32), (abs(x) <= 1) & (abs(y) <= 1))


def directions(lens: Lens, size: Size) -> tuple[Plane, Plane]:
    """Give the azimuth [W] and the elevation ([H, W] or [H, 1]) of each pixel of a picture."""
    if isinstance(lens, Pinhole):
        right, up = lens.image_plane(size)
        return np.arctan(right) + np.float32(lens.turn_rad), np.arctan(up / np.hypot(right, 1))
    middle = math.pi * (0.5 - lens.top - lens.height / 2)
    return (
        _centred(size[0], 2 * math.pi * lens.width / size[0]),
        middle + _centred(size[1], -math.pi * lens.height / size[1])[:, None],
    )


def _centred(count: int, step: float) -> Plane:
    return ((np.arange(count) - (count - 1) / 2) * step).astype(np.float32)


class Shot(NamedTuple):
    """A picture's level scenery, perhaps reduced, with its full size and its lens.

    `frame` says where it lies in its file, if it has one, and `seen` masks what the camera saw.
    """

    pixels: Pixels
    size: Size
    lens: Lens
    frame: Frame | None = None
    seen: Pixels | None = None


class Canvas(NamedTuple):
    """The pictures of one camera position, and the window on which their depth is estimated."""

    window: Window
    shots: Sequence[Shot]

    def paint(self, window: Window) -> Pixels:
        """Give RGBA pixels, whose alpha is 255 where a picture looks and 0 elsewhere."""
        layers = [_no_finer_than(window, shot) for shot in self.shots]
        pixels = np.require(self.project(layers, window), requirements="W")
        pixels[..., 3] = self.seen(window).view(np.uint8) * np.uint8(255)
        return pixels

    def seen(self, window: Window) -> NDArray[np.bool_]:
        inside = _stitching(self._lenses, window).seen
        if all(shot.seen is None for shot in self.shots):
            return inside
        masks = [_ALL_SEEN if shot.seen is None else shot.seen for shot in self.shots]
        return inside & (self.project(masks, window) > 127)

    def project[Value: (np.uint8, np.float32)](
        self, layers: Sequence[NDArray[Value]], window: Window
    ) -> NDArray[Value]:
        """Draw an image of any size for each shot. Unseen cells repeat the nearest edge."""
        if self._lenses == (WHOLE_SPHERE,) and window.is_sphere:
            return cast(NDArray[Value], cv2.resize(layers[0], window.size))
        drawn = np.empty((window.height, window.width, *layers[0].shape[2:]), layers[0].dtype)
        for index, columns in _stitching(self._lenses, window).runs:
            x, y, _ = sight(self._lenses[index], window)
            height, width = layers[index].shape[:2]
            drawn[:, columns] = _remapped(
                layers[index],
                (x[columns].clip(-1, 1) + 1) * (width / 2) - 0.5,
                (y[:, columns].clip(-1, 1) + 1) * (height / 2) - 0.5,
            )
        return drawn

    @property
    def frames(self) -> list[Frame]:
        return [shot.frame or Frame(Camera("flat"), shot.size) for shot in self.shots]

    @property
    def _lenses(self) -> tuple[Lens, ...]:
        return tuple(shot.lens for shot in self.shots)


def open_canvas(pictures: Sequence[Picture], sphere_height: int) -> Canvas:
    """Decode one picture, or flat views with headings, which go on a sphere centred on north.

    Raises UnreadableImageError.
    """
    stitched = len(pictures) > 1

    def window_for(lens: Lens) -> Window:
        alone = isinstance(lens, Pinhole) and not stitched
        return cast(Pinhole, lens).window(sphere_height) if alone else Window.sphere(sphere_height)

    def needed(size: Size, camera: Camera) -> Size:
        lens = _lens(size, camera, stitched)
        return _needed_size(lens, window_for(lens).step_rad)

    shots = []
    for picture in pictures:
        pixels, frame = open_reduced(picture, needed)
        if frame.fisheye:
            raise UnreadableImageError("it is a fisheye's circle, and depth needs an ordinary lens")
        size = frame.level_size
        lens = _lens(size, frame.level_camera, stitched)
        shots.append(Shot(frame.level(pixels), size, lens, frame, frame.level_seen()))
    return Canvas(window_for(shots[0].lens), shots)


def read_back[Value: (np.uint8, np.float32)](
    plane: NDArray[Value], window: Window, lens: Lens, size: Size
) -> NDArray[Value]:
    """Give what a picture of `size` sees of an image that covers the window at any resolution."""
    height, width = plane.shape[:2]
    azimuths, elevations = directions(lens, size)
    azimuths = (azimuths + math.pi) % (2 * math.pi) - math.pi
    step = window.step_rad * window.width / width
    return _remapped(plane, (width - 1) / 2 + azimuths / step, (height - 1) / 2 - elevations / step)


def resized_around(plane: Plane, size: Size) -> Plane:
    """Resize a window, blending its outer columns with each other as all the others are."""
    resized = cast(Plane, cv2.resize(plane, size))
    if count := size[0] // plane.shape[1] // 2:
        shares = 0.5 - (np.arange(count) + 0.5) * plane.shape[1] / size[0]
        change = (resized[:, -1:] - resized[:, :1]) * shares
        resized[:, :count] += change
        resized[:, -count:] -= change[:, ::-1]
    return resized


def _lens(size: Size, camera: Camera, turned: bool) -> Lens:
    if camera.projection == "panorama":
        return covered_part(camera, size)
    fov_deg = camera.fov_deg or ASSUMED_FOV_DEG
    low, high = FOV_LIMITS_DEG
    if not low <= fov_deg <= high:
        raise UnreadableImageError(
            f"its field of view is {fov_deg:.0f}°, and depth needs {low:.0f}° to {high:.0f}°"
        )
    return Pinhole.of(size, fov_deg, (camera.heading_deg or 0.0) if turned else 0.0)


def _needed_size(lens: Lens, step_rad: float) -> Size:
    if isinstance(lens, Pinhole):
        spans = 2 * lens.half_width, 2 * lens.half_height
    else:
        spans = 2 * math.pi * lens.width, math.pi * lens.height
    return max(round(spans[0] / step_rad), 1), max(round(spans[1] / step_rad), 1)


def _no_finer_than(window: Window, shot: Shot) -> Pixels:
    """Bilinear sampling skips pixels, and so aliases, where it shrinks by more than half."""
    pixels, needed = shot.pixels, _needed_size(shot.lens, window.step_rad)
    while pixels.shape[1] > 2 * needed[0] and pixels.shape[0] > 1:
        pixels = cast(Pixels, cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2)))
    return pixels


class _Stitching(NamedTuple):
    runs: list[tuple[int, slice]]
    seen: NDArray[np.bool_]


@lru_cache(maxsize=16)
def _stitching(lenses: tuple[Lens, ...], window: Window) -> _Stitching:
    """Give each run of columns to the picture that has it nearest its own centre."""
    sights = [sight(lens, window) for lens in lenses]
    owners = np.argmin([abs(each.x) for each in sights], axis=0)
    starts = np.flatnonzero(np.diff(owners, prepend=-1)).tolist()
    runs = [
        (int(owners[start]), slice(start, end))
        for start, end in zip(starts, [*starts[1:], window.width], strict=True)
    ]
    return _Stitching(runs, np.hstack([sights[index].seen[:, columns] for index, columns in runs]))


def _remapped[Value: (np.uint8, np.float32)](
    image: NDArray[Value], columns: Plane, rows: Plane
) -> NDArray[Value]:
    x, y = (np.ascontiguousarray(part, np.float32) for part in np.broadcast_arrays(columns, rows))
    return cast(
        NDArray[Value], cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    )
