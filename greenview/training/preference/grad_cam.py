"""Grad-CAM (Selvaraju et al. 2017): which parts of a picture raise or lower its rating."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels
from greenview.imagery.masks import name_masks, write_mask
from greenview.imagery.pictures import Picture, Projection
from greenview.models.folder import ModelFolder
from greenview.models.preference.design import Head
from greenview.models.preference.networks import PreferenceNetwork, load_network
from greenview.models.preference.runtime import Preference
from greenview.states import Rejection, State
from greenview.training.preference.ratings import read_pictures

Heat = NDArray[np.float32]

MARK = "greenview Grad-CAM"

# Orange and blue, which colour-blind readers can tell apart.
_RAISES, _LOWERS = (255, 130, 0), (0, 110, 255)
_STRONGEST_TINT = 0.7
_SHOWN_HEIGHT = 448


class Explained(NamedTuple):
    path: str
    status: str
    preference: float | None = None
    picture: str | None = None
    reason: str | None = None


def explain_files(
    files: Sequence[Path], folder: ModelFolder, out: Path, projection: Projection | None = None
) -> Iterator[Explained]:
    """Write `out`/STEM.png for each file: its views above, and their Grad-CAM below."""
    network = load_network(folder)
    model = Preference(folder, network.run, "cpu")
    for file, target in name_masks(files, out, MARK).items():
        try:
            (picture,) = read_pictures(file, projection)
        except UnreadableImageError as error:
            yield Explained(str(file), State.UNREADABLE.value, reason=str(error))
            continue
        if isinstance(rating := model.measure([picture]), Rejection):
            yield Explained(str(file), rating.state.value, reason=rating.reason)
            continue
        write_mask(_draw(picture, model, network), target, MARK)
        yield Explained(str(file), State.SCORED.value, rating, str(target))


def grad_cam(network: PreferenceNetwork, head: Head, view: Pixels, size: tuple[int, int]) -> Heat:
    """Give one view's heat [H, W]. It keeps its sign: below zero is what lowers the rating."""
    maps: list[Tensor] = []
    with network.last_map().register_forward_hook(lambda *call: maps.append(call[-1])):
        (outputs,) = network(torch.tensor(view[None]))
    rating = outputs @ torch.tensor(head.weights[: len(outputs)])
    (gradients,) = torch.autograd.grad(rating, maps)
    importance = network.as_planes(gradients).mean((1, 2), keepdim=True)
    coarse = (importance * network.as_planes(maps[0].detach())).sum(0)
    return functional.interpolate(coarse[None, None], size[::-1], mode="bilinear")[0, 0].numpy()


def _draw(picture: Picture, model: Preference, network: PreferenceNetwork) -> Pixels:
    shown = model.inputs.views_to_show(picture, _SHOWN_HEIGHT)[..., :3]
    size = shown.shape[2], shown.shape[1]
    heats = [grad_cam(network, model.design.head, v, size) for v in model.inputs.views(picture)]
    plain, heat = np.hstack(list(shown)), np.hstack(heats)[..., None]
    tint = _STRONGEST_TINT * abs(heat) / (abs(heat).max() or 1)
    grey = plain.mean(axis=2, keepdims=True)
    tinted = grey + tint * (np.where(heat > 0, _RAISES, _LOWERS) - grey)
    return np.vstack((plain, tinted.round().astype(np.uint8)))
