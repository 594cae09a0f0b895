"""Scoring with a Transformers segmentation model, through its own pre- and post-processing."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from greenview.errors import ModelError
from greenview.imagery.decoding import Pixels
from greenview.models.classes import MASK_CODES, Classes, channels_of
from greenview.models.folder import ModelFolder
from greenview.models.greenery.cpu import CpuRuntime
from greenview.models.greenery.shares import Logits
from greenview.models.hub.files import CONFIG_FILE, read_json, require_hub_extra

# The names that Cityscapes, Mapillary Vistas, ADE20K and COCO use.
_NAMES = {
    "greenery": ("greenery",),
    "tree": ("tree", "palm", "bush", "shrub", "hedge"),
    "grass": ("grass", "terrain"),
    "dormant": ("dormant",),
    "sky": ("sky", "clouds"),
    "building": ("building", "house", "skyscraper", "roof"),
    "ground": (
        *("ground", "road", "sidewalk", "pavement", "path", "earth", "dirt", "sand", "gravel"),
        *("field", "floor", "parking", "curb", "bike lane", "service lane", "pedestrian area"),
    ),
}
_CLASS_OF_NAME = {name: kind for kind, names in _NAMES.items() for name in names}
# Beside a label for grass these are what Cityscapes and ADE20K mean by them, and else any plant.
_BESIDE_GRASS = {
    **dict.fromkeys(("vegetation", "plant", "potted plant", "leaves", "branch"), "tree"),
    **dict.fromkeys(("flower", "moss"), "grass"),
}
_SHOWN_LABELS = 12


def open_hub_scorer(folder: ModelFolder, device: str) -> CpuRuntime:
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
    kinds = _classes_of([_name_of(str(label)) for label in labels.values()])
    matched = {int(i): (str(labels[i]), kind) for i, kind in zip(labels, kinds, strict=True)}
    if not channels_of("greenery", kinds) or len(matched) < 2:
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
    labels, kinds = zip(*match_labels(folder).values(), strict=True)
    return [labels[at].strip() for at in channels_of("greenery", kinds)]


def _classes_of(names: Sequence[str]) -> list[str]:
    has_grass = any(_CLASS_OF_NAME.get(name) == "grass" for name in names)
    plants = _BESIDE_GRASS if has_grass else dict.fromkeys(_BESIDE_GRASS, "greenery")
    kinds = [(_CLASS_OF_NAME | plants).get(name, "other") for name in names]
    # A label for any plant holds some of the trees and some of the grass.
    mixed = channels_of("greenery", kinds) if "greenery" in kinds else []
    return ["greenery" if at in mixed else kind for at, kind in enumerate(kinds)]


def _name_of(label: str) -> str:
    # ADE20K lists synonyms after the name, COCO appends "-merged", and Vistas prefixes "nature--".
    name = re.split(r"[,;]", label.casefold())[0].split("--")[-1].strip()
    name = re.sub(r"(-(other|merged|stuff))+$", "", name).replace("_", " ").replace("-", " ")
    return name if name in _CLASS_OF_NAME or name in _BESIDE_GRASS else name.removesuffix("s")
