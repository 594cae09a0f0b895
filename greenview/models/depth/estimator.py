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
from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.pictures import Picture
from greenview.imagery.views import COMPASS_HEADINGS, WHOLE_SPHERE
from greenview.models.depth.contract import (
    COMPACT,
    PIX2PIX,
    Inputs,
    Predictor,
    Segmentation,
    Segmenter,
    open_depth_model,
    run_on_canvas,
)
from greenview.models.depth.geometry import (
    Canvas,
    Pinhole,
    Plane,
    Window,
    open_canvas,
    read_back,
    resized_around,
)
from greenview.models.depth.maps import (
    DEPTH_MEASURES,
    FAR_M,
    depth_png,
    measure_isovist,
    measure_near_gvi,
)
from greenview.models.devices import needing_torch
from greenview.models.folder import HUB, OUTPUT_STRIDE, SEGMENTER, ModelFolder
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.scorer import open_greenery_network, open_scorer
from greenview.models.greenery.shares import is_class
from greenview.models.hub.files import require_hub_extra
from greenview.states import Rejection, State

# A mapping car's roof, as in Takizawa and Kinugawa, and the eyes of a person or a dashboard.
ASSUMED_SPHERE_HEIGHT_M, ASSUMED_FLAT_HEIGHT_M = 2.05, 1.6
HEIGHT_LIMITS_M = (0.5, 4.0)
# What looks like sky below this is water, paint or glare, even if the camera leans a little.
_LOWEST_SKY_RAD = math.radians(-10)
_STORED_SIDE = 512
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
    segmentation: Segmentation
    log_depth: Plane
    camera_height_m: float

    @property
    def window(self) -> Window:
        """The grid of the measures: the canvas, but no finer than a stored map."""
        return self.canvas.window.scaled(min(_STORED_SIDE / self.canvas.window.width, 1))

    def on_window(self, traffic: bool = True) -> Plane:
        window = self.window
        depth_m = _metres(*(resized_around(p, window.size) for p in self._planes(traffic)))
        depth_m[~self.canvas.seen(window)] = np.nan
        return depth_m

    def on_picture(self, size: Size | None = None, traffic: bool = True) -> Plane:
        """Give the depth of each pixel of the first picture, at its own size or at `size`."""
        frame = self.canvas.frames[0]
        draw = partial(self.on_scenery, traffic=traffic)
        return frame.on_file(draw, size or frame.file_size, np.nan)

    def on_scenery(self, size: Size, traffic: bool = True) -> Plane:
        """Give it for the first picture without its padding, and standing level."""
        shot = self.canvas.shots[0]
        smooth = _at_most(size, _MAX_SMOOTH_SIDE)
        depth_m = _metres(
            *(
                resized_around(plane, smooth)
                if shot.lens == WHOLE_SPHERE
                else read_back(plane, self.canvas.window, shot.lens, smooth)
                for plane in self._planes(traffic)
            )
        )
        return cast(Plane, cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))

    def _planes(self, traffic: bool) -> tuple[Plane, Plane]:
        elevations = self.canvas.window.scaled(1 / OUTPUT_STRIDE).elevations
        sky = np.where(elevations > _LOWEST_SKY_RAD, self.segmentation.lead("sky"), np.float32(-1))
        return self.log_depth[0 if traffic else 1], sky


