"""Everything about scoring that is the same on every device."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Generic, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Decoded, NeededSize, Pixels, PixelsT, Size, decode
from greenview.imagery.detail import Detail
from greenview.imagery.pictures import Picture, ViewScheme
from greenview.imagery.screening import screen_views
from greenview.imagery.views import COMPASS_HEADINGS, View, plan_views, working_size
from greenview.models.contract import CLASS_CODES, ViewScore
from greenview.models.shares import Logits, Winners, draw_mask, measure_shares
from greenview.states import Rejection, State

Outcome = tuple[ViewScore, ...] | Rejection

_NO_VIEW = Rejection(State.FILTERED, "the panorama holds too little of the street's horizon")


class Cut(NamedTuple, Generic[PixelsT]):
    """A view, and the pixels of the picture to cut it from."""

    pixels: PixelsT
    view: View


class Runtime(ABC, Generic[PixelsT]):
    """A `Scorer`, less the work on pixels, which a subclass does on its own kind of array.

    `classes` names the model's output channels in order, each with its code in a mask.
    """

    runtime: str

    def __init__(
        self, short_side: int, batch_views: int, classes: Mapping[str, int] = CLASS_CODES
    ) -> None:
        self.short_side = short_side
        self.batch_views = batch_views
        self.classes = classes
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
        whole = View(working_size(decoded.size, picture.camera, self.short_side), None)
        return draw_mask(self._logits(Cut(decoded.pixels, whole)), self.classes, decoded.size)

    @abstractmethod
    def _decode(self, pictures: Sequence[Picture]) -> Sequence[Decoded[PixelsT] | Rejection]:
        """Decode each picture to between one and two times its `working_size`, if that large."""

    @abstractmethod
    def _analyse(self, cuts: Sequence[Cut[PixelsT]]) -> tuple[Winners, Detail]:
        """Cut views of one layout, and give their classes and their detail as NumPy arrays."""

    @abstractmethod
    def _logits(self, cut: Cut[PixelsT]) -> Logits:
        """Give one view's [C, h, w] logits."""

    def _needed_size(self, picture: Picture) -> NeededSize:
        return partial(working_size, camera=picture.camera, short_side=self.short_side)

    def _decode_on_cpu(self, picture: Picture) -> Decoded[Pixels] | Rejection:
        try:
            return decode(picture.data, self._needed_size(picture))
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
        layouts: dict[tuple[Size, int], list[tuple[int, Cut[PixelsT]]]] = defaultdict(list)
        for index, (picture, image) in enumerate(zip(pictures, decoded, strict=True)):
            if not isinstance(image, Rejection):
                for view in plan_views(image.size, picture.camera, scheme, self.short_side):
                    cut = Cut(image.pixels, view)
                    layouts[view.size, view.first_screened_row].append((index, cut))

        scores: list[list[ViewScore]] = [[] for _ in pictures]
        for members in layouts.values():
            indices, cuts = zip(*members, strict=True)
            for index, score in zip(indices, self._score_views(cuts), strict=True):
                scores[index].append(score)
        return [
            image if isinstance(image, Rejection) else tuple(views) or _NO_VIEW
            for image, views in zip(decoded, scores, strict=True)
        ]

    def _score_views(self, cuts: Sequence[Cut[PixelsT]]) -> list[ViewScore]:
        winners, detail = self._analyse(cuts)
        shares = measure_shares(winners, list(self.classes), [cut.view.weights for cut in cuts])
        return [
            ViewScore(view.heading_deg, *its_shares, *quality)
            for (_, view), its_shares, quality in zip(
                cuts, shares, screen_views(detail), strict=True
            )
        ]
