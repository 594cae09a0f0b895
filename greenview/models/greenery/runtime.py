"""Everything about scoring that is the same on every device."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.framing import NOT_SEEN, Frame, Framed, open_picture
from greenview.imagery.padding import WHOLE
from greenview.imagery.pictures import Camera, Picture, ViewScheme
from greenview.imagery.screening import Detail, screen_views
from greenview.imagery.views import (
    COMPASS_HEADINGS,
    Sight,
    View,
    covered_part,
    lacks_much,
    leave_out_unseen,
    plan_views,
    working_size,
)
from greenview.models.folder import COLOUR, INPUT_MULTIPLE, PATCH, SEGMENTER, ModelFolder
from greenview.models.greenery.contract import ViewScore
from greenview.models.greenery.scenes import SceneCheck
from greenview.models.greenery.shares import Logits, Winners, class_areas, draw_mask, measure_shares
from greenview.models.greenery.window import measure_windows
from greenview.states import Rejection, State

_TALLEST_ASPECT = 3

Outcome = tuple[ViewScore, ...] | Rejection

_NO_VIEW = Rejection(State.FILTERED, "the panorama holds too little of the street's horizon")


@dataclass(frozen=True, slots=True)
class ViewScale:
    """`side` is that of a panorama's 90° view, and a flat photo's short side or else its width."""

    side: int
    by_width: bool = False

    def working_size(self, size: Size, camera: Camera) -> Size:
        if not self.by_width or camera.projection == "panorama":
            return working_size(size, camera, self.side)
        # Whole cells, as a network needs: the picture is stretched by at most half of one.
        rows = round(self.side * min(size[1] / size[0], _TALLEST_ASPECT) / INPUT_MULTIPLE)
        return self.side, max(rows, 1) * INPUT_MULTIPLE

    def plan_views(self, size: Size, camera: Camera, scheme: ViewScheme) -> list[View]:
        if camera.projection == "flat":
            return [View(self.working_size(size, camera), camera.heading_deg)]
        return plan_views(size, camera, scheme, self.side)

    def views_of(self, frame: Frame, scheme: ViewScheme) -> list[View]:
        """Give a picture's views, weighed by what the camera saw."""
        views = self.plan_views(frame.size, frame.camera, scheme)
        if frame.camera.projection == "flat" and frame.box != WHOLE:
            views = [replace(view, seen=frame.box.width * frame.box.height) for view in views]
        return views if frame.seen is None else leave_out_unseen(views, frame.seen)


# Screening's thresholds were set at this scale, so every model's pictures are screened at it.
SCREENING_SCALE = ViewScale(320)


class Cut[PixelsT](NamedTuple):
    """A view, and the pixels of the picture to cut it from."""

    pixels: PixelsT
    view: View


