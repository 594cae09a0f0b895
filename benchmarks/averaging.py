"""The last step of the shipped `default`: average it with the model that it started from.

    python -m benchmarks.averaging START TRAINED LABELLED OUT

On held-out photos the average finds plants better than the trained model, but is worse at telling
what is in leaf. So the head learns that again from LABELLED, the teacher's labels, while it is held
to the average's own answers on what is a plant.
"""

import copy
import logging
import sys
from pathlib import Path

import numpy as np
import torch

from greenview.models.folder import SEGMENTER, open_model
from greenview.models.greenery.networks import load_network
from greenview.training.export import round_weights, write_model
from greenview.training.greenery.crops import Cropper
from greenview.training.greenery.labelled import find_labelled
from greenview.training.greenery.photos import load_photos
from greenview.training.greenery.segmenter import first_network, segmentation_loss
from greenview.training.loop import fit_random_batches, mixed_precision
from greenview.training.recipe import Recipe

PLANTS, REST = [1, 2, 6], [0, 3, 4, 5]
WEIGHTS = {"osv5m": 2, "france_march": 2, "stirling": 1.5}


def main(start: str, trained: str, labelled: str, out: str) -> None:
    model, rng = open_model(trained), np.random.default_rng(0)
    classes, side = model.classes, model.short_side
    average = first_network(classes, open_model(start), Recipe()).eval().requires_grad_(False)
    theirs = load_network(model).state_dict()
    average.load_state_dict({k: (v + theirs[k]) / 2 for k, v in average.state_dict().items()})
    network = copy.deepcopy(average.to(memory_format=torch.channels_last))
    for name, part in network.named_children():
        if name.startswith(("stem", "to_")):
            round_weights(part)
        else:
            part.requires_grad_(True)
    photos = load_photos(find_labelled(Path(labelled)), classes, side)
    cropper = Cropper(photos, classes, WEIGHTS, side)

    def loss():
        pixels, labels = map(torch.from_numpy, cropper.batch(rng, 8, 256, 288))
        with mixed_precision(pixels.device, on_cpu=True):
            logits, held = network.eval()(pixels), average(pixels).float()
        kinds = labels[:, PLANTS] + 0.02 * held[:, PLANTS].softmax(1)
        chances = torch.cat([held[:, PLANTS].amax(1, True), held[:, REST]], 1).softmax(1)
        labels[:, REST] = chances[:, 1:]
        labels[:, PLANTS] = chances[:, :1] * kinds / kinds.sum(1, True)
        return segmentation_loss(logits, labels, classes)

    fit_random_batches("head", network, 1e-3, [loss], 1400)
    round_weights(network)
    fit_random_batches("rounded head", network, 1e-4, [loss], 80, epochs=1)
    calibration = [cropper.batch(rng, 4, side, side)[0] for _ in range(32)]
    write_model(network, calibration, Path(out), SEGMENTER, side, classes)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO)
    main(*sys.argv[1:])
