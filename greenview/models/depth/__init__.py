"""Metric depth from one picture or one capture, and the isovist measures that follow from it.

Every picture is first drawn on an equirectangular canvas, so that the networks and the measures
know one geometry, whatever the camera.
"""

from greenview.models.depth.contract import open_depth_model
from greenview.models.depth.estimator import CaptureDepth, DepthEstimator, open_depth
from greenview.models.depth.maps import DEPTH_MEASURES

__all__ = ["DEPTH_MEASURES", "CaptureDepth", "DepthEstimator", "open_depth", "open_depth_model"]
