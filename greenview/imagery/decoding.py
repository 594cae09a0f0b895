"""Opening image files, and decoding them to upright RGBX pixels at the smallest scale that serves.

Pillow reads headers and tags. JPEG pixels come from simplejpeg, which reports lost data.
"""

import io
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, NamedTuple, TypeVar, cast

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from greenview.errors import UnreadableImageError
from greenview.imagery.jpeg import (
    END,
    bare_jpeg,
    first_scans,
    first_warning,
    has_every_scan,
    means_lost_data,
)

Pixels = NDArray[np.uint8]
Size = tuple[int, int]
"""Width and height."""
NeededSize = Callable[[Size], Size]
"""Gives the least size that will do for a picture of a given upright size."""

PixelsT = TypeVar("PixelsT")

MAX_PIXELS = 300_000_000

# What Pillow raises for a damaged file or tag. A warning is raised where a program asks for that.
PILLOW_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    TypeError,
    EOFError,
    LookupError,
    ArithmeticError,
    struct.error,
    UserWarning,
    RuntimeError,
)

_PNG_TAG_CHUNKS = {"exif": b"eXIf", "xmp": b"iTXtXML:com.adobe.xmp"}

# SubIFDs, and DNG's version. The first picture in such a file is only a preview.
_RAW_TAGS = frozenset({330, 50706})
# Their readers turn the pixels upright themselves.
_UPRIGHT_FORMATS = ("TIFF", "HEIF")

# libjpeg's other scales, such as 3/8, have no SIMD code and are slower than the next one up.
_MAX_DCT_REDUCTION = 8
_ROOM_FOR_FIRST_SCANS = 1.5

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

# Pillow has only process-wide settings for these. Changing them around each call would not be safe
# across threads. Its own limit on size would refuse the photos of a 200-megapixel phone.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Png)ImagePlugin")


class Decoded(NamedTuple, Generic[PixelsT]):
    """Upright pixels, perhaps reduced, and the upright size of the whole picture."""

    pixels: PixelsT
    size: Size


class Header(NamedTuple):
    """What a file says of itself. The size is as stored, before any EXIF orientation."""

    format: str | None
    width: int
    height: int
    exif: Image.Exif
    xmp: bytes
    baseline_colour_jpeg: bool
    scan_offset: int
    transparent: bool
    progressive: bool


class Layout(NamedTuple):
    """How to decode a picture. `size` is upright, and `reduction` a power of two.

    `room` is how many times as wide and high as needed it is.
    """

    header: Header
    orientation: int
    size: Size
    reduction: int
    room: float


