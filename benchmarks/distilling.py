"""The last step of the shipped `default`: teach the quick network to answer as two others do.

    python -m benchmarks.distilling START TRAINED LABELLED OUT [STEPS]

On held-out photos, TRAINED and the model that it started from find plants better together than
either does alone. Only TRAINED knows their kinds. LABELLED is the teacher's labels, which here only
say where a crop may be recoloured.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import torch

from greenview.models.folder import open_model
from greenview.models.greenery.networks import GreeneryNetwork, load_segmenter
from greenview.training.convolutions import quick_convolutions
from greenview.training.greenery.crops import Cropper
from greenview.training.greenery.labelled import find_labelled
from greenview.training.greenery.photos import load_photos
from greenview.training.greenery.segmenter import CROP_SHAPES, fit_and_write
from greenview.training.loop import fit_random_batches, mixed_precision
from greenview.training.recipe import Recipe
from greenview.training.soap import Soap

PLANTS, REST, GREENERY, OLD_REST = [1, 2, 6], [0, 3, 4, 5], 1, [0, 2, 3, 4]
WEIGHTS = {"osv5m": 2.5, "kitti": 2, "chicago": 0.4, "stanford": 0.5, "coco": 0.5, "town": 0.5}


class Answered(Cropper):
    """Crops whose targets are the two networks' answers."""

    def __init__(self, photos, start, trained):
        super().__init__(photos, trained.classes, WEIGHTS, Recipe().short_side)
        self.networks = [each.to(memory_format=torch.channels_last) for each in (start, trained)]

    @torch.no_grad()
    def batch(self, *given):
        pixels, _ = super().batch(*given)
        old, new = (self.ask(network, pixels) for network in self.networks)
        grouped = torch.cat([new[:, PLANTS].amax(1, True), new[:, REST]], 1)
        chances = (grouped.softmax(1) + old[:, [GREENERY, *OLD_REST]].softmax(1)) / 2
        targets = torch.empty_like(new)
        targets[:, REST] = chances[:, 1:]
        targets[:, PLANTS] = chances[:, :1] * new[:, PLANTS].softmax(1)
        return pixels, targets.numpy()

    def ask(self, network, pixels):
        with quick_convolutions(network, True), mixed_precision(torch.device("cpu"), on_cpu=True):
            return network(torch.from_numpy(pixels)).float().contiguous()


def quickened(trained, cropper):
    """The same network, with first layers that have learned to give what the old ones did."""
    network, weights = GreeneryNetwork(trained.classes, quick=True), trained.state_dict()
    network.load_state_dict({k: v for k, v in weights.items() if "stem" not in k}, strict=False)
    rng, first = np.random.default_rng(0), torch.nn.Sequential(network.stem, network.to_stride4)

    def loss():
        pixels = torch.from_numpy(cropper.batch(rng, 6, 192, 192)[0])
        return (network.at_stride4(pixels) - trained.at_stride4(pixels).detach()).square().mean()

    fit_random_batches("first layers", first, 0.015, [loss], 1200, epochs=3, method=Soap)
    return network


def distil(network, cropper, out, steps):
    recipe = Recipe(steps=steps, batch_size=12, learning_rate=4e-4, start="trained")
    return fit_and_write(network, cropper, recipe, CROP_SHAPES, Path(out))


def main(start, trained, labelled, out, steps=6600):
    start, trained = (load_segmenter(open_model(name)) for name in (start, trained))
    photos = load_photos(find_labelled(Path(labelled)), trained.classes, Recipe().short_side)
    network = quickened(trained, Cropper(photos, trained.classes, WEIGHTS, Recipe().short_side))
    distil(network, Answered(photos, start, trained), out, int(steps))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    main(*sys.argv[1:])
