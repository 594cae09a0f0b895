"""Which of greenview's classes each label of a segmentation model belongs to."""

import re

from greenview.errors import ModelError
from greenview.models.folder import ModelFolder
from greenview.models.hub.files import CONFIG_FILE, read_json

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


def greenery_labels(folder: ModelFolder) -> list[str]:
    return [label.strip() for label, kind in match_labels(folder).values() if kind == "greenery"]


def _class_of(label: str) -> str:
    # ADE20K lists synonyms after the name, COCO appends "-merged", and Vistas prefixes "nature--".
    name = re.split(r"[,;]", label.casefold())[0].split("--")[-1].strip()
    name = re.sub(r"(-(other|merged|stuff))+$", "", name).replace("_", " ").replace("-", " ")
    return _CLASS_OF_NAME.get(name) or _CLASS_OF_NAME.get(name.removesuffix("s"), "other")