class _JpegFile(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Skip a step in which one damaged tag can stop Pillow from opening the photo."""


def _open_heif(stream: io.BytesIO) -> Image.Image:
    # Here, because loading the codec takes longer than scoring several photos.
    from pi_heif import HeifImageFile

    return cast(Image.Image, HeifImageFile(stream))


def _open_tiff(stream: io.BytesIO) -> Image.Image:
    image = TiffImagePlugin.TiffImageFile(stream)
    if not _RAW_TAGS.isdisjoint(image.tag_v2) or stream.getvalue()[8:10] == b"CR":
        raise UnreadableImageError("the file is a camera's raw image; export it as JPEG")
    if image.mode in ("F", "I"):
        raise UnreadableImageError("the TIFF file holds 32-bit measurements, not a photo")
    return image


# Each format by its first bytes, so that a damaged photo is told from a file of another kind.
_READERS: dict[bytes, Callable[[io.BytesIO], Image.Image]] = {
    rb"\xff\xd8\xff": _JpegFile,
    rb"\x89PNG\r\n\x1a\n": PngImagePlugin.PngImageFile,
    rb"RIFF....WEBP": WebPImagePlugin.WebPImageFile,
    rb"....ftyp(?:hei[cxms]|hev[cx]|mif1|msf1)": _open_heif,
    rb"II[*+]\x00|MM\x00[*+]": _open_tiff,
}


def image_reader(start: bytes) -> Callable[[io.BytesIO], Image.Image]:
    """Choose Pillow's reader by a file's first 12 bytes, or raise UnreadableImageError."""
    for signature, reader in _READERS.items():
        if re.match(signature, start, re.DOTALL):
            return reader
    raise UnreadableImageError(
        "the file is not a JPEG, PNG, WebP, HEIC or TIFF image" if start else "the file is empty"
    )


def read_layout(data: bytes, needed: NeededSize | None = None) -> Layout:
    """Plan to halve a picture for as long as it stays as large as `needed`.

    Raises UnreadableImageError unless `data` starts an image that may be decoded.
    """
    header = _read_header(data)
    orientation = 1 if header.format in _UPRIGHT_FORMATS else _orientation(header.exif)
    transposed = ORIENTATION_STEPS[orientation][0]
    width, height = (header.height, header.width) if transposed else (header.width, header.height)
    least_width, least_height = needed((width, height)) if needed else (width, height)
    room = max(min(width / least_width, height / least_height), 1)
    return Layout(header, orientation, (width, height), 1 << int(room).bit_length() - 1, room)


def decode(data: bytes, needed: NeededSize | None = None) -> Decoded[Pixels]:
    """Decode to [H, W, 4] RGBX, reduced if `needed` allows, or raise UnreadableImageError.

    Transparent pixels are white, and their fourth byte is their opacity.
    """
    return decode_layout(data, read_layout(data, needed))


def decode_layout(data: bytes, layout: Layout) -> Decoded[Pixels]:
    header, orientation, size, reduction, room = layout
    if header.format == "JPEG":
        if header.progressive and room >= _ROOM_FOR_FIRST_SCANS and _has_jpeg_ending(data, header):
            data = first_scans(data, dc_only=reduction >= _MAX_DCT_REDUCTION)
        pixels = _decode_jpeg(data, header, min(reduction, _MAX_DCT_REDUCTION))
        if reduction > _MAX_DCT_REDUCTION:
            scale = _MAX_DCT_REDUCTION / reduction
            pixels = cast(Pixels, cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA))
    else:
        pixels = _decode_with_pillow(data, header, reduction)
    return Decoded(_turn_upright(pixels, orientation), size)


def is_sound_jpeg(data: bytes, header: Header) -> bool:
    """Say whether libjpeg reads a file to its end without a warning."""
    return _has_jpeg_ending(data, header) and not first_warning(data)


@contextmanager
def _opened(stream: io.BytesIO, fault: str) -> Iterator[Image.Image]:
    limit = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"
    try:
        with image_reader(stream.getvalue())(stream) as image:
            if image.width * image.height > MAX_PIXELS:
                size = f"{image.width}x{image.height}"
                raise UnreadableImageError(f"the image is {size} pixels, {limit}")
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableImageError(f"the image is {limit}") from error
    except PILLOW_ERRORS as error:
        raise UnreadableImageError(f"{fault} is truncated or damaged: {error}") from error


def _read_header(data: bytes) -> Header:
    stream = io.BytesIO(data)
    with _opened(stream, "the image's header") as image:
        scan_offset, info = stream.tell(), image.info
        if image.format == "PNG" and any(
            name not in info and chunk in data for name, chunk in _PNG_TAG_CHUNKS.items()
        ):
            # Some programs put tags after the pixels, where Pillow finds them only by decoding.
            image.load()
        # Not `getexif`, which decodes every untagged PNG, and takes an orientation from XMP too.
        exif = Image.Exif()
        with suppress(*PILLOW_ERRORS):
            # EXIF is written as a TIFF file, so a TIFF file is its own.
            exif.load(data if image.format == "TIFF" else info.get("exif") or b"")
        baseline = image.format == "JPEG" and image.mode == "RGB" and "progressive" not in info
        xmp = written if isinstance(written := info.get("xmp"), bytes) else b""
        transparent = image.format != "JPEG" and image.has_transparency_data
        return Header(
            image.format,
            *image.size,
            exif,
            xmp,
            baseline,
            scan_offset,
            transparent,
            "progressive" in info,
        )


def _orientation(exif: Image.Exif) -> int:
    with suppress(*PILLOW_ERRORS):
        if (orientation := exif.get(ExifTags.Base.Orientation)) in ORIENTATION_STEPS:
            return int(orientation)
    return 1


def _has_jpeg_ending(data: bytes, header: Header) -> bool:
    # Not always the last two bytes: phones append videos and more.
    return data.rfind(END, header.scan_offset) >= 0


def _decode_jpeg(data: bytes, header: Header, reduction: int) -> Pixels:
    if not _has_jpeg_ending(data, header):
        # Some phones write every pixel and no end marker. With one, libjpeg tells if any is lost.
        data = data.removesuffix(b"\xff") + END
        if not has_every_scan(data) or means_lost_data(first_warning(bare_jpeg(data))):
            raise UnreadableImageError("the JPEG file is truncated")
    width, height = -(-header.width // reduction), -(-header.height // reduction)
    try:
        return cast(
            Pixels, simplejpeg.decode_jpeg(data, "RGBX", min_height=height, min_width=width)
        )
    except ValueError:
        # libjpeg tells only its first warning, so an odd header would hide any loss after it.
        warning = first_warning(bare_jpeg(data))
    if means_lost_data(warning):
        raise UnreadableImageError(f"the JPEG file is damaged: {warning}")
    # Pillow passes over harmless warnings, and knows the rarer colour spaces and samplings.
    return _decode_with_pillow(data, header, reduction)


def _decode_with_pillow(data: bytes, header: Header, reduction: int) -> Pixels:
    with _opened(io.BytesIO(data), "the image") as image:
        image.draft("RGB", (header.width // reduction, header.height // reduction))
        rgb = _as_rgb(image)
        if header.format != "JPEG" and reduction > 1:
            rgb = rgb.reduce(reduction)
        packed = rgb.tobytes("raw", "RGBX")
        return np.frombuffer(packed, np.uint8).reshape(rgb.height, rgb.width, 4)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        # What lies under a transparent pixel is arbitrary, and nobody saw it.
        layer = image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
        # Not RGBA, which Pillow would reduce by weighing colours with their opacity.
        return Image.merge("RGBX", (*image.split(), layer.getchannel("A")))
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
