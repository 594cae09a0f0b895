"""What a method is given of a capture. Training and scoring both get it here."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

import cv2
import numpy as np

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.pictures import Picture
from greenview.imagery.sphere import covered_part
from greenview.imagery.views import View, cut_view, plan_views, working_size
from greenview.models.folder import open_model
from greenview.models.preference.design import Floats
from greenview.models.preference.method import Method
from greenview.models.scorer import open_scorer
from greenview.states import Rejection


class Inputs:
    """Several threads may call it at once. An unusable picture raises UnreadableImageError."""

    def __init__(self, method: Method, device: str) -> None:
        self._method = method
        self.helpers: dict[str, str] = {}
        if method.gvi:
            greenery = open_model("default")
            self.helpers["greenery"] = greenery.hash
            self._scorer = open_scorer(greenery, device)

    def views(self, picture: Picture) -> Pixels:
        """Give the network's input [N, H, W, 4]. The fourth byte is depth, if the network takes it.

        A flat photo is one view, stretched to fit. A panorama is four level views for frozen
        features, which know only ordinary photos, and the whole sphere for the paper's networks.
        """
        method, camera = self._method, picture.camera
        needed = partial(working_size, camera=camera, short_side=method.side)
        pixels, size = decode(picture.data, needed)
        if camera.projection == "flat" or not method.frozen:
            return self._whole(picture, pixels, size)[None]
        if views := plan_views(size, camera, "compass", method.side):
            return np.stack([cut_view(pixels, view) for view in views])
        raise UnreadableImageError("the panorama holds too little of the street's horizon")

    def measures(self, pictures: Sequence[Picture]) -> Floats:
        """Give the numbers that join a capture's frozen features."""
        return np.array(self._shares(pictures) if self._method.gvi else [], np.float64)

    def _shares(self, pictures: Sequence[Picture]) -> list[float]:
        views = []
        for outcome in self._scorer.score(pictures, "compass"):
            if isinstance(outcome, Rejection):
                raise UnreadableImageError(outcome.reason)
            views += outcome
        skies = [np.nan if view.sky is None else view.sky for view in views]
        return [fmean(view.gvi for view in views), fmean(skies)]

    def _whole(self, picture: Picture, pixels: Pixels, size: tuple[int, int]) -> Pixels:
        width, height = self._method.size
        if picture.camera.projection == "flat":
            return _resized(pixels, width, height)
        part = covered_part(picture.camera, size)
        held = _resized(pixels, round(width * part.width), round(height * part.height))
        # The picture's centre column stays in the middle, as in every other view of a panorama.
        columns = ((np.arange(width, dtype=np.float32) + 0.5) / width - 0.5) / part.width + 0.5
        rows = ((np.arange(height, dtype=np.float32) + 0.5) / height - part.top) / part.height
        return cut_view(held, View((width, height), None, (columns, rows[:, None])))


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    size = max(width, 1), max(height, 1)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
