"""Image bytes to upright RGBX pixels, at the smallest scale that serves."""

import io
import re
import struct
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from greenview.errors import UnreadableImageError
from greenview.imagery.header import Header, bare_jpeg, read_header, read_orientation

try:
    import simplejpeg
except ImportError:  # A bare GPU host lacks it; Pillow then decodes what the card cannot.
    simplejpeg = None

Pixels = NDArray[np.uint8]
Size = tuple[int, int]
"""Width and height."""
NeededSize = Callable[[Size], Size]
"""Gives the least size that will do for a picture of a given upright size."""

PixelsT = TypeVar("PixelsT")

# Opened through their classes, since `Image.open` has a lower, process-wide limit on size.
_PILLOW_READERS: dict[str, Callable[[io.BytesIO], Image.Image]] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
}
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)

# libjpeg's other scales, such as 3/8, have no SIMD code and are slower than the next one up.
_MAX_DCT_REDUCTION = 8
_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|Inconsistent progr", re.I)
_SPARE_SCAN_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
# Some cameras pad a scan by a few bytes. Many more mean that the decoder lost its place.
_MAX_SPARE_SCAN_BYTES = 64

# For each EXIF orientation: transpose, then flip top to bottom, then flip left to right.
ORIENTATION_STEPS = {
    1: (False, False, False),
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


class Decoded(NamedTuple, Generic[PixelsT]):
    """Upright pixels, perhaps reduced, and the upright size of the whole picture."""

    pixels: PixelsT
    size: Size


class Layout(NamedTuple):
    """How to decode a picture. `size` is upright, and `reduction` a power of two."""

    header: Header
    orientation: int
    size: Size
    reduction: int


def read_layout(data: bytes, needed: NeededSize | None = None) -> Layout:
    """Plan to halve a picture for as long as it stays as large as `needed`."""
    header = read_header(data)
    orientation = read_orientation(header.exif)
    transposed = ORIENTATION_STEPS[orientation][0]
    width, height = (header.height, header.width) if transposed else (header.width, header.height)
    least_width, least_height = needed((width, height)) if needed else (width, height)
    room = max(min(width // least_width, height // least_height), 1)
    return Layout(header, orientation, (width, height), 1 << room.bit_length() - 1)


def decode(data: bytes, needed: NeededSize | None = None) -> Decoded[Pixels]:
    """Decode to [H, W, 4] RGBX, reduced if `needed` allows, or raise UnreadableImageError."""
    header, orientation, size, reduction = read_layout(data, needed)
    if header.format == "JPEG":
        pixels = _decode_jpeg(data, header, min(reduction, _MAX_DCT_REDUCTION))
        if reduction > _MAX_DCT_REDUCTION:
            scale = _MAX_DCT_REDUCTION / reduction
            pixels = cast(Pixels, cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA))
    else:
        pixels = _decode_with_pillow(data, header, reduction)
    return Decoded(_turn_upright(pixels, orientation), size)


def is_sound_jpeg(data: bytes, header: Header) -> bool:
    """Say whether libjpeg reads a file to its end without a warning."""
    return _has_jpeg_ending(data, header) and (simplejpeg is None or not _first_warning(data))


def _has_jpeg_ending(data: bytes, header: Header) -> bool:
    # Not always the last two bytes: phones append videos and more.
    return data.rfind(b"\xff\xd9", header.scan_offset) >= 0


def _first_warning(data: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1)
    except ValueError as error:
        return str(error)
    return ""


def _decode_jpeg(data: bytes, header: Header, reduction: int) -> Pixels:
    if not _has_jpeg_ending(data, header):
        raise UnreadableImageError("the JPEG file is truncated")
    if simplejpeg is None:
        return _decode_with_pillow(data, header, reduction)
    width, height = -(-header.width // reduction), -(-header.height // reduction)
    try:
        return cast(
            Pixels, simplejpeg.decode_jpeg(data, "RGBX", min_height=height, min_width=width)
        )
    except ValueError:
        # libjpeg tells only its first warning, so an odd header would hide any loss after it.
        warning = _first_warning(bare_jpeg(data))
    if _means_lost_data(warning):
        raise UnreadableImageError(f"the JPEG file is damaged: {warning}")
    # Pillow passes over harmless warnings, and knows the rarer colour spaces and samplings.
    return _decode_with_pillow(data, header, reduction)


def _means_lost_data(warning: str) -> bool:
    if spare := _SPARE_SCAN_BYTES.search(warning):
        return int(spare[1]) > _MAX_SPARE_SCAN_BYTES
    return bool(_LOST_DATA.search(warning))


def _decode_with_pillow(data: bytes, header: Header, reduction: int) -> Pixels:
    try:
        with _PILLOW_READERS[header.format](io.BytesIO(data)) as image:
            if image.size != (header.width, header.height):
                raise UnreadableImageError("the image's header gives two different sizes")
            image.draft("RGB", (header.width // reduction, header.height // reduction))
            rgb = _as_rgb(image)
            if header.format != "JPEG" and reduction > 1:
                rgb = rgb.reduce(reduction)
            packed = rgb.tobytes("raw", "RGBX")
            return np.frombuffer(packed, np.uint8).reshape(rgb.height, rgb.width, 4)
    except _PILLOW_ERRORS as error:
        raise UnreadableImageError(f"the image is truncated or damaged: {error}") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        # What lies under a transparent pixel is arbitrary, and nobody saw it.
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")


def _turn_upright(pixels: Pixels, orientation: int) -> Pixels:
    transpose, flip_rows, flip_columns = ORIENTATION_STEPS[orientation]
    if transpose:
        pixels = cast(Pixels, cv2.transpose(pixels))
    if flip_rows:
        pixels = cast(Pixels, cv2.flip(pixels, 0))
    if flip_columns:
        pixels = cast(Pixels, cv2.flip(pixels, 1))
    return pixels
