"""Spread a few marks over whole photos.

Trained on rectangles alone, a network forgets the rest of the street. Tied to its old answers
outside them, it cannot learn that unmarked grass has stopped counting too. So the old answers stay,
except on what looks like the places where the marks overrule them.
"""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional

from greenview.models.network import GreeneryNetwork
from greenview.training.photo_bank import CLASS_INDEX, Photo
from greenview.training.photos import network_input

_log = logging.getLogger(__name__)
_GREENERY, _OTHER = CLASS_INDEX["greenery"], CLASS_INDEX["other"]
_CELLS_PER_REGION = 40
# A few dozen regions are little evidence, however many cells they have.
_INVERSE_PENALTY = 0.02


class _Sight(NamedTuple):
    """The start network on one photo: [5, h, w] logits, and coarser [h, w, F] features."""

    logits: Tensor
    features: Tensor


class _Region(NamedTuple):
    """Cells of one marked area on which the start network gave one answer."""

    features: Tensor
    found: bool
    overruled: bool


@torch.no_grad()
def spread_marks(network: GreeneryNetwork, photos: Sequence[Photo], short_side: int) -> None:
    """Fill in every photo's targets, which hold only what the user marked."""
    regions = [r for p in photos for r in _regions(_look(network, p, short_side), p.targets)]
    overruling = {found: _learn_overruling(regions, found) for found in (True, False)}
    # Where only greenery and the rest are told apart, "other" may as well be sky or a building.
    named = [index for index in CLASS_INDEX.values() if index not in (_GREENERY, _OTHER)]
    two_classes = not any(photo.targets[..., named].any() for photo in photos)
    for photo in photos:
        sight, size = _look(network, photo, short_side), photo.targets.shape[:2]
        logits = _resized(sight.logits, size)
        lost, gained = (_chance(overruling[found], sight, size) for found in (True, False))
        green = torch.lerp(gained, 1 - lost, logits.softmax(0)[_GREENERY])
        marked = (photo.targets > 0).any(-1)
        green = torch.where(marked, photo.targets[..., _GREENERY] / 255, green)
        logits[_GREENERY] = -torch.inf
        chances = logits.softmax(0) * (1 - green)
        chances[_GREENERY] = green
        filled = (255 * chances).round().byte().permute(1, 2, 0)
        keep = marked[..., None] & (not two_classes)
        photo.targets = torch.where(keep, photo.targets, filled).contiguous()


def _look(network: GreeneryNetwork, photo: Photo, short_side: int) -> _Sight:
    layers = (network.to_stride8, network.to_stride4, network.to_stride16, network.mix_stride8)
    seen: dict[object, Tensor] = {}
    hooks = [
        layer.register_forward_hook(lambda layer, _, output: seen.update({layer: output[0]}))
        for layer in layers
    ]
    logits = network(network_input(photo.pixels[None], short_side))[0]
    for hook in hooks:
        hook.remove()
    size = seen[layers[0]].shape[1:]
    height = torch.linspace(0, 1, size[0], device=logits.device).view(1, -1, 1).expand(1, *size)
    planes = [_resized(maps, size) for maps in (*seen.values(), logits)]
    return _Sight(logits, torch.cat([*planes, height]).permute(1, 2, 0).cpu())


def _resized(planes: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(planes[None], tuple(size), mode="bilinear")[0]


def _regions(sight: _Sight, targets: Tensor) -> list[_Region]:
    size = sight.features.shape[:2]
    found = (_resized(sight.logits, size).argmax(0) == _GREENERY).cpu()
    shares = functional.adaptive_avg_pool2d(targets.permute(2, 0, 1) / 255, (size[0], size[1]))
    green = shares[_GREENERY].cpu()
    regions = []
    for mark, share in ((True, green), (False, shares.sum(0).cpu() - green)):
        count, areas = cv2.connectedComponents((share > 0.5).numpy().view(np.uint8))
        for number in range(1, count):
            inside = torch.from_numpy(areas == number)
            # The majority decides, since a loosely drawn rectangle is wrong at its edges.
            answer = bool(found[inside].float().mean() > 0.5)
            cells = sight.features[inside & (found == answer)]
            some = cells[torch.randperm(len(cells))[:_CELLS_PER_REGION]]
            regions.append(_Region(some, answer, answer != mark))
    return regions


def _learn_overruling(regions: Sequence[_Region], found: bool) -> Any:
    """Learn where the marks overrule one of the start network's answers, if they ever do."""
    regions = [region for region in regions if region.found == found]
    overruled = sum(region.overruled for region in regions)
    answer = "greenery" if found else "not greenery"
    _log.info('the marks overrule "%s" in %d of %d areas', answer, overruled, len(regions))
    if overruled in (0, len(regions)):
        return None
    labels = np.repeat([r.overruled for r in regions], [len(r.features) for r in regions])
    learner = make_pipeline(StandardScaler(), LogisticRegression(C=_INVERSE_PENALTY, max_iter=500))
    return learner.fit(torch.cat([region.features for region in regions]).numpy(), labels)


def _chance(overruling: Any, sight: _Sight, size: Sequence[int]) -> Tensor:
    if overruling is None:
        return sight.logits.new_zeros(tuple(size))
    odds = overruling.decision_function(sight.features.flatten(0, 1).numpy())
    return _resized(sight.logits.new_tensor(odds).view(1, *sight.features.shape[:2]), size)[
        0
    ].sigmoid()
