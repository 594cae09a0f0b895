"""The compact network's batches of random views, and the loss on them."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from greenview.imagery.decoding import Pixels
from greenview.models.classes import channels_of
from greenview.models.depth.contract import Inputs, Segmenter
from greenview.models.depth.geometry import Window
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.networks import DepthNetwork, seen_classes
from greenview.models.torch_runtime import sum_channels
from greenview.training.depth.cameras import View, random_view
from greenview.training.depth.examples import Scene
from greenview.training.greenery.crops import change_colours, change_optics
from greenview.training.loop import mixed_precision

_MOUNT_CHANCE = 0.5
_MOST_RESCALING = 0.15
# A view costs more to make than to learn from, so it is kept for a while and drawn again.
_USES_OF_A_VIEW = 3

_BINS, _NEAREST_BIN_M = 10, 2.0
_TRAFFIC_WEIGHT = 3.0
_EDGE_STRIDES, _EDGE_WEIGHT = (2, 6), 0.2


class Batch(NamedTuple):
    """The features of the encoder's early layers, `seen_classes`, the network's camera, and the
    true metres [N, 2, H/4, W/4], which are NaN where unknown."""

    stride8: Tensor
    stride16: Tensor
    classes: Tensor
    camera: Tensor
    depth_m: Tensor


class Batches:
    """An endless supply, which keeps the latest `kept` views.

    Each group of scenes has a share of the views, whatever its size.
    """

    def __init__(
        self,
        groups: Sequence[tuple[float, Sequence[Scene]]],
        height: int,
        segmenter: Segmenter,
        network: DepthNetwork,
        rng: Generator,
        kept: int,
    ) -> None:
        self._scenes = [scene for _, scenes in groups for scene in scenes]
        weights = np.array([share / len(scenes) for share, scenes in groups for _ in scenes])
        self._chances = weights / weights.sum()
        self._height, self._segmenter, self._network, self._rng = height, segmenter, network, rng
        self._kept: deque[Batch] = deque(maxlen=kept)

    def draw(self, count: int) -> Batch:
        fresh = [self._encoded() for _ in range(math.ceil(count / _USES_OF_A_VIEW))]
        self._kept += fresh
        again = [self._kept[at] for at in self._rng.integers(len(self._kept), size=count)]
        batch = Batch(*map(torch.cat, zip(*[*fresh, *again][:count], strict=True)))
        # A larger world seen from higher up looks the same, so only the height tells them apart.
        scale = torch.empty(count).uniform_(-_MOST_RESCALING, _MOST_RESCALING).exp()
        batch.camera[:, 1] *= scale
        scaled_m = (batch.depth_m * scale.view(-1, 1, 1, 1)).clamp(max=FAR_M)
        return batch._replace(depth_m=torch.where(batch.depth_m >= FAR_M, FAR_M, scaled_m))

    def inputs(self) -> tuple[Inputs[Tensor], Tensor]:
        """Give one view's inputs and its true metres.

        The classes are the greenery network's, so that depth learns to live with their mistakes.
        """
        scene = self._scenes[self._rng.choice(len(self._scenes), p=self._chances)]
        view = random_view(scene, self._height, self._rng)
        _augment(view, self._rng)
        chances = self._segmenter.on_picture(view.pixels).regrouped(self._network.classes)
        camera = np.array([view.window.step_rad, view.height_m], np.float32)
        inputs = Inputs(*(torch.from_numpy(part)[None] for part in (view.pixels, chances, camera)))
        return inputs, torch.from_numpy(view.depth_m).permute(2, 0, 1)[None].contiguous()

    @torch.no_grad()
    def _encoded(self) -> Batch:
        inputs, depth_m = self.inputs()
        # The product overwrites the sky that it finds, and a skyline stays sharper without it.
        sky = sum_channels(inputs.classes, channels_of("sky", self._network.classes)) > 0.5
        with mixed_precision(depth_m.device, on_cpu=True):
            early = self._network.encoder.early(inputs.pixels)
        return Batch(
            *early,
            seen_classes(inputs.pixels, inputs.classes),
            inputs.camera,
            torch.where(sky & (depth_m >= FAR_M), math.nan, depth_m),
        )


def _augment(view: View, rng: Generator) -> None:
    seen = view.pixels[..., 3]
    left, top, width, height = cv2.boundingRect(seen)
    colours = np.asarray(cv2.cvtColor(view.pixels, cv2.COLOR_RGBA2RGB), np.uint8)
    if view.window.is_sphere and rng.random() < _MOUNT_CHANCE:
        colours = _with_mount(colours, view.window, rng)
    box = colours[top : top + height, left : left + width]
    # The product's canvas repeats the picture's edge, which the greenery network sees.
    margins = top, len(seen) - top - height, left, seen.shape[1] - left - width
    changed = change_optics(rng, change_colours(rng, box))
    cv2.mixChannels(
        [cv2.copyMakeBorder(changed, *margins, cv2.BORDER_REPLICATE)],
        [view.pixels],
        [0, 0, 1, 1, 2, 2],
    )


def _with_mount(colours: Pixels, window: Window, rng: Generator) -> Pixels:
    """Hide the ground below the camera, as a car's roof, a helmet or a logo does."""
    waves = np.sin(2 * window.azimuths + rng.uniform(0, 2 * math.pi))
    edge = rng.uniform(-1.2, -0.5) + max(rng.uniform(-0.1, 0.25), 0) * waves
    patches = rng.random() * rng.uniform(-0.5, 0.5, (8, 12, 1))
    shades = (rng.uniform(-0.3, 1.2) + rng.uniform(-0.25, 0.25, 3) + patches).clip(0, 1)
    paint = cv2.resize((255 * shades).astype(np.uint8), window.size)
    # Paint mirrors the street above it.
    gloss = max(rng.uniform(-0.5, 0.7), 0)
    paint = cv2.addWeighted(paint, 1 - gloss, cv2.flip(colours, 0), gloss, 0)
    return np.asarray(cv2.copyTo(paint, (window.elevations < edge).view(np.uint8), colours))


