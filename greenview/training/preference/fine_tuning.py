"""Training the paper's networks, with its augmentation, loss and schedule."""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from greenview.errors import ModelError
from greenview.models.preference.method import Method
from greenview.models.preference.networks import Classifier
from greenview.training.fitting import mixed_precision
from greenview.training.preference.recipe import Recipe

TURNS = 20

# The learning rate at the start, and the batch size.
_PAPER_SETTINGS = {"resnet": (0.05, 200), "ugscnn": (0.12, 50)}
_MOMENTUM = 0.9


class Views(NamedTuple):
    """Pixels [N, H, W, 4], each view's class (1 is good), and whether it is a panorama."""

    pixels: Tensor
    classes: Tensor
    panorama: Tensor


def list_copies(panorama: Tensor) -> Tensor:
    """Give (view, turn, mirrored) for the 40 copies of a panorama and the 2 of a flat photo."""
    every = torch.cartesian_prod(*map(torch.arange, (len(panorama), TURNS, 2)))
    return every[panorama[every[:, 0]] | (every[:, 1] == 0)]


def draw_copies(pixels: Tensor, copies: Tensor) -> Tensor:
    width = pixels.shape[2]
    drawn = [
        (pixels[view].flip(1) if mirrored else pixels[view]).roll(round(turn * width / TURNS), 1)
        for view, turn, mirrored in copies.tolist()
    ]
    return torch.stack(drawn)


def class_weights(classes: Tensor) -> Tensor:
    """The size of the smaller class over the size of each."""
    sizes = torch.bincount(classes, minlength=2)
    return sizes.min() / sizes


def learning_rate(first: float, epoch: int, epochs: int) -> float:
    """The rate halves after each third of the epochs, which are counted from 0."""
    return first / (1 << 3 * epoch // epochs)


def fine_tune(
    network: Classifier, method: Method, train: Views, validation: Views, recipe: Recipe
) -> list[float]:
    """Leave the network as it was at its lowest validation loss, and give each epoch's loss."""
    first_rate, batch_size = _PAPER_SETTINGS[method.family]
    first_rate, batch_size = recipe.learning_rate or first_rate, recipe.batch_size or batch_size
    weights = class_weights(train.classes).to(network.device)
    optimiser = torch.optim.SGD(network.parameters(), first_rate, _MOMENTUM)

    def batches(views: Views) -> Iterator[tuple[Tensor, Tensor]]:
        """Give the weighted sum of each batch's losses, and the sum of its weights."""
        copies = list_copies(views.panorama)
        # Batches of nearly one size, since normalising a last batch of one would fail.
        count = min(math.ceil(len(copies) / batch_size), max(len(copies) // 2, 1))
        for batch in copies[torch.randperm(len(copies))].tensor_split(count):
            classes = views.classes[batch[:, 0]].to(network.device)
            with mixed_precision(network.device):
                logits = network.logits(draw_copies(views.pixels, batch).to(network.device))
            total = functional.cross_entropy(logits.float(), classes, weights, reduction="sum")
            yield total, weights[classes].sum()

    losses: list[float] = []
    lowest, best = math.inf, None
    for epoch in range(recipe.epochs):
        optimiser.param_groups[0]["lr"] = learning_rate(first_rate, epoch, recipe.epochs)
        network.train()
        for total, weight in batches(train):
            optimiser.zero_grad()
            torch.autograd.backward(total / weight)
            optimiser.step()
        network.eval()
        with torch.no_grad():
            total, weight = torch.tensor(list(batches(validation))).sum(0)
        losses.append(float(total / weight))
        if losses[-1] < lowest:
            lowest, best = losses[-1], copy.deepcopy(network.state_dict())
    if best is None:
        raise ModelError(f"Training {method.name} diverged. Give a lower --learning-rate.")
    network.load_state_dict(best)
    optimiser.zero_grad()
    return losses
