"""From a file to the scenery in it, and back: padding taken off, and the projection settled."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels, Size, decode, decode_layout, read_layout
from greenview.imagery.padding import WHOLE, Box, Padding, find_padding, mirror_into_unseen
from greenview.imagery.pictures import Camera, Picture, Projection, SphereCrop
from greenview.imagery.projection import (
    find_seam,
    is_two_to_one,
    is_wider_than_a_sphere,
    projection_by_pixels,
)
from greenview.imagery.views import (
    SIZE_STEP,
    WHOLE_SPHERE,
    Grid,
    View,
    cut_view,
    is_inside,
    level_grid,
    sphere_rays,
    tilted_grid,
    working_size,
)

Needed = Callable[[Size, Camera], Size]
"""Gives the least size that will do for scenery of a given size."""


NOT_SEEN = 255
"""The code in a mask of what the camera did not see."""

_LOOKING_SIDE = 320


class Frame(NamedTuple):
    """Where the scenery lies in an upright file of `file_size`, and the camera that saw it.

    `seen` is a mask of the box, of any size, or None if the camera saw all of it.
    """

    camera: Camera
    file_size: Size
    box: Box = WHOLE
    seen: Pixels | None = None
    fisheye: bool = False

    @property
    def size(self) -> Size:
        """Of the scenery, in the file's own pixels."""
        if self.box is WHOLE:
            return self.file_size
        rows, columns = self.box.within(self.file_size[::-1])
        return columns.stop - columns.start, rows.stop - rows.start

    @property
    def level_size(self) -> Size:
        width, height = self.size
        return (width, max(width // 2, 1)) if self.camera.is_tilted else (width, height)

    @property
    def level_camera(self) -> Camera:
        """The camera of what `level` gives."""
        camera = self.camera
        return Camera("panorama", camera.heading_deg) if camera.is_tilted else camera

    def level_view(self, width: int) -> View:
        """Give the whole, level sphere of a tilted panorama that is about this wide."""
        height = max(round(width / self._part.width / 2 / SIZE_STEP), 1) * SIZE_STEP
        size = 2 * height, height
        return View(size, None, tilted_grid(sphere_rays(size), self.camera, self._part))

    def level(self, image: Pixels) -> Pixels:
        """Give an image of the scenery, turned level if it is a tilted panorama."""
        return cut_view(image, self.level_view(image.shape[1])) if self.camera.is_tilted else image

    def level_seen(self) -> Pixels | None:
        """Give `seen` for what `level` gives."""
        if not self.camera.is_tilted or (self.seen is None and not self.camera.crop):
            return self.seen
        view = self.level_view(2 * _LOOKING_SIDE)
        seen = np.uint8(255) if self.seen is None else cut_view(self.seen, view)
        return cast(Pixels, is_inside(cast(Grid, view.grid)) * seen)

    def from_file(self, image: Pixels) -> Pixels:
        """Give the level scenery's part of an image that covers the file."""
        return self.level(np.ascontiguousarray(image[self.box.within(image.shape)]))

    def on_file[Value: (np.uint8, np.float32)](
        self, draw: Callable[[Size], NDArray[Value]], size: Size, unseen: float
    ) -> NDArray[Value]:
        """Give a plane of `size` that covers the file. `draw` gives one of the level scenery."""
        rows, columns = self.box.within(size[::-1])
        inner = columns.stop - columns.start, rows.stop - rows.start
        plane: NDArray[Value]
        if self.camera.is_tilted:
            width = min(inner[0], 8 * _LOOKING_SIDE)
            height = max(width * inner[1] // inner[0], 1)
            level = draw((width, max(width // 2, 1)))
            x, y = level_grid((width, height), self.camera, self._part)
            x, y = x * level.shape[1] - 0.5, y * level.shape[0] - 0.5
            turned = cv2.remap(level, x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
            plane = np.asarray(_enlarged(turned, inner), level.dtype)
        else:
            plane = draw(inner)
        if self.seen is not None:
            plane = np.where(_enlarged(self.seen, inner), plane, plane.dtype.type(unseen))
        if inner == size:
            return plane
        whole = np.full(size[::-1], unseen, plane.dtype)
        whole[rows, columns] = plane
        return whole

    @property
    def _part(self) -> SphereCrop:
        return self.camera.crop or WHOLE_SPHERE


class Framed[PixelsT](NamedTuple):
    """The pixels of a frame's box, perhaps reduced. Those not seen mirror those that were."""

    pixels: PixelsT
    frame: Frame


def open_picture(picture: Picture, needed: Needed) -> Framed[Pixels]:
    """Decode a picture's scenery. Raises UnreadableImageError, also if its geometry is unknown."""
    layout = read_layout(picture.data, lambda size: needed(size, picture.camera))
    kept = {} if picture.decodings is None else picture.decodings
    if layout.room not in kept:
        kept[layout.room] = decode_layout(picture.data, layout)
    pixels, size = kept[layout.room]
    padding = find_padding(pixels, layout.header.transparent)
    frame = _frame(pixels, size, picture.camera, padding)
    if frame.box != WHOLE or frame.camera.projection != picture.camera.projection:
        width, height = needed(frame.size, frame.camera)
        least = max(int(width / frame.box.width), 1), max(int(height / frame.box.height), 1)
        if read_layout(picture.data, lambda _: least).reduction != layout.reduction:
            pixels = decode(picture.data, lambda _: least).pixels
        pixels = np.ascontiguousarray(pixels[frame.box.within(pixels.shape)])
    if frame.seen is not None:
        pixels = mirror_into_unseen(pixels, frame.seen)
    return Framed(pixels, frame)


def open_reduced(picture: Picture, needed: Needed) -> Framed[Pixels]:
    """Decode a picture as greenery does, to share that decoding if it is fine enough; reduce it."""

    def larger(size: Size, camera: Camera) -> Size:
        own, usual = needed(size, camera), working_size(size, camera, _LOOKING_SIDE)
        # One that is too small for greenery is so quick to decode that sharing gains nothing.
        return own if size[0] < usual[0] else (max(own[0], usual[0]), max(own[1], usual[1]))

    pixels, frame = open_picture(picture, larger)
    return Framed(reduced(pixels, needed(frame.size, frame.camera)), frame)


def spare_reduction(size: Size, least: Size) -> int:
    """The power of two by which decoding would have reduced further, had it needed only `least`."""
    room = max(min(size[0] // least[0], size[1] // least[1]), 1)
    return 1 << room.bit_length() - 1


def reduced(pixels: Pixels, least: Size) -> Pixels:
    """Average blocks of pixels, by the factor that `spare_reduction` gives."""
    if (factor := spare_reduction((pixels.shape[1], pixels.shape[0]), least)) == 1:
        return pixels
    return cast(Pixels, cv2.resize(pixels, None, None, 1 / factor, 1 / factor, cv2.INTER_AREA))


def open_level(picture: Picture, needed: Needed) -> tuple[Pixels, Size, Camera]:
    """Give a picture's scenery standing level, with its full size and its camera."""
    pixels, frame = open_reduced(picture, needed)
    return frame.level(pixels), frame.level_size, frame.level_camera


def look_at(picture: Picture) -> Camera:
    """Give a picture's camera, with a guessed projection replaced by what the pixels show."""
    if not picture.camera.guessed:
        return picture.camera
    frame = open_picture(
        picture, lambda size, camera: working_size(size, camera, _LOOKING_SIDE)
    ).frame
    return picture.camera.settled(frame.camera.projection)


def _projection(pixels: Pixels, size: Size, padding: Padding) -> Projection:
    box, seen, lens_circle, _ = padding
    if lens_circle or (seen is not None and np.mean(seen[:, 0] & seen[:, -1]) < 64):
        return "flat"
    # What looks like a thin, light, opaque bar on each side may be one plain thing across a seam.
    is_thin = box.height == 1 and box.width > 0.88 and min(box.left, 1 - box.right) > 0.02
    hidden = is_thin and min(pixels[0, 0, 1::2]) > 64
    scenery = pixels if box == WHOLE else pixels[box.within(pixels.shape)]
    return projection_by_pixels(scenery, size, seam_hidden=hidden)


def _frame(pixels: Pixels, size: Size, camera: Camera, padding: Padding) -> Frame:
    box, seen, lens_circle, blends = padding
    if camera.guessed and camera.projection == "panorama" and not is_two_to_one(size):
        # Its tags say so, but its shape was changed since. It may be stretched, padded or cut.
        scenery = pixels[box.within(pixels.shape)]
        if not is_two_to_one((scenery.shape[1], len(scenery))) and not find_seam(scenery):
            raise _cut_off(size)
        camera = camera.settled("panorama")
    elif camera.guessed:
        camera = camera.settled(_projection(pixels, size, padding))
    if camera.projection == "flat":
        if blends:
            raise UnreadableImageError(
                "the picture's padding runs into scenery of the same colour, so its size is "
                "unknown; crop the padding off, or make it transparent"
            )
        # A fisheye's focal length says nothing of its field of view.
        camera = replace(camera, fov_deg=None) if lens_circle else camera
        return Frame(camera, size, box, seen, lens_circle)
    if lens_circle:
        raise UnreadableImageError("the picture is a fisheye's circle, not a panorama")
    return _on_sphere(Frame(camera, size, box, seen), pixels[box.within(pixels.shape)])


def _on_sphere(frame: Frame, scenery: Pixels) -> Frame:
    """Settle which part of the sphere a panorama's scenery covers."""
    camera, size, box = frame.camera, frame.file_size, frame.box
    if not camera.crop and box.width < 1 and find_seam(scenery):
        # The scenery goes all round, so the bars at its sides are no part of the sphere.
        if not is_wider_than_a_sphere(frame.size):
            return frame
        if box.top == 0 and is_two_to_one(size):
            return _holding(frame, SphereCrop(0.0, 0.0, 1.0, 2 * frame.size[1] / frame.size[0]))
    elif camera.crop or is_two_to_one(size):
        return frame if box == WHOLE else _within_sphere(frame)
    elif box != WHOLE and box[:3] == WHOLE[:3] and _is_stretched(frame):
        # A band below hides the vehicle.
        return _within_sphere(frame)
    if is_wider_than_a_sphere(frame.size):
        raise _cut_off(frame.size)
    return frame


def _is_stretched(frame: Frame) -> bool:
    """Whether a panorama with a band below was stretched to its file's shape, as to a video's."""
    if is_wider_than_a_sphere(frame.size):
        return abs(frame.file_size[0] / frame.file_size[1] - 16 / 9) < 0.02
    return not is_two_to_one(frame.size)


def _cut_off(size: Size) -> UnreadableImageError:
    return UnreadableImageError(
        f"the panorama is {size[0]}x{size[1]} pixels, so part of the sphere was cut off, "
        "and no GPano crop tags say which; use the whole panorama, or add those tags"
    )


def _within_sphere(frame: Frame) -> Frame:
    """Take the padding as directions that the camera did not see."""
    part, box, heading = frame.camera.crop or WHOLE_SPHERE, frame.box, frame.camera.heading_deg
    aside_deg = 360 * part.width * (box.left + box.width / 2 - 0.5)
    camera = replace(frame.camera, heading_deg=((heading or 0) + aside_deg) % 360)
    held = SphereCrop(
        part.left + box.left * part.width,
        part.top + box.top * part.height,
        box.width * part.width,
        box.height * part.height,
    )
    return _holding(frame._replace(camera=camera) if aside_deg else frame, held)


def _holding(frame: Frame, part: SphereCrop) -> Frame:
    return frame._replace(camera=replace(frame.camera, crop=part))


def _enlarged(plane: cv2.typing.MatLike, size: Size) -> cv2.typing.MatLike:
    return cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)
