"""Rating captures with a trained model, and the inputs that its training is given too."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import ModelError, UnreadableImageError
from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.framing import open_level
from greenview.imagery.pictures import Camera, Picture
from greenview.imagery.views import View, covered_part, cut_view, plan_views, working_size
from greenview.models.depth import DEPTH_MEASURES, open_depth, open_depth_model
from greenview.models.depth.maps import decode_depth, grey_levels
from greenview.models.devices import needing_torch
from greenview.models.folder import ModelFolder, open_model
from greenview.models.greenery.captures import mean_shares
from greenview.models.greenery.contract import Scorer, ViewScore
from greenview.models.greenery.scorer import open_scorer
from greenview.models.preference.design import Floats, Method, read_design
from greenview.states import Rejection, State

_DEPTH_BANDS = 3

ViewNetwork = Callable[[Pixels], NDArray[np.floating]]
"""Maps views [N, H, W, 4] to the network's outputs [N, D]."""


class Inputs:
    """Several threads may call it at once. An unusable picture raises UnreadableImageError.

    A trained model gives the `helpers` that it learned from. Training takes the shipped ones.
    """

    def __init__(
        self, method: Method, device: str, helpers: Mapping[str, ModelFolder] | None = None
    ) -> None:
        self._method = method
        at_hand = helpers or {"greenery": open_model("default"), "depth": open_depth_model()}
        needed = {"greenery": method.gvi or method.depth, "depth": method.depth}
        self.helpers = {task: model for task, model in at_hand.items() if needed[task]}
        if method.gvi:
            self._scorer = open_scorer(self.helpers["greenery"], device)
        if method.depth:
            self._depth = open_depth(self.helpers["depth"], self.helpers["greenery"], device)

    def views(self, picture: Picture) -> Pixels:
        """Give the network's input [N, H, W, 4]. The fourth byte is depth, if the network takes it.

        A flat photo is one view, stretched to fit. A panorama is four level views for frozen
        features, which know only ordinary photos, and the whole sphere for the paper's networks.
        """
        method = self._method
        pixels, size, camera = _decode(picture, method.side)
        if method.depth and not method.frozen:
            depth_m = self._depth.estimate([picture]).on_scenery((pixels.shape[1], pixels.shape[0]))
            pixels = np.dstack((pixels[..., :3], grey_levels(depth_m)))
        return self._cut(pixels, size, camera, method.size)

    def views_to_show(self, picture: Picture, height: int) -> Pixels:
        """Give the same views for people to look at: in proportion, and of this height."""
        pixels, size, camera = _decode(picture, height)
        aspect = 2 if camera.projection == "panorama" else size[0] / size[1]
        return self._cut(pixels, size, camera, (round(aspect * height), height))

    def measures(self, pictures: Sequence[Picture]) -> Floats:
        """Give the numbers that join a capture's frozen features. NaN is unknown."""
        method = self._method
        shares = self._shares(pictures) if method.gvi else []
        openness = self._openness(pictures) if method.depth and method.frozen else []
        return np.array([*shares, *openness], np.float64)

    def _shares(self, pictures: Sequence[Picture]) -> list[float]:
        shares = mean_shares(score_views(self._scorer, pictures))
        return [np.nan if (share := shares[name]) is None else share for name in ("gvi", "sky")]

    def _openness(self, pictures: Sequence[Picture]) -> list[float]:
        """The isovist measures, then the typical depth of each third of the map, from the top.

        A flat photo has no isovist, so the thirds are all that it has.
        """
        found = self._depth.measure(pictures)
        if isinstance(found, Rejection):
            raise UnreadableImageError(found.reason)
        steps = cv2.imdecode(np.frombuffer(found.png, np.uint8), cv2.IMREAD_UNCHANGED)
        bands = np.array_split(decode_depth(np.asarray(steps, np.uint16)), _DEPTH_BANDS)
        known = [np.log1p(band[~np.isnan(band)]) for band in bands]
        isovist = np.log1p(np.array([found.measures[name] for name in DEPTH_MEASURES], float))
        return [*isovist, *(float(band.mean()) if band.size else np.nan for band in known)]

    def _cut(self, pixels: Pixels, size: Size, camera: Camera, wanted: Size) -> Pixels:
        if camera.projection == "flat":
            return _resized(pixels, *wanted)[None]
        if not self._method.frozen:
            return _whole_sphere(pixels, size, camera, wanted)[None]
        if views := plan_views(size, camera, "compass", wanted[1]):
            return np.stack([cut_view(pixels, view) for view in views])
        raise UnreadableImageError("the panorama holds too little of the street's horizon")


