"""A picture as raters see it, which is also what a model then learns from."""

import io
import math
from typing import NamedTuple

from PIL import ExifTags, Image

from greenview.imagery.decoding import decode
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.sphere import covered_part
from greenview.imagery.tags import FULL_FRAME_DIAGONAL_MM

# Every phone's WebGL takes a texture of 4,096 pixels.
_LONGEST_SIDE = {"panorama": 4096, "flat": 1600}
_JPEG_QUALITY = 85
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {}/>'
    "</rdf:RDF></x:xmpmeta>"
)


class Stimulus(NamedTuple):
    """A JPEG whose tags give its camera and nothing else. `part` is None for a flat photo."""

    jpeg: bytes
    part: SphereCrop | None


def prepare(picture: Picture) -> Stimulus:
    """Raises UnreadableImageError."""
    camera, longest = picture.camera, _LONGEST_SIDE[picture.camera.projection]
    # Halving while decoding is quick, and worth ending somewhat under the limit.
    least = longest * 2 // 3
    pixels, size = decode(
        picture.data, lambda size: (least, 1) if size[0] > size[1] else (1, least)
    )
    image = Image.fromarray(pixels[..., :3])
    image.thumbnail((longest, longest))
    part = covered_part(camera, size) if camera.projection == "panorama" else None
    file = io.BytesIO()
    exif, xmp = _exif(camera, size), _xmp(part, image.size)
    image.save(file, "JPEG", quality=_JPEG_QUALITY, exif=exif, xmp=xmp)
    return Stimulus(file.getvalue(), part)


def _exif(camera: Camera, size: tuple[int, int]) -> Image.Exif:
    exif = Image.Exif()
    if camera.heading_deg is not None:
        exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSImgDirection: camera.heading_deg % 360}
    if camera.projection == "flat" and camera.fov_deg and 1 < camera.fov_deg < 170:
        width_mm = FULL_FRAME_DIAGONAL_MM * size[0] / math.hypot(*size)
        focal_mm = width_mm / (2 * math.tan(math.radians(camera.fov_deg) / 2))
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: round(focal_mm)}
    return exif


def _xmp(part: SphereCrop | None, size: tuple[int, int]) -> bytes:
    tags: dict[str, object] = {"ProjectionType": "equirectangular" if part else "rectilinear"}
    if part:
        full_width, full_height = round(size[0] / part.width), round(size[1] / part.height)
        tags |= {
            "FullPanoWidthPixels": full_width,
            "FullPanoHeightPixels": full_height,
            "CroppedAreaImageWidthPixels": size[0],
            "CroppedAreaImageHeightPixels": size[1],
            "CroppedAreaLeftPixels": round(part.left * full_width),
            "CroppedAreaTopPixels": round(part.top * full_height),
        }
    return _XMP.format(" ".join(f'GPano:{name}="{value}"' for name, value in tags.items())).encode()
