"""Saves a render as a 360° camera would, and marks it so that no one takes it for a photo."""

import io
from datetime import datetime

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageDraw, ImageFont

CAPTION = "RENDERED: a computer image of a fictional town"
# No view scheme looks this far down, so the caption changes no score.
CAPTION_BELOW_HORIZON_DEG = 56
_JPEG_QUALITY = 70

_GPANO = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
    ' GPano:ProjectionType="equirectangular" GPano:PoseHeadingDegrees="{heading:.2f}"'
    ' GPano:FullPanoWidthPixels="{width}" GPano:FullPanoHeightPixels="{height}"'
    ' GPano:CroppedAreaImageWidthPixels="{width}" GPano:CroppedAreaImageHeightPixels="{height}"'
    ' GPano:CroppedAreaLeftPixels="0" GPano:CroppedAreaTopPixels="0"/>'
    "</rdf:RDF></x:xmpmeta>"
)


def tagged_jpeg(
    picture: NDArray[np.uint8],
    latitude: float,
    longitude: float,
    heading_deg: float,
    taken: datetime,
) -> bytes:
    """Encode a panorama with its caption, and with EXIF and GPano tags."""
    image = Image.fromarray(picture)
    width, height = image.size
    top = round(height * (0.5 + CAPTION_BELOW_HORIZON_DEG / 180))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, width, height), fill=(32, 32, 32))
    font = ImageFont.load_default(width / 32)
    draw.text((width / 2, (top + height) / 2), CAPTION, (230, 230, 230), font, anchor="mm")

    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = CAPTION
    exif[ExifTags.Base.Software] = "greenview"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        ExifTags.GPS.GPSLatitude: _sexagesimal(latitude),
        ExifTags.GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        ExifTags.GPS.GPSLongitude: _sexagesimal(longitude),
        ExifTags.GPS.GPSImgDirectionRef: "T",
        ExifTags.GPS.GPSImgDirection: round(heading_deg, 2),
    }
    xmp = _GPANO.format(heading=heading_deg, width=width, height=height).encode()
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_JPEG_QUALITY, optimize=True, exif=exif, xmp=xmp)
    return file.getvalue()


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(degrees) * 3600, 4), 60)
    return *divmod(minutes, 60), round(seconds, 4)