def score_views(scorer: Scorer, pictures: Sequence[Picture]) -> list[ViewScore]:
    """Give all the views of a capture, or raise UnreadableImageError."""
    views: list[ViewScore] = []
    for outcome in scorer.score(pictures, "compass"):
        if isinstance(outcome, Rejection):
            raise UnreadableImageError(outcome.reason)
        views += outcome
    return views


def _decode(picture: Picture, side: int) -> tuple[Pixels, Size, Camera]:
    return open_level(picture, partial(working_size, short_side=side))


def _whole_sphere(pixels: Pixels, size: Size, camera: Camera, wanted: Size) -> Pixels:
    width, height = wanted
    part = covered_part(camera, size)
    held = _resized(pixels, round(width * part.width), round(height * part.height))
    # The picture's centre column stays in the middle, as in every other view of a panorama.
    columns = ((np.arange(width) + 0.5) / width - 0.5) / part.width + 0.5
    rows = ((np.arange(height)[:, None] + 0.5) / height - part.top) / part.height
    return cut_view(held, View(wanted, None, (columns.astype(np.float32), rows.astype(np.float32))))


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    size = max(width, 1), max(height, 1)
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


class Preference:
    """A model loaded on one device. Several threads may call it at once."""

    def __init__(self, folder: ModelFolder, network: ViewNetwork, device: str) -> None:
        self.design = read_design(folder)
        self.scale = self.design.scale
        for task, trained_with in self.design.helpers.items():
            if task not in folder.helpers or folder.helpers[task].hash != trained_with:
                raise ModelError(
                    f"{folder.path} learned from the {task} model of another release of greenview, "
                    "and does not hold it. Train it again."
                )
        self.inputs = Inputs(self.design.method, device, folder.helpers)
        self._network = network

    def measure(self, pictures: Sequence[Picture]) -> float | Rejection:
        """Predict the mean rating of one capture, on the `scale` that the model learned from."""
        if not pictures:
            return Rejection(State.NO_IMAGERY, "the capture has no picture")
        pictures = [picture.remembering() for picture in pictures]
        try:
            outputs = mean_output(pictures, self.inputs, self._network)
            description = np.concatenate((outputs, self.inputs.measures(pictures)))
        except UnreadableImageError as error:
            return Rejection(State.UNREADABLE, str(error))
        return float(self.design.head.rate(description).clip(self.scale.low, self.scale.high))


def mean_output(pictures: Sequence[Picture], inputs: Inputs, network: ViewNetwork) -> Floats:
    """Give the network's mean output over all the views of a capture."""
    outputs = np.concatenate([network(inputs.views(p)) for p in pictures], dtype=np.float64)
    if not np.isfinite(outputs).all():
        raise ModelError("The preference network gave no number. Train it again.")
    return np.asarray(outputs.mean(axis=0))


def open_view_graph(path: Path) -> ViewNetwork:
    from greenview.models.onnx_runtime import open_graph

    network = open_graph(path)
    # The graph takes one view at a time.
    return lambda views: np.vstack([network(view[None]) for view in views])


def open_preference(folder: ModelFolder, device: str = "cpu") -> Preference:
    """Load a model on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error."""
    if device == "cpu":
        return Preference(folder, open_view_graph(folder.onnx_path), device)
    with needing_torch(device):
        from greenview.models.preference.networks import load_network
        from greenview.models.torch_runtime import open_torch_network
    return Preference(folder, open_torch_network(load_network(folder), device), device)
