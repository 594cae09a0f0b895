"""Sample views from greenest to greyest, each with the pixels that the model calls greenery."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from greenview.db import report
from greenview.db.captures import Image as StoredImage
from greenview.db.database import Database
from greenview.db.report import ScoredView
from greenview.errors import BlockedError, UnavailableError, UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.pictures import Camera, Picture, ViewScheme
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.shares import is_class
from greenview.reporting.report.findings import Findings
from greenview.sources.registry import source_of

SAMPLE_COUNT = 12
# A photo that cannot be read gives way to the next in rank.
_TRIES_PER_SAMPLE = 3
_SHORT_SIDE = 480
# Green on foliage would not show. The white edge needs no colour vision.
_TINT, _EDGE = (255, 0, 200, 75), (255, 255, 255, 255)

ReadPhoto = Callable[[StoredImage], bytes]


@dataclass(frozen=True, slots=True)
class Sample:
    """`photo` and `overlay` are data URLs."""

    view: ScoredView
    photo: str
    overlay: str | None


@dataclass(slots=True)
class Samples:
    """`unreadable` counts the places in the ranking that no photo could fill."""

    shown: list[Sample] = field(default_factory=list)
    unreadable: int = 0
    # Whose terms kept pictures out.
    withheld_by: str | None = None


def choose_samples(
    database: Database, findings: Findings, read: ReadPhoto, scorer: Callable[[], Scorer | None]
) -> Samples:
    """Take captures at even steps of rank, so that nobody picks the ones that flatter the model."""
    source = source_of(findings.settings)
    samples = Samples(withheld_by=source.withheld_by())
    if findings.captures is None or samples.withheld_by:
        return samples
    candidates = _candidates(findings.captures.ids)
    with database.read() as connection:
        views = report.typical_views(connection, [one for some in candidates for one in some])
    for number, some in enumerate(candidates):
        found = [views[one] for one in some if one in views]
        allowed = [view for view in found if not source.withheld_by(view.author, view.licence)]
        if found and not allowed:
            samples.withheld_by = source.withheld_by(found[0].author, found[0].licence)
            continue
        try:
            sample = _first_readable(allowed, findings.settings.views, read, scorer)
        except UnavailableError:
            # A store that does not answer would make each further photo wait as long.
            samples.unreadable += len(candidates) - number
            break
        if sample:
            samples.shown.append(sample)
        else:
            samples.unreadable += 1
    samples.shown.sort(key=lambda sample: -sample.view.gvi)
    return samples


def _candidates(ranked_ids: NDArray[np.int64]) -> list[list[int]]:
    """For each sample, the captures nearest to its rank, none of which another sample has."""
    count = min(SAMPLE_COUNT, len(ranked_ids))
    ranks = np.linspace(0, len(ranked_ids) - 1, count).round().astype(int).tolist()
    taken, candidates = set(ranks), []
    for rank in ranks:
        beside = (rank + side * step for step in range(1, _TRIES_PER_SAMPLE) for side in (1, -1))
        free = [other for other in beside if 0 <= other < len(ranked_ids) and other not in taken]
        chosen = [rank, *free][:_TRIES_PER_SAMPLE]
        taken.update(chosen)
        candidates.append(ranked_ids[chosen].tolist())
    return candidates


def _first_readable(
    views: Sequence[ScoredView],
    scheme: ViewScheme,
    read: ReadPhoto,
    scorer: Callable[[], Scorer | None],
) -> Sample | None:
    for view in views:
        try:
            photo, camera = _as_scored(read(view.image), view, scheme)
        except (UnreadableImageError, BlockedError):
            continue
        model = scorer()
        # PNG, because JPEG's losses would change the mask.
        mask = (
            model.mask(Picture(_encoded(photo, "PNG", compress_level=0), camera)) if model else None
        )
        overlay = None if mask is None else _data_url(_overlay(mask), "PNG")
        return Sample(view, _data_url(photo, "JPEG", quality=80), overlay)
    return None


def _as_scored(data: bytes, view: ScoredView, scheme: ViewScheme) -> tuple[Image.Image, Camera]:
    """The view that was scored, as bare pixels: the file's tags hold positions and names."""
    camera = view.image.camera
    pixels, size = decode(data, partial(working_size, camera=camera, short_side=_SHORT_SIDE))
    if camera.projection == "panorama" and scheme == "compass":
        planned = plan_views(size, camera, scheme, _SHORT_SIDE)
        cut = next((one for one in planned if one.heading_deg == view.heading_deg), None)
        if cut is None:
            raise UnreadableImageError("the panorama does not hold the view that was scored")
        pixels, camera = cut_view(pixels, cut), Camera("flat")
    photo = Image.fromarray(pixels[..., :3])
    photo.thumbnail((2 * _SHORT_SIDE, _SHORT_SIDE))
    return photo, camera


def _overlay(mask: NDArray[np.uint8]) -> Image.Image:
    greenery = is_class(mask, "greenery").astype(np.uint8)
    inner = cv2.erode(greenery, np.ones((3, 3), np.uint8))
    colours = np.array([(0, 0, 0, 0), _EDGE, _TINT], np.uint8)
    return Image.fromarray(colours[greenery + inner])


def _encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _data_url(image: Image.Image, kind: str, **options: Any) -> str:
    text = base64.b64encode(_encoded(image, kind, **options)).decode()
    return f"data:image/{kind.lower()};base64,{text}"
