"""Writing an audit's folder. The page in it tells nothing of the model, the job or any place."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from greenview.db.captures import Image
from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.framing import Frame
from greenview.imagery.pictures import ViewScheme
from greenview.imagery.views import cut_view, working_size
from greenview.models.greenery.runtime import ViewScale
from greenview.reporting.audit.answers import ANSWERS, point_id
from greenview.reporting.audit.drawing import Spot
from greenview.reporting.questions.pages import Item, Pages, data_url
from greenview.tables import spreadsheet_text

FOLDER, NAME = "page", "audit"

_SHOWN = ViewScale(768)
# The sides of the enlargement, and of all that is shown of a street near someone's home.
_CLOSE_SIDE, _NEAR_HOME_SIDE = 128, 288
_VIEW_BOX = 900, 560
_UNSEEN = 34, 34, 34
_KEY_LENGTH = 11


def write_folder(
    folder: Path,
    spots: Sequence[Spot],
    read: Callable[[Image], bytes],
    *,
    scheme: ViewScheme,
    bylines: Sequence[str] | None,
    design: object,
) -> str:
    """Write the page and points.csv, and give the audit's key.

    `bylines` is None where the photos are of homes: an author's uploads would show where they are.
    """
    by_image = defaultdict(list)
    for at, spot in enumerate(spots):
        by_image[spot.image].append(at)
    pages, scripts = Pages(folder / FOLDER, design), {}
    for image, its_spots in by_image.items():
        contents = _contents(read(image), [spots[at] for at in its_spots], scheme, bylines is None)
        for at, content in zip(its_spots, contents, strict=True):
            scripts[at] = pages.add(content | {"credit": bylines and bylines[at]})
    key = pages.id[:_KEY_LENGTH]
    points = [point_id(key, number) for number in range(1, len(spots) + 1)]
    pages.write(
        NAME,
        "greenview.reporting.audit",
        "audit.html",
        items=[Item({"point": point}, scripts[at]) for at, point in enumerate(points)],
        row={},
        columns=("point", "answer"),
        answers=ANSWERS,
    )
    with (folder / "points.csv").open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(("point", "image", "x", "y"))
        for point, spot in zip(points, spots, strict=True):
            image_name = spreadsheet_text(spot.image.locator)
            writer.writerow((point, image_name, f"{spot.x:.6f}", f"{spot.y:.6f}"))
    return key


def _contents(
    data: bytes, spots: Sequence[Spot], scheme: ViewScheme, near_home: bool
) -> Iterator[dict[str, object]]:
    """Give what the page shows of each spot in one picture."""
    frame = spots[0].frame
    pixels = _scenery(data, frame)
    # A sliver of a partial panorama can be just enough for a view at the model's scale only.
    views = [*(spot.view for spot in spots), *_SHOWN.views_of(frame, scheme)]
    by_heading = {view.heading_deg: view for view in views}

    @cache
    def cut(heading_deg: float | None) -> tuple[PIL.Image.Image, str]:
        view = by_heading[heading_deg]
        shown = cut_view(pixels, view)[..., :3].copy()
        if view.weights is not None:
            shown[np.broadcast_to(view.weights == 0, shown.shape[:2])] = _UNSEEN
        image = PIL.Image.fromarray(shown)
        return image, _jpeg(PIL.ImageOps.contain(image, _VIEW_BOX), 70)

    for spot in spots:
        image, setting = cut(spot.view.heading_deg)
        across, down = round(spot.across, 4), round(spot.down, 4)
        if near_home:
            setting, across, down = _jpeg(_around(image, spot, _NEAR_HOME_SIDE), 80), 0.5, 0.5
        close = _jpeg(_around(image, spot, _CLOSE_SIDE), 92)
        yield {"close": close, "view": setting, "across": across, "down": down}


def _scenery(data: bytes, frame: Frame) -> Pixels:
    """Decode more finely than the model did, within the frame that it found."""
    width, height = working_size(frame.size, frame.camera, _SHOWN.side)
    least = int(width / frame.box.width), int(height / frame.box.height)
    pixels = decode(data, lambda _: least).pixels
    return np.ascontiguousarray(pixels[frame.box.within(pixels.shape)])


def _around(view: PIL.Image.Image, spot: Spot, side: int) -> PIL.Image.Image:
    left, top = spot.across * view.width - side / 2, spot.down * view.height - side / 2
    box = left, top, left + side, top + side
    extent, smooth = PIL.Image.Transform.EXTENT, PIL.Image.Resampling.BICUBIC
    return view.transform((side, side), extent, box, smooth, fillcolor=_UNSEEN)


def _jpeg(image: PIL.Image.Image, quality: int) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return data_url(file.getvalue())
