"""Writing an audit's folder. The page in it tells nothing of the model, the job or any place."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from greenview.db.captures import Image
from greenview.imagery.decoding import Pixels, decode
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
    bylines: Mapping[int, str] | None,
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
        pixels = _scenery(read(image), spots[its_spots[0]])
        views: dict[float | None, PIL.Image.Image] = {}
        for at in its_spots:
            spot, heading = spots[at], spots[at].view.heading_deg
            if heading not in views:
                views[heading] = _view(pixels, spot, scheme)
            content = _content(views[heading], spot, near_home=bylines is None)
            scripts[at] = pages.add(content | {"credit": bylines and bylines[spot.capture]})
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


def _scenery(data: bytes, spot: Spot) -> Pixels:
    """Decode more finely than the model did, within the frame that it found."""
    frame = spot.frame
    width, height = working_size(frame.size, frame.camera, _SHOWN.side)
    least = int(width / frame.box.width), int(height / frame.box.height)
    pixels = decode(data, lambda _: least).pixels
    return np.ascontiguousarray(pixels[frame.box.within(pixels.shape)])


def _view(pixels: Pixels, spot: Spot, scheme: ViewScheme) -> PIL.Image.Image:
    finer = _SHOWN.views_of(spot.frame, scheme)
    # A sliver of a partial panorama can be just enough for a view at one scale only.
    view = next((each for each in finer if each.heading_deg == spot.view.heading_deg), spot.view)
    shown = cut_view(pixels, view)[..., :3].copy()
    if view.weights is not None:
        shown[np.broadcast_to(view.weights == 0, shown.shape[:2])] = _UNSEEN
    return PIL.Image.fromarray(shown)


def _content(view: PIL.Image.Image, spot: Spot, *, near_home: bool) -> dict[str, object]:
    def around(side: int) -> PIL.Image.Image:
        left, top = spot.across * view.width - side / 2, spot.down * view.height - side / 2
        box = left, top, left + side, top + side
        extent, smooth = PIL.Image.Transform.EXTENT, PIL.Image.Resampling.BICUBIC
        return view.transform((side, side), extent, box, smooth, fillcolor=_UNSEEN)

    setting = around(_NEAR_HOME_SIDE) if near_home else view.copy()
    setting.thumbnail(_VIEW_BOX)
    across, down = (0.5, 0.5) if near_home else (spot.across, spot.down)
    return {
        "close": _jpeg(around(_CLOSE_SIDE), 92),
        "view": _jpeg(setting, 70),
        "across": round(across, 4),
        "down": round(down, 4),
    }


def _jpeg(image: PIL.Image.Image, quality: int) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return data_url(file.getvalue())
