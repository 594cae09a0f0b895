"""Scoring with a Transformers segmentation model, through its own pre- and post-processing."""

import numpy as np
import torch

from greenview.errors import UnavailableError
from greenview.imagery.decoding import Pixels
from greenview.models.folder import ModelFolder
from greenview.models.greenery.contract import CLASS_CODES, Scorer
from greenview.models.greenery.cpu import CpuRuntime
from greenview.models.greenery.gpu import find_device
from greenview.models.greenery.shares import Logits
from greenview.models.hub.files import match_labels
from greenview.models.hub.loading import load_pretrained


def open_hub_scorer(folder: ModelFolder, device: str) -> Scorer:
    """Load a model on `cpu` or a card. Pictures are decoded and screened on the CPU either way."""
    kinds = [kind for _, (_, kind) in sorted(match_labels(folder).items())]
    # A class that the model lacks is missing, not 0.
    classes = {name: code for name, code in CLASS_CODES.items() if name in kinds}
    belongs = np.array([[kind == name for kind in kinds] for name in classes], np.float32)
    chosen = find_device(device)
    model = load_pretrained(folder, chosen)

    def classify(pixels: Pixels) -> Logits:
        try:
            (labels,) = model.processor.post_process_semantic_segmentation(
                model.run(pixels), target_sizes=[pixels.shape[:2]]
            )
        except torch.OutOfMemoryError:
            raise UnavailableError(f"{chosen} has too little memory for {folder.name}.") from None
        logits: Logits = belongs.take(labels.cpu().numpy(), axis=1)
        return logits

    return CpuRuntime(folder, f"transformers-{chosen.type}", classify, classes)
