"""Opening image files, and decoding them to upright RGBX pixels at the smallest scale that serves.

JPEG pixels come from simplejpeg, which reports lost data. Pillow reads tags and the other formats.
"""

import io
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, cast

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from greenview.errors import UnreadableImageError
from greenview.imagery.colour_spaces import Conversion, from_codes, from_exif, from_profile
from greenview.imagery.jpeg import (
    END,
    JpegHeader,
    bare_jpeg,
    check_for_loss,
    first_warning,
    has_every_scan,
    needed_scans,
    read_jpeg_header,
)

Pixels = NDArray[np.uint8]
Size = tuple[int, int]
"""Width and height."""
NeededSize = Callable[[Size], Size]
"""Gives the least size that will do for a picture of a given upright size."""


MAX_PIXELS = 300_000_000
_OVER_LIMIT = f"over the limit of {MAX_PIXELS // 1_000_000} megapixels"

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

_JPEG_START, _EXIF = b"\xff\xd8\xff", b"Exif\0\0"
_ORIENTATION = ExifTags.Base.Orientation.value
_PNG_TAG_CHUNKS = {"exif": b"eXIf", "xmp": b"iTXtXML:com.adobe.xmp"}

# SubIFDs, and DNG's version. The first picture in such a file is only a preview.
_RAW_TAGS = frozenset({330, 50706})
# Their readers turn the pixels upright themselves.
_UPRIGHT_FORMATS = ("TIFF", "HEIF")

# libjpeg's other scales, such as 3/8, have no SIMD code and are slower than the next one up.
_MAX_DCT_REDUCTION = 8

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


class Decoded[PixelsT](NamedTuple):
    """Upright pixels, perhaps reduced, and the upright size of the whole picture."""

    pixels: PixelsT
    size: Size


class Header(NamedTuple):
    """What a file says of itself. The size is as stored, and `exif` is written as a TIFF file."""

    format: str | None
    width: int
    height: int
    exif: bytes
    xmp: bytes
    to_srgb: Conversion | None
    transparent: bool = False
    jpeg: JpegHeader | None = None

    @property
    def baseline_srgb_jpeg(self) -> bool:
        jpeg = self.jpeg
        return jpeg is not None and jpeg.components == 3 and not (jpeg.progressive or self.to_srgb)


class Layout(NamedTuple):
    """How to decode a picture. `size` is upright, and `reduction` a power of two.

    `room` is how many times as wide and high as needed it is.
    """

    header: Header
    orientation: int
    size: Size
    reduction: int
    room: float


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
    _JPEG_START: JpegImagePlugin.JpegImageFile,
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


def read_header(data: bytes) -> Header:
    """Raises UnreadableImageError unless `data` starts an image that may be decoded."""
    if data.startswith(_JPEG_START):
        jpeg = read_jpeg_header(data)
        _check_size(jpeg.width, jpeg.height)
        to_srgb = from_profile(jpeg.icc) if jpeg.icc else from_exif(jpeg.exif)
        return Header("JPEG", jpeg.width, jpeg.height, jpeg.exif, jpeg.xmp, to_srgb, False, jpeg)
    with _opened(data, "the image's header") as image:
        info = image.info
        if image.format == "PNG" and any(
            name not in info and chunk in data for name, chunk in _PNG_TAG_CHUNKS.items()
        ):
            # Some programs put tags after the pixels, where Pillow finds them only by decoding.
            image.load()
        # Not `getexif`, which decodes every untagged PNG, and takes an orientation from XMP too.
        exif, xmp, icc = (
            tag if isinstance(tag := info.get(name), bytes) else b""
            for name in ("exif", "xmp", "icc_profile")
        )
        exif = data if image.format == "TIFF" else exif.removeprefix(_EXIF).removeprefix(_EXIF)
        to_srgb = from_profile(icc) if icc else from_exif(exif)
        if codes := info.get("nclx_profile"):
            to_srgb = from_codes(codes["color_primaries"], codes["transfer_characteristics"])
        return Header(image.format, *image.size, exif, xmp, to_srgb, image.has_transparency_data)