def depth_loss(log_depth: Tensor, true_m: Tensor) -> Tensor:
    """Give the error in the logarithm of depth, balanced over distance, and in its steps.

    Every picture counts alike, however sparse its points.
    """
    known = ~true_m.isnan()
    truth = true_m.nan_to_num(1.0).log()
    error = log_depth - truth
    # All beyond the limit reads as the limit.
    error = torch.where(true_m >= FAR_M, error.clamp(max=0), error) * known
    # Vehicles fill little of a render, and would be smoothed into the street behind them.
    traffic = torch.where(true_m[:, :1] < 0.8 * true_m[:, 1:], _TRAFFIC_WEIGHT, 1)
    # Too near costs as much as too far. AbsRel favours the near, which would narrow every street.
    loss = _mean_of_pictures(error.abs(), distance_weights(truth, known) * traffic)
    for stride in _EDGE_STRIDES:
        coarse, there = error[..., ::stride, ::stride], known[..., ::stride, ::stride]
        for axis in (2, 3):
            both = there.narrow(axis, 1, there.shape[axis] - 1)
            both = both & there.narrow(axis, 0, there.shape[axis] - 1)
            loss = loss + _EDGE_WEIGHT * _mean_of_pictures(coarse.diff(dim=axis).abs(), both)
    return loss


def distance_weights(log_depth: Tensor, known: Tensor) -> Tensor:
    """Weigh a pixel by one over the root of how many in its picture lie about as far away.

    Most of a panorama is the road within a few metres, which would otherwise decide the loss.
    """
    reach = (log_depth - math.log(_NEAREST_BIN_M)) / math.log(FAR_M / _NEAREST_BIN_M)
    bins = (reach * _BINS).long().clamp(0, _BINS - 1).flatten(1)
    # Counted on a sample, whose stride is odd so that it does not keep to the same columns.
    sample, sampled = bins[:, None, ::7], known.flatten(1)[:, None, ::7]
    counts = ((sample == torch.arange(_BINS, device=bins.device)[:, None]) & sampled).sum(2)
    floor = 1 + 0.01 * counts.sum(1, keepdim=True)
    return (counts + floor).rsqrt().gather(1, bins).view(known.shape) * known


def _mean_of_pictures(values: Tensor, weights: Tensor) -> Tensor:
    axes = (1, 2, 3)
    return ((values * weights).sum(axes) / weights.sum(axes).clamp(min=1e-6)).mean()
