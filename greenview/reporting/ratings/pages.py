"""Writing the pages on which people rate streets. They say nothing of where a picture was taken."""

import csv
import heapq
import io
import math
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import ExifTags, Image

from greenview.db.report import Candidate
from greenview.errors import InputError
from greenview.imagery.decoding import Size
from greenview.imagery.framing import open_level
from greenview.imagery.pictures import Camera, Picture, SphereCrop
from greenview.imagery.tags import FULL_FRAME_DIAGONAL_MM
from greenview.imagery.views import covered_part
from greenview.reporting.destination import replacing
from greenview.reporting.questions.pages import Item, Pages, data_url
from greenview.tables import spreadsheet_text
from greenview.training.preference.surveys import ID_COLUMN, Survey

# Every phone's WebGL takes a texture of 4,096 pixels.
_LONGEST_SIDE = {"panorama": 4096, "flat": 1600}
_JPEG_QUALITY = 85
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" {}/>'
    "</rdf:RDF></x:xmpmeta>"
)

_PACKAGE = "greenview.reporting.ratings"
# The paper's four answers, by their scores.
_ANSWERS = {"1": "Poor", "2": "Moderately bad", "3": "Moderately good", "4": "Good"}


class Stimulus(NamedTuple):
    """A JPEG whose tags give its camera and nothing else. `part` is None for a flat photo."""

    jpeg: bytes
    part: SphereCrop | None


def prepare(picture: Picture) -> Stimulus:
    """Raises UnreadableImageError."""

    def needed(size: Size, camera: Camera) -> Size:
        # Halving while decoding is quick, and worth ending somewhat under the limit.
        least = _LONGEST_SIDE[camera.projection] * 2 // 3
        return (least, 1) if size[0] > size[1] else (1, least)

    pixels, size, camera = open_level(picture, needed)
    longest = _LONGEST_SIDE[camera.projection]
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


class Place(NamedTuple):
    capture: Candidate
    stimuli: Sequence[Stimulus]


def write_survey(path: Path, places: Iterable[Place], assignment: Sequence[Sequence[int]]) -> None:
    """Write the folder whole or not at all. `assignment` indexes `places`, for each rater."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is not empty, and may hold answers. Give a new folder.")
    with replacing(path.resolve()) as draft:
        (draft / "images").mkdir(parents=True)
        pages = Pages(draft / "pages", assignment)
        captures, items = {}, []
        for number, place in enumerate(places):
            image = _write_images(draft, number, place.stimuli)
            captures[image] = place.capture
            items.append(Item({"image": image}, pages.add(_content(place))))
        _write_key(draft / "captures.tsv", captures)
        digits = max(len(str(len(assignment))), 2)
        shares = {
            f"rater-{number:0{digits}}": [items[index] for index in share]
            for number, share in enumerate(assignment, 1)
        }
        for rater, share in shares.items():
            pages.write(
                rater,
                _PACKAGE,
                "rater.html",
                items=share,
                row={"rater": rater, ID_COLUMN: pages.id},
                columns=("image", "rater", "score", ID_COLUMN),
                answers=_ANSWERS,
            )
        asked = {rater: [item.row["image"] for item in share] for rater, share in shares.items()}
        Survey(pages.id, asked).write(draft)
        # Windows does not move one folder onto another.
        if path.exists():
            path.resolve().rmdir()


def _write_images(survey: Path, number: int, stimuli: Sequence[Stimulus]) -> str:
    """Give the name for ratings: a file, or a folder if the capture has several views."""
    name = f"images/{number + 1:04}"
    if len(stimuli) == 1:
        (survey / f"{name}.jpg").write_bytes(stimuli[0].jpeg)
        return f"{name}.jpg"
    (survey / name).mkdir()
    for view, stimulus in enumerate(stimuli, 1):
        (survey / name / f"{view}.jpg").write_bytes(stimulus.jpeg)
    return name


def _content(place: Place) -> dict[str, object]:
    views = [
        {"source": data_url(jpeg), "sphere": part and part._asdict()}
        for jpeg, part in place.stimuli
    ]
    credit = ", ".join(filter(None, (place.capture.author, place.capture.licence)))
    return {"credit": credit, "views": views}


def _write_key(path: Path, captures: dict[str, Candidate]) -> None:
    """Not named .csv, so that *.csv in the folder means the raters' answers."""
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file, delimiter="\t")
        writer.writerow(("image", "capture", *Candidate._fields[2:]))
        for image, (_, *cells) in captures.items():
            writer.writerow(
                (image, *(spreadsheet_text(c) if isinstance(c, str) else c for c in cells))
            )


def assign_images(images: int, raters: int, per_image: int, rng: random.Random) -> list[list[int]]:
    """Give each rater's images, in the order to show them.

    Every image gets exactly `per_image` raters, and their loads differ by one at most. Ties are
    broken at random, so that no two images keep sharing the same panel and its bias.
    """
    if min(images, raters, per_image) < 1:
        raise InputError("A survey needs at least one image, one rater and one rating an image.")
    if per_image > raters:
        raise InputError(
            f"{raters} raters cannot give an image {per_image} ratings. "
            "Raise --raters, or lower --ratings-per-image."
        )
    if images * per_image < raters:
        raise InputError(
            f"{images * per_image} ratings leave some of the {raters} raters with nothing to do. "
            "Lower --raters, or raise --images."
        )
    shares: list[list[int]] = [[] for _ in range(raters)]
    for image in range(images):
        for share in heapq.nsmallest(per_image, shares, lambda each: (len(each), rng.random())):
            share.append(image)
    for share in shares:
        rng.shuffle(share)
    return shares
