"""Made-up street photos for tests."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageDraw

import greenview

_SKY = (150, 190, 240)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
_P3_PRIMARIES = {
    b"rXYZ": (0.5151, 0.2412, -0.0011),
    b"gXYZ": (0.2920, 0.6922, 0.0419),
    b"bXYZ": (0.1571, 0.0666, 0.7841),
}


def street_photo(seed: int, size: tuple[int, int] = (320, 320), green: float = 0.3) -> Image.Image:
    """Draw sky, houses and a road, with foliage over the share `green` of the picture.

    Each seed gives another street, sharp enough to pass screening. One of 2:1 goes all round.
    """
    rng = np.random.default_rng(seed)
    width, height = size
    image = Image.new("RGB", size, _SKY)
    draw = ImageDraw.Draw(image)
    kerb = height * rng.uniform(0.65, 0.75)
    left = 0.0
    while left < width:
        right, roof = left + height * rng.uniform(0.15, 0.35), height * rng.uniform(0.15, 0.45)
        shade = int(rng.integers(120, 220))
        draw.rectangle((left, roof, right, kerb), (shade + 20, shade - 10, shade - 25))
        for x in np.arange(left + height / 40, right - height / 25, height / 15):
            for y in np.arange(roof + height / 30, kerb - height / 12, height / 9):
                draw.rectangle((x, y, x + height / 32, y + height / 18), (45, 50, 65))
        left = right
    draw.rectangle((0, kerb, width, height), (105, 105, 110))
    for x in rng.uniform(0, width, 4):
        draw.line((x, height, (x + width / 2) / 2, kerb), (230, 230, 230), max(height // 100, 1))

    # The grain grows with the picture, and in a large one it would make the sky look like asphalt.
    in_sky = 3 * min(320 / height, 1) ** 2
    grain = np.where((np.asarray(image) == _SKY).all(axis=2), in_sky, 3) * _noise(rng, size, 200)
    pixels = np.asarray(image, dtype=np.float32) + grain[..., None]
    off_eye_level = np.abs(np.linspace(-0.45, 0.55, height))[:, None]
    crowns = _noise(rng, size, 4) + 0.15 * _noise(rng, size, 40) - 6 * off_eye_level
    foliage = crowns >= np.quantile(crowns, 1 - green) if green else np.zeros_like(crowns, bool)
    light = 1 + 0.3 * _noise(rng, size, 160) + 0.25 * _noise(rng, size, 60)
    light += 0.2 * _noise(rng, size, 16)
    pixels[foliage] = light[foliage][:, None] * (68, 98, 44)
    if width == 2 * height:
        seam = max(width // 100, 3)
        blend = np.linspace(0, 1, seam)[:, None]
        pixels[:, -seam:] += blend * (pixels[:, seam - 1 :: -1] - pixels[:, -seam:])
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def leafy_photo(size: tuple[int, int]) -> Image.Image:
    """Cut a street from a demo's photo, for a model that knows leaves only by their shapes."""
    with Image.open(
        Path(greenview.__file__).parent / "town/demo_data/photos/oakwood-2.jpg"
    ) as photo:
        return photo.crop((320, 80, 960, 480)).resize(size)


def save_photo(
    path: Path,
    image: Image.Image,
    latitude: float | None = None,
    longitude: float | None = None,
    heading: float | None = None,
    taken: str | None = None,
) -> Path:
    """Write a photo with these EXIF tags, making its folder. `taken` is YYYY-MM-DD."""
    exif = Image.Exif()
    gps: dict[int, object] = {}
    if latitude is not None and longitude is not None:
        gps[ExifTags.GPS.GPSLatitudeRef] = "S" if latitude < 0 else "N"
        gps[ExifTags.GPS.GPSLatitude] = _sexagesimal(latitude)
        gps[ExifTags.GPS.GPSLongitudeRef] = "W" if longitude < 0 else "E"
        gps[ExifTags.GPS.GPSLongitude] = _sexagesimal(longitude)
    if heading is not None:
        gps[ExifTags.GPS.GPSImgDirectionRef] = "T"
        gps[ExifTags.GPS.GPSImgDirection] = float(heading)
    if gps:
        exif[ExifTags.IFD.GPSInfo] = gps
    if taken is not None:
        original = f"{taken.replace('-', ':')} 12:00:00"
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: original}
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=90, exif=exif.tobytes() if exif else b"")
    return path


def encoded(
    image: Image.Image, kind: str = "JPEG", orientation: int = 1, **options: object
) -> bytes:
    """Give the bytes of an image file. `options` go to Pillow."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    tags = exif.tobytes() if orientation != 1 else b""
    stream = io.BytesIO()
    image.save(stream, kind, exif=tags, **{"quality": 90} | options)
    return stream.getvalue()


def display_p3() -> bytes:
    """Give the colour profile of a phone's photos, which is sRGB's with other primaries."""
    profile = bytearray(SRGB)
    for tag, xyz in _P3_PRIMARIES.items():
        (at,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, at + 8, *(round(each * 2**16) for each in xyz))
    return bytes(profile)


def in_display_p3(image: Image.Image) -> Image.Image:
    """Give the same colours in other numbers, without the profile."""
    wide = ImageCms.profileToProfile(image, io.BytesIO(SRGB), io.BytesIO(display_p3()))
    return Image.fromarray(np.asarray(wide))


def padded(image: Image.Image, bars, level: int = 0, noise: float = 0) -> Image.Image:
    """Add bars of these widths to the left, the top, the right and the bottom."""
    left, top, right, bottom = bars
    shape = (top + image.height + bottom, left + image.width + right, 3)
    pixels = np.random.default_rng(0).normal(level, noise, shape)
    pixels[top : top + image.height, left : left + image.width] = image
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def through_a_fisheye(image: Image.Image, radius: float) -> tuple[Image.Image, np.ndarray]:
    """Blacken all but a circle, and flag its pixels."""
    rows, columns = np.indices(image.size[::-1]) + 0.5
    inside = np.hypot(columns - image.width / 2, rows - image.height / 2) < radius
    return Image.fromarray(np.asarray(image) * inside[..., None]), inside


def tilted(panorama: Image.Image, pitch_deg: float, roll_deg: float) -> Image.Image:
    """Give what a camera records that is raised by the pitch, and then dips its right side."""
    width, height = panorama.size
    azimuth = np.radians((np.arange(width) + 0.5) * 360 / width - 180)
    elevation = np.radians(90 - (np.arange(height)[:, None] + 0.5) * 180 / height)
    right, ahead = np.cos(elevation) * np.sin(azimuth), np.cos(elevation) * np.cos(azimuth)
    rolled = (right + 1j * np.sin(elevation)) * np.exp(-1j * np.radians(roll_deg))
    raised = (ahead + 1j * rolled.imag) * np.exp(1j * np.radians(pitch_deg))
    columns = (np.arctan2(rolled.real, raised.real) / (2 * np.pi) + 0.5) * width
    rows = np.arccos(raised.imag.clip(-1, 1)) / np.pi * height
    pixels = np.asarray(panorama)[rows.astype(int).clip(0, height - 1), columns.astype(int) % width]
    return Image.fromarray(pixels)


def _noise(rng: np.random.Generator, size: tuple[int, int], cells: int) -> np.ndarray:
    """Give smooth noise with this many cells from top to bottom."""
    shape = (cells, max(cells * size[0] // size[1], 1))
    coarse = Image.fromarray(rng.standard_normal(shape, dtype=np.float32))
    return np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return (*divmod(minutes, 60), round(seconds, 6))