def _orientation(exif: bytes) -> int:
    """Every decoding needs this one tag, and Pillow would first index all the others."""
    order = "<" if exif.startswith(b"II") else ">"
    with suppress(struct.error):
        (start,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, start)
        for at in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(f"{order}HH", exif, at)
            if tag == _ORIENTATION:
                (value,) = struct.unpack_from(order + ("I" if kind == 4 else "H"), exif, at + 8)
                return int(value) if value in ORIENTATION_STEPS else 1
    return 1


def read_layout(data: bytes, needed: NeededSize | None = None) -> Layout:
    """Plan to halve a picture for as long as it stays as large as `needed`.

    Raises UnreadableImageError unless `data` starts an image that may be decoded.
    """
    header = read_header(data)
    is_upright = not header.exif or header.format in _UPRIGHT_FORMATS
    orientation, size = (
        1 if is_upright else _orientation(header.exif),
        (header.width, header.height),
    )
    size = size[::-1] if ORIENTATION_STEPS[orientation][0] else size
    least_width, least_height = needed(size) if needed else size
    room = max(min(size[0] / least_width, size[1] / least_height), 1)
    return Layout(header, orientation, size, 1 << int(room).bit_length() - 1, room)


def decode(data: bytes, needed: NeededSize | None = None) -> Decoded[Pixels]:
    """Decode to [H, W, 4] RGBX, reduced if `needed` allows, or raise UnreadableImageError.

    The colours are sRGB. Transparent pixels are white, and their fourth byte is their opacity.
    """
    return decode_layout(data, read_layout(data, needed))


def decode_layout(data: bytes, layout: Layout) -> Decoded[Pixels]:
    header, orientation, size, reduction, room = layout
    if header.jpeg:
        pixels = _decode_jpeg(data, header.jpeg, min(reduction, _MAX_DCT_REDUCTION), room)
        if reduction > _MAX_DCT_REDUCTION:
            scale = _MAX_DCT_REDUCTION / reduction
            pixels = cast(Pixels, cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA))
    else:
        pixels = _decode_with_pillow(data, reduction)
    if header.to_srgb:
        pixels = np.asarray(
            header.to_srgb(Image.frombytes("RGBX", pixels.shape[1::-1], pixels.data))
        )
    return Decoded(_turn_upright(pixels, orientation), size)


def is_sound_jpeg(data: bytes, header: Header) -> bool:
    """Say whether libjpeg reads a file to its end without a warning."""
    return header.jpeg is not None and _has_ending(data, header.jpeg) and not first_warning(data)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImageError(f"the image is {width}x{height} pixels, {_OVER_LIMIT}")


@contextmanager
def _opened(data: bytes, fault: str) -> Iterator[Image.Image]:
    try:
        with image_reader(data)(io.BytesIO(data)) as image:
            _check_size(*image.size)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableImageError(f"the image is {_OVER_LIMIT}") from error
    except PILLOW_ERRORS as error:
        raise UnreadableImageError(f"{fault} is truncated or damaged: {error}") from error


def _has_ending(data: bytes, header: JpegHeader) -> bool:
    # Not always the last two bytes: phones append videos and more.
    return data.rfind(END, header.scan_offset) >= 0


def _decode_jpeg(data: bytes, header: JpegHeader, reduction: int, room: float) -> Pixels:
    if not _has_ending(data, header):
        # Some phones write every pixel and no end marker. With one, libjpeg tells if any is lost.
        data = data.rstrip(b"\0").removesuffix(b"\xff") + END
        if not has_every_scan(data, header):
            raise UnreadableImageError("the JPEG file is truncated")
        check_for_loss(data, "truncated")
    if header.progressive:
        data = needed_scans(data, header, room)
    width, height = -(-header.width // reduction), -(-header.height // reduction)
    try:
        pixels = simplejpeg.decode_jpeg(data, "RGBX", min_height=height, min_width=width)
    except ValueError:
        check_for_loss(data)
        # Pillow passes over harmless warnings, and knows the rarer colour spaces and samplings.
        return _decode_with_pillow(bare_jpeg(data, colour_space=True), reduction)
    return cast(Pixels, pixels)


def _decode_with_pillow(data: bytes, reduction: int) -> Pixels:
    with _opened(data, "the image") as image:
        image.draft("RGB", (max(image.width // reduction, 1), max(image.height // reduction, 1)))
        rgb = _as_rgb(image)
        if image.format != "JPEG" and reduction > 1:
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
