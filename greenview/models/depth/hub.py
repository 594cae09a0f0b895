"""Depth from a Transformers model, which sees only flat pictures."""

import math
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.views import COMPASS_HEADINGS
from greenview.models.depth.contract import Inputs, Predictor
from greenview.models.depth.geometry import Canvas, Pinhole, Plane, Shot, read_back
from greenview.models.depth.maps import STEPS_PER_M
from greenview.models.folder import ModelFolder
from greenview.models.hub.loading import load_pretrained


def open_hub_predictor(folder: ModelFolder, device: str) -> Predictor:
    """A panorama is cut into four 90° views, so its poles stay unknown."""
    model = load_pretrained(folder, device)

    def along_rays(shot: Shot) -> Plane:
        assert isinstance(shot.lens, Pinhole)
        along_axis = model.run(shot.pixels).predicted_depth[0].cpu().numpy()
        size = shot.pixels.shape[1], shot.pixels.shape[0]
        return cast(Plane, cv2.resize(along_axis, size)) * shot.lens.ray_lengths(size)

    def predict(canvas: Canvas, _: Inputs[NDArray[Any]]) -> Plane:
        window, flat = canvas.window, isinstance(canvas.shots[0].lens, Pinhole)
        views = canvas if flat else _cut_views(canvas)
        depth_m = views.project([along_rays(shot) for shot in views.shots], window)
        if not flat:
            depth_m[~views.seen(window)] = np.nan
        # Such a model cannot see behind traffic, so both layers are the same.
        return np.stack([np.log(depth_m.clip(min=1 / STEPS_PER_M))] * 2)

    return predict


def _cut_views(canvas: Canvas) -> Canvas:
    fine = canvas.window.scaled(2)
    pixels, size = canvas.paint(fine), (canvas.window.height,) * 2
    lenses = [Pinhole(1, 1, math.radians(heading)) for heading in COMPASS_HEADINGS]
    shots = [Shot(read_back(pixels, fine, lens, size), size, lens) for lens in lenses]
    return Canvas(canvas.window, shots)