class Runtime[PixelsT](ABC):
    """A `Scorer`, less the work on pixels, which a subclass does on its own kind of array.

    Whatever scale a model works at, views are screened at one, so that all keep the same captures.
    """

    runtime: str
    scenes: SceneCheck | None = None

    def __init__(self, folder: ModelFolder, batch_views: int) -> None:
        self.scale = ViewScale(folder.short_side, by_width=folder.kind in (PATCH, COLOUR))
        # The others' outputs are decisions, and a mask must show the very cells that were counted.
        self.gives_chances = folder.kind == SEGMENTER
        # A batch holds as many pixels, whatever the size of the model's views.
        area = max(folder.short_side / SCREENING_SCALE.side, 1) ** 2
        self.batch_views = max(round(batch_views / area), 1)
        self.classes = folder.classes
        # Callers bring a thread for each core. OpenCV's own would only compete with those.
        cv2.setNumThreads(1)

    def score(self, pictures: Sequence[Picture], scheme: ViewScheme) -> list[Outcome]:
        """Give each picture's views, in order, or why it has none."""
        return [
            outcome
            for batch in self._batches(pictures)
            for outcome in self._score_batch(batch, scheme)
        ]

    def mask(self, picture: Picture) -> NDArray[np.uint8]:
        """Give the class code of each pixel of the upright picture."""
        (decoded,) = self._decode([picture])
        if isinstance(decoded, Rejection):
            raise UnreadableImageError(decoded.reason)
        pixels, frame = decoded
        least = self.scale.working_size(frame.size, frame.camera)
        whole = frame.level_view(least[0]) if frame.camera.is_tilted else View(least, None)
        logits = self._logits(Cut(self._reduced(pixels, least), whole))
        draw = partial(draw_mask, logits, self.classes, smooth=self.gives_chances)
        return frame.on_file(draw, frame.file_size, NOT_SEEN)

    def classify(
        self, picture: Picture, scheme: ViewScheme
    ) -> tuple[Frame, list[tuple[View, Logits]]]:
        """Give the very views that `score` counts, each with its logits."""
        (decoded,) = self._decode([picture])
        if isinstance(decoded, Rejection):
            raise UnreadableImageError(decoded.reason)
        cuts = self._plan_cuts(decoded, scheme)
        return decoded.frame, [(cut.view, self._logits(cut)) for cut, _ in cuts]

    @abstractmethod
    def _decode(self, pictures: Sequence[Picture]) -> Sequence[Framed[PixelsT] | Rejection]:
        """Decode each picture's scenery to one or two times its `_needed_size`, if that large."""

    @abstractmethod
    def _reduced(self, pixels: PixelsT, least: Size) -> PixelsT:
        """Average blocks of pixels, by the factor that `spare_reduction` gives."""

    @abstractmethod
    def _analyse(
        self, cuts: Sequence[Cut[PixelsT]], screened: Sequence[Cut[PixelsT]]
    ) -> tuple[Winners, Detail]:
        """Give the classes of `cuts` and the detail of `screened`, as NumPy arrays.

        Each has one layout. At the screening scale they hold the same objects.
        """

    @abstractmethod
    def _pixels(self, cut: Cut[PixelsT]) -> Pixels:
        """Give one view's RGBX pixels."""

    @abstractmethod
    def _logits(self, cut: Cut[PixelsT]) -> Logits:
        """Give one view's [C, h, w] logits."""

    def _needed_size(self, size: Size, camera: Camera) -> Size:
        sizes = [scale.working_size(size, camera) for scale in {self.scale, SCREENING_SCALE}]
        return max(width for width, _ in sizes), max(height for _, height in sizes)

    def _decode_on_cpu(self, picture: Picture) -> Framed[Pixels] | Rejection:
        try:
            return open_picture(picture, self._needed_size)
        except UnreadableImageError as error:
            return Rejection(State.UNREADABLE, str(error))

    def _batches(self, pictures: Sequence[Picture]) -> Iterator[Sequence[Picture]]:
        start = views = 0
        for end, picture in enumerate(pictures, 1):
            views += len(COMPASS_HEADINGS) if picture.camera.projection == "panorama" else 1
            if views >= self.batch_views or end == len(pictures):
                yield pictures[start:end]
                start, views = end, 0

    def _score_batch(self, pictures: Sequence[Picture], scheme: ViewScheme) -> list[Outcome]:
        decoded = self._decode(pictures)
        layouts: dict[object, list[tuple[int, Cut[PixelsT], Cut[PixelsT]]]] = defaultdict(list)
        for index, image in enumerate(decoded):
            if not isinstance(image, Rejection):
                for cut, screened in self._plan_cuts(image, scheme):
                    layout = cut.view.size, screened.view.size, screened.view.first_screened_row
                    layouts[layout].append((index, cut, screened))

        frames = {at: each.frame for at, each in enumerate(decoded) if isinstance(each, Framed)}
        scores: list[list[ViewScore]] = [[] for _ in pictures]
        for members in layouts.values():
            indices, cuts, screened_cuts = zip(*members, strict=True)
            found = self._score_views(cuts, screened_cuts, [frames[at] for at in indices])
            for index, score in zip(indices, found, strict=True):
                scores[index].append(score)
        return [
            image if isinstance(image, Rejection) else tuple(views) or _NO_VIEW
            for image, views in zip(decoded, scores, strict=True)
        ]

    def _plan_cuts(
        self, image: Framed[PixelsT], scheme: ViewScheme
    ) -> list[tuple[Cut[PixelsT], Cut[PixelsT]]]:
        """Give each view as the model sees it and as it is screened."""
        if self.scale == SCREENING_SCALE:
            views = self.scale.views_of(image.frame, scheme)
            return [(cut := Cut(image.pixels, view), cut) for view in views]

        def by_heading(scale: ViewScale) -> dict[float | None, Cut[PixelsT]]:
            pixels = self._reduced(
                image.pixels, scale.working_size(image.frame.size, image.frame.camera)
            )
            views = scale.views_of(image.frame, scheme)
            return {view.heading_deg: Cut(pixels, view) for view in views}

        own, screened = by_heading(self.scale), by_heading(SCREENING_SCALE)
        # A sliver of a partial panorama can be just enough for a view at one scale only.
        return [(cut, screened[heading]) for heading, cut in own.items() if heading in screened]

    def _score_views(
        self,
        cuts: Sequence[Cut[PixelsT]],
        screened: Sequence[Cut[PixelsT]],
        frames: Sequence[Frame],
    ) -> list[ViewScore]:
        winners, detail = self._analyse(cuts, screened)
        views = [cut.view for cut in cuts]
        areas = class_areas(winners, self.classes, [view.weights for view in views])
        windows = measure_windows(*areas, [*map(sight_of, views, frames)])
        scores = []
        for at, (shares, quality) in enumerate(
            zip(measure_shares(*areas), screen_views(detail), strict=True)
        ):
            view, frame, pixels = views[at], frames[at], partial(self._pixels, screened[at])
            if self.scenes and not quality.flaw:
                flaw = self.scenes.flaw(winners[at], detail.colours[at], pixels)
                quality = quality._replace(flaw=flaw)
            flat = frame.camera.projection == "flat"
            scores.append(
                ViewScore(
                    heading_deg=view.heading_deg,
                    **shares,
                    **quality._asdict(),
                    seen=view.seen,
                    panorama=not flat,
                    partial=frame.fisheye
                    if flat
                    else lacks_much(covered_part(frame.camera, frame.size)),
                    aspect=frame.size[0] / frame.size[1] if flat else None,
                    ahead=windows[at],
                )
            )
        return scores


def sight_of(view: View, frame: Frame) -> Sight | float | None:
    return view.sight or (None if frame.fisheye else frame.size[0] / frame.size[1])