class DepthEstimator:
    """A depth model and a greenery model on one device. Several threads may call it at once.

    `segmenter` gives depth the layout of the street. `greenery` says what `near_gvi` counts.
    """

    def __init__(
        self,
        model: ModelFolder,
        predict: Predictor,
        segmenter: Segmenter,
        greenery: Segmenter | Scorer,
    ) -> None:
        self._model = model
        self._predict = predict
        self._segmenter = segmenter
        self._greenery = greenery

    def measure(
        self, pictures: Sequence[Picture], camera_height_m: float | None = None
    ) -> CaptureDepth | Rejection:
        """Map and measure one capture.

        A panorama's map is level and centred on its heading, and that of views with headings on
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
        size = _at_most(first.canvas.frames[0].file_size, _STORED_SIDE)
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
        return open_canvas(pictures, self._model.short_side)

    def estimate_canvas(self, canvas: Canvas, camera_height_m: float | None) -> Estimate:
        window = canvas.window
        if self._model.kind == PIX2PIX and not (window.is_sphere and canvas.seen(window).all()):
            raise UnreadableImageError("a pix2pix model takes only whole panoramas")
        height_m = camera_height_m or assumed_height_m(window)
        camera = np.array([window.step_rad, height_m], np.float32)

        def predict(pixels: Pixels) -> tuple[Segmentation, Plane]:
            found = self._segmenter.on_window(pixels, window)
            chances = found.regrouped(self._model.classes or found.classes)
            return found, self._predict(canvas, Inputs(pixels, chances, camera))

        pixels = canvas.paint(window)
        found, log_depth = predict(pixels)
        if self._model.kind == COMPACT and not window.is_sphere:
            # A flat photo shows less of its street, and its mirror image is a second opinion.
            mirrored, other = predict(np.ascontiguousarray(pixels[:, ::-1]))
            log_depth = (log_depth + other[..., ::-1]) / 2
            found = found._replace(chances=(found.chances + mirrored.chances[..., ::-1]) / 2)
        return Estimate(canvas, found, log_depth, height_m)

    def measures(self, pictures: Sequence[Picture], estimate: Estimate) -> dict[str, float | None]:
        """Give `DEPTH_MEASURES` for the pictures that an estimate was made from."""
        measures: dict[str, float | None] = dict.fromkeys(DEPTH_MEASURES)
        if any(p.camera.projection == "flat" and p.camera.fov_deg is None for p in pictures):
            return measures
        canvas, window = estimate.canvas, estimate.window
        depth_m = estimate.on_window(traffic=False)
        if window.is_sphere:
            measures |= measure_isovist(depth_m)
        if self._greenery is self._segmenter:
            greenery = estimate.segmentation.mask("greenery", window)
        elif isinstance(self._greenery, Segmenter):
            found = self._greenery.on_window(canvas.paint(canvas.window), canvas.window)
            greenery = found.mask("greenery", window)
        else:
            masks = [
                is_class(frame.from_file(self._greenery.mask(picture)), "greenery")
                for picture, frame in zip(pictures, canvas.frames, strict=True)
            ]
            greenery = canvas.project([mask.view(np.uint8) for mask in masks], window) > 0
        views = [shot.lens for shot in canvas.shots if isinstance(shot.lens, Pinhole)]
        views = views or _compass_views(pictures[0].camera.heading_deg or 0.0, window)
        return measures | {"near_gvi": measure_near_gvi(greenery, depth_m, window, views)}


def open_depth(depth: ModelFolder, greenery: ModelFolder, device: str = "cpu") -> DepthEstimator:
    """Load the models on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error."""
    # Callers bring a thread for each core. OpenCV's own would only compete with those.
    cv2.setNumThreads(1)
    # A hub model reads no classes, and needs only to be told where the sky is.
    layout = (open_depth_model() if depth.kind == HUB else depth).helpers["greenery"]
    segmenter = open_segmenter(layout, device)
    plants: Segmenter | Scorer = segmenter
    if greenery.hash != layout.hash:
        plants = (open_segmenter if greenery.kind == SEGMENTER else open_scorer)(greenery, device)
    return DepthEstimator(depth, _open_predictor(depth, device), segmenter, plants)


def open_segmenter(folder: ModelFolder, device: str) -> Segmenter:
    return Segmenter(open_greenery_network(folder, device), folder.classes)


def assumed_height_m(window: Window) -> float:
    return ASSUMED_SPHERE_HEIGHT_M if window.is_sphere else ASSUMED_FLAT_HEIGHT_M


def check_camera_height(height_m: float | None) -> None:
    low, high = HEIGHT_LIMITS_M
    if height_m is not None and not low <= height_m <= high:
        raise InputError(f"The camera height must be {low:g} to {high:g} m, not {height_m:g}.")


def _open_predictor(folder: ModelFolder, device: str) -> Predictor:
    # Each runtime is imported only when chosen, since a host may have just one of them.
    if folder.kind == HUB:
        require_hub_extra()
        from greenview.models.depth.hub import open_hub_predictor

        return open_hub_predictor(folder, device)
    if device == "cpu":
        from greenview.models.onnx_runtime import open_onnx_network

        return partial(run_on_canvas, open_onnx_network(folder))
    with needing_torch(device):
        from greenview.models.depth.networks import load_depth_network
        from greenview.models.torch_runtime import open_torch_network
    return partial(run_on_canvas, open_torch_network(load_depth_network(folder), device))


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
    np.copyto(depth_m, FAR_M, where=sky_lead > 0)
    return depth_m


def _at_most(size: Size, longest: int) -> Size:
    scale = min(longest / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
