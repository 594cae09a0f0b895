"""Scoring with a Transformers segmentation model, through its own pre- and post-processing."""

import re
from dataclasses import replace

import numpy as np

from greenview.errors import ModelError
from greenview.imagery.decoding import Pixels
from greenview.models.classes import MASK_CODES, Classes
from greenview.models.folder import ModelFolder
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.cpu import CpuRuntime
from greenview.models.greenery.shares import Logits
from greenview.models.hub.files import CONFIG_FILE, read_json, require_hub_extra

# The names that Cityscapes, Mapillary Vistas, ADE20K and COCO use.
_NAMES = {
    "greenery": (
        *("greenery", "vegetation", "terrain", "tree", "palm", "grass", "plant", "flower"),
        *("bush", "shrub", "hedge", "leaves", "branch", "moss", "potted plant"),
    ),
    "sky": ("sky", "clouds"),
    "building": ("building", "house", "skyscraper", "roof"),
    "ground": (
        *("ground", "road", "sidewalk", "pavement", "path", "earth", "dirt", "sand", "gravel"),
        *("field", "floor", "parking", "curb", "bike lane", "service lane", "pedestrian area"),
    ),
}
_CLASS_OF_NAME = {name: kind for kind, names in _NAMES.items() for name in names}
_SHOWN_LABELS = 12


def open_hub_scorer(folder: ModelFolder, device: str) -> Scorer:
    """Load a model on `cpu` or a card. Pictures are decoded and screened on the CPU either way."""
    # A report names a model's labels on a host that may lack Transformers.
    require_hub_extra()
    from greenview.models.hub.loading import load_pretrained
    from greenview.models.torch_runtime import needing_memory

    kinds = [kind for _, (_, kind) in sorted(match_labels(folder).items())]
    classes = hub_classes(folder)
    belongs = np.array([[kind == name for kind in kinds] for name in classes], np.float32)
    model = load_pretrained(folder, device)
    chosen = model.network.device

    def classify(pixels: Pixels) -> Logits:
        with needing_memory(chosen):
            (labels,) = model.processor.post_process_semantic_segmentation(
                model.run(pixels), target_sizes=[pixels.shape[:2]]
            )
        logits: Logits = belongs.take(labels.cpu().numpy(), axis=1)
        return logits

    return CpuRuntime(replace(folder, classes=classes), f"transformers-{chosen.type}", classify)


def match_labels(folder: ModelFolder) -> dict[int, tuple[str, str]]:
    """Give each output's label and class, by its index."""
    labels = read_json(folder.path / CONFIG_FILE).get("id2label")
    if not isinstance(labels, dict) or set(labels) != set(map(str, range(len(labels)))):
        labels = {}
    matched = {int(i): (str(label), _class_of(str(label))) for i, label in labels.items()}
    if "greenery" not in {kind for _, kind in matched.values()} or len(matched) < 2:
        shown = ", ".join(label for label, _ in list(matched.values())[:_SHOWN_LABELS]) or "none"
        raise ModelError(
            f"{folder.name} needs a label for greenery, such as vegetation, tree or grass, and "
            f"another for the rest; its labels begin: {shown}. Copy the model to a folder, and "
            f"name its classes under id2label in {CONFIG_FILE}."
        )
    return matched


def hub_classes(folder: ModelFolder) -> Classes:
    """Give only the classes that the model has, since one that it lacks is missing and not 0."""
    kinds = {kind for _, kind in match_labels(folder).values()}
    return tuple(name for name in MASK_CODES if name in kinds)


def greenery_labels(folder: ModelFolder) -> list[str]:
    return [label.strip() for label, kind in match_labels(folder).values() if kind == "greenery"]


def _class_of(label: str) -> str:
    # ADE20K lists synonyms after the name, COCO appends "-merged", and Vistas prefixes "nature--".
    name = re.split(r"[,;]", label.casefold())[0].split("--")[-1].strip()
    name = re.sub(r"(-(other|merged|stuff))+$", "", name).replace("_", " ").replace("-", " ")
    return _CLASS_OF_NAME.get(name) or _CLASS_OF_NAME.get(name.removesuffix("s"), "other")
