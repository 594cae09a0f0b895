"""Sample views from greenest to greyest, each marked with the plants that the model found."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from greenview.db import report
from greenview.db.captures import Image as StoredImage
from greenview.db.database import Database
from greenview.db.report import ScoredView
from greenview.errors import BlockedError, UnavailableError, UnreadableImageError
from greenview.imagery.framing import open_picture
from greenview.imagery.pictures import Camera, Picture, ViewScheme
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models.greenery.overlays import Painter, Tint
from greenview.reporting.report.findings import Findings
from greenview.sources.registry import source_of

SAMPLE_COUNT = 12
# A photo that cannot be read gives way to the next in rank.
_TRIES_PER_SAMPLE = 3
_SHORT_SIDE = 480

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
    tints: list[Tint] = field(default_factory=list)
    unreadable: int = 0
    # Whose terms kept pictures out.
    withheld_by: str | None = None


def choose_samples(
    database: Database, findings: Findings, read: ReadPhoto, painter: Callable[[], Painter | None]
) -> Samples:
    """Take captures at even steps of rank, so that nobody picks the ones that flatter the model."""
    source = source_of(findings.settings)
    samples = Samples(withheld_by=None if findings.private else source.withheld_by())
    if samples.withheld_by:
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
            sample = _first_readable(allowed, findings.settings.views, read, painter)
        except UnavailableError:
            # A store that does not answer would make each further photo wait as long.
            samples.unreadable += len(candidates) - number
            break
        if sample:
            samples.shown.append(sample)
        else:
            samples.unreadable += 1
    samples.shown.sort(key=lambda sample: -sample.view.gvi)
    if samples.shown and (model := painter()):
        samples.tints = [*model.tints().values()]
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
    painter: Callable[[], Painter | None],
) -> Sample | None:
    for view in views:
        try:
            photo, camera = _as_scored(read(view.image), view, scheme)
        except (UnreadableImageError, BlockedError):
            continue
        overlay = None
        if model := painter():
            # PNG, because JPEG's losses would change the mask.
            picture = Picture(_encoded(photo, "PNG", compress_level=0), camera)
            overlay = _data_url(model.marks(picture, model.scorer.mask(picture)), "PNG")
        return Sample(view, _data_url(photo, "JPEG", quality=80), overlay)
    return None


def _as_scored(data: bytes, view: ScoredView, scheme: ViewScheme) -> tuple[Image.Image, Camera]:
    """The view that was scored, as bare pixels: the file's tags hold positions and names."""
    picture = Picture(data, view.image.camera)
    pixels, frame = open_picture(picture, partial(working_size, short_side=_SHORT_SIDE))
    if frame.camera.projection == "panorama" and scheme == "compass":
        planned = plan_views(frame.size, frame.camera, scheme, _SHORT_SIDE)
        cut = next((one for one in planned if one.heading_deg == view.heading_deg), None)
        if cut is None:
            raise UnreadableImageError("the panorama does not hold the view that was scored")
        pixels, camera = cut_view(pixels, cut), Camera("flat")
    else:
        pixels, camera = frame.level(pixels), frame.level_camera
    photo = Image.fromarray(pixels[..., :3])
    photo.thumbnail((2 * _SHORT_SIDE, _SHORT_SIDE))
    return photo, camera


def _encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def _data_url(image: Image.Image, kind: str, **options: Any) -> str:
    text = base64.b64encode(_encoded(image, kind, **options)).decode()
    return f"data:image/{kind.lower()};base64,{text}"
