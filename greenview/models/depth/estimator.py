"""From pictures to depth maps and measures, the same on every device."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import cast

import cv2
import numpy as np

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import Size
from greenview.imagery.pictures import Picture
from greenview.imagery.views import COMPASS_HEADINGS
from greenview.models.contract import CLASS_CODES, Scorer
from greenview.models.depth.canvas import Canvas, open_canvas, read_back
from greenview.models.depth.classes import SPHERE_DETAIL, Classes, find_classes
from greenview.models.depth.contract import Network, Predictor, run_on_canvas
from greenview.models.depth.folder import PIX2PIX
from greenview.models.depth.geometry import Pinhole, Plane, Window
from greenview.models.depth.maps import FAR_M, depth_png
from greenview.models.depth.measures import DEPTH_MEASURES, measure_isovist, measure_near_gvi
from greenview.models.folder import ModelFolder, open_model
from greenview.models.scorer import needing_torch, open_scorer
from greenview.states import Rejection, State

# A mapping car's roof, as in Takizawa and Kinugawa, and the eyes of a person or a dashboard.
ASSUMED_SPHERE_HEIGHT_M, ASSUMED_FLAT_HEIGHT_M = 2.05, 1.6
HEIGHT_LIMITS_M = (0.5, 4.0)
_STORED_FLAT_SIDE = 512
# A map is smooth up to this length, and beyond it enlarged in blocks, which bounds its memory.
_MAX_SMOOTH_SIDE = 2048


@dataclass(frozen=True, slots=True)
class CaptureDepth:
    """A 16-bit depth map, and each of `DEPTH_MEASURES`, or None where the pictures cannot tell."""

    png: bytes
    measures: dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Estimate:
    """The depth around one camera position, which can be read at any size."""

    canvas: Canvas
    classes: Classes
    log_depth: Plane
    camera_height_m: float

    def on_window(self, traffic: bool = True) -> Plane:
        window = self.canvas.window
        log_depth = cast(Plane, cv2.resize(self.log_depth[0 if traffic else 1], window.size))
        depth_m = _metres(log_depth, cast(Plane, cv2.resize(self.classes.lead("sky"), window.size)))
        depth_m[~self.canvas.seen(window)] = np.nan
        return depth_m

    def on_picture(self, size: Size | None = None, traffic: bool = True) -> Plane:
        """Give the depth of each pixel of the first picture, at its own size or at `size`."""
        shot = self.canvas.shots[0]
        size = size or shot.size
        smooth = _at_most(size, _MAX_SMOOTH_SIDE)
        planes = self.log_depth[0 if traffic else 1], self.classes.lead("sky")
        depth_m = _metres(*(read_back(p, self.canvas.window, shot.lens, smooth) for p in planes))
        return cast(Plane, cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))


class DepthEstimator:
    """A depth model and a greenery model on one device. Several threads may call it at once."""

    def __init__(
        self,
        model: ModelFolder,
        predict: Predictor,
        classify: Network,
        own_greenery: Scorer | None,
        runtime: str,
    ) -> None:
        self.runtime = runtime
        self._model = model
        self._predict = predict
        self._classify = classify
        self._own_greenery = own_greenery

    def measure(
        self, pictures: Sequence[Picture], camera_height_m: float | None = None
    ) -> CaptureDepth | Rejection:
        """Map and measure one capture.

        A panorama's map lies as the panorama does, and that of views with headings is centred on
        north. Flat photos that cannot be placed around the camera give the first one's map.
        """
        try:
            groups = [
                (group, self.estimate(group, camera_height_m))
                for group in group_by_canvas(pictures)
            ]
            measured = [self.measures(group, estimate) for group, estimate in groups]
        except UnreadableImageError as error:
            return Rejection(State.UNREADABLE, str(error))
        near = [gvi for each in measured if (gvi := each["near_gvi"]) is not None]
        measures = measured[0] | {"near_gvi": fmean(near) if len(near) == len(groups) else None}
        first = groups[0][1]
        if first.canvas.window.is_sphere:
            return CaptureDepth(depth_png(first.on_window()), measures)
        size = _at_most(first.canvas.shots[0].size, _STORED_FLAT_SIDE)
        return CaptureDepth(depth_png(first.on_picture(size)), measures)

    def depth_m(
        self,
        picture: Picture,
        camera_height_m: float | None = None,
        *,
        size: Size | None = None,
        traffic: bool = True,
    ) -> Plane:
        """Give metres along each pixel's ray as [H, W], for the upright picture or for `size`.

        The sky is 100 and unknown is NaN. Without `traffic`, rays pass through vehicles and
        people. Raises UnreadableImageError.
        """
        return self.estimate([picture], camera_height_m).on_picture(size, traffic)

    def estimate(
        self, pictures: Sequence[Picture], camera_height_m: float | None = None
    ) -> Estimate:
        """Run the networks on one picture, or on flat views with headings."""
        check_camera_height(camera_height_m)
        return self.estimate_canvas(self.open_canvas(pictures), camera_height_m)

    def open_canvas(self, pictures: Sequence[Picture]) -> Canvas:
        flat = len(pictures) == 1 and pictures[0].camera.projection == "flat"
        return open_canvas(pictures, self._model.short_side, 1 if flat else SPHERE_DETAIL)

    def estimate_canvas(self, canvas: Canvas, camera_height_m: float | None) -> Estimate:
        window = canvas.window
        if self._model.kind == PIX2PIX and not (window.is_sphere and canvas.seen(window).all()):
            raise UnreadableImageError("a pix2pix model takes only whole panoramas")
        height_m = camera_height_m or assumed_height_m(window)
        classes = find_classes(self._classify, canvas)
        log_depth = self._predict(canvas, classes.at_stride4(window), height_m)
        return Estimate(canvas, classes, log_depth, height_m)

    def measures(self, pictures: Sequence[Picture], estimate: Estimate) -> dict[str, float | None]:
        """Give `DEPTH_MEASURES` for the pictures that an estimate was made from."""
        measures: dict[str, float | None] = dict.fromkeys(DEPTH_MEASURES)
        if any(p.camera.projection == "flat" and p.camera.fov_deg is None for p in pictures):
            return measures
        canvas, window = estimate.canvas, estimate.canvas.window
        depth_m = estimate.on_window(traffic=False)
        if window.is_sphere:
            measures |= measure_isovist(depth_m)
        if self._own_greenery is None:
            greenery = estimate.classes.mask("greenery", window)
        else:
            masks = [self._own_greenery.mask(p) == CLASS_CODES["greenery"] for p in pictures]
            greenery = canvas.project([mask.view(np.uint8) for mask in masks], window) > 0
        views = [shot.lens for shot in canvas.shots if isinstance(shot.lens, Pinhole)]
        views = views or _compass_views(pictures[0].camera.heading_deg or 0.0, window)
        return measures | {"near_gvi": measure_near_gvi(greenery, depth_m, window, views)}


def open_depth(depth: ModelFolder, greenery: ModelFolder, device: str = "cpu") -> DepthEstimator:
    """Load the models on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error."""
    # Callers bring a thread for each core. OpenCV's own would only compete with those.
    cv2.setNumThreads(1)
    # Depth reads the five classes of our own network. Another kind still says what is greenery.
    own_greenery = None if greenery.kind == "segmenter" else open_scorer(greenery, device)
    classify = _open_network(open_model("default") if own_greenery else greenery, device)
    predict = partial(run_on_canvas, _open_network(depth, device))
    runtime = "onnx" if device == "cpu" else f"torch-{device.removeprefix('torch-').split(':')[0]}"
    return DepthEstimator(depth, predict, classify, own_greenery, runtime)


def assumed_height_m(window: Window) -> float:
    return ASSUMED_SPHERE_HEIGHT_M if window.is_sphere else ASSUMED_FLAT_HEIGHT_M


def check_camera_height(height_m: float | None) -> None:
    low, high = HEIGHT_LIMITS_M
    if height_m is not None and not low <= height_m <= high:
        raise InputError(f"The camera height must be {low:g} to {high:g} m, not {height_m:g}.")


def _open_network(folder: ModelFolder, device: str) -> Network:
    # Each runtime is imported only when chosen, since a host may have just one of them.
    if device == "cpu":
        from greenview.models.depth.onnx_networks import open_onnx_network

        return open_onnx_network(folder)
    with needing_torch(device):
        from greenview.models.depth.torch_networks import open_torch_network
    return open_torch_network(folder, device)


def group_by_canvas(pictures: Sequence[Picture]) -> list[Sequence[Picture]]:
    """Give the pictures that go on each canvas."""
    cameras = [picture.camera for picture in pictures]
    if panoramas := [picture for picture in pictures if picture.camera.projection == "panorama"]:
        return [panoramas[:1]]
    headings = {camera.heading_deg for camera in cameras}
    if None not in headings and len(headings) > 1 and all(camera.fov_deg for camera in cameras):
        return [pictures]
    return [[picture] for picture in pictures]


def _compass_views(centre_deg: float, window: Window) -> list[Pinhole]:
    """Give the views that a panorama's GVI is the mean of."""
    # Turned by whole columns and by less than a quarter, so that few weights need to be cached.
    turn = round(math.radians(-centre_deg % 90) / window.step_rad) * window.step_rad
    return [Pinhole(1, 1, turn + math.radians(heading)) for heading in COMPASS_HEADINGS]


def _metres(log_depth: Plane, sky_lead: Plane) -> Plane:
    depth_m: Plane = np.minimum(np.exp(log_depth), FAR_M)
    depth_m[sky_lead > 0] = FAR_M
    return depth_m


def _at_most(size: Size, longest: int) -> Size:
    scale = min(longest / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
