"""What a report says of the model that scored a job."""

from pathlib import PureWindowsPath
from typing import NamedTuple

from greenview.errors import ModelError
from greenview.models.folder import (
    COLOUR,
    HUB,
    HUB_PREFIX,
    PATCH,
    SHIPPED_NAMES,
    ModelFolder,
    open_model,
    read_terms,
)
from greenview.models.hub.labels import greenery_labels

_VEGETATION = "vegetation: trees, shrubs, hedges and grass."
_OWN_DEFINITION = (
    "greenery, as marked in the examples that this survey\u2019s own model learned from."
)
_BY_PIXEL = "A model labels the pixels of each view."
_BY_CELL = (
    "Each view is scaled to 640 pixels wide, and a model calls each 32-pixel cell greenery or not: "
    "the chopped picture method of Kameoka et al. (2022)."
)
_BY_COLOUR = (
    "green, by the colour rule of Li et al. (2015). The rule also counts green paint and "
    "some shadows, and misses leaves that are not green."
)


class ModelText(NamedTuple):
    """`method` ends the sentence "The index is the percentage of a view that is"."""

    name: str
    method: str
    terms: str | None


def describe_model(model: str, its_hash: str) -> ModelText:
    """Describe a job's model as far as it is still at hand."""
    name = model_name(model)
    try:
        folder = open_model(model)
    except ModelError:
        folder = None
    if folder is None or folder.hash != its_hash:
        return ModelText(name, "greenery, as the model named below defines it.", None)
    terms = "Under its publisher\u2019s terms." if folder.kind == HUB else read_terms(folder)
    return ModelText(name, _method(folder), terms)


def model_name(model: str) -> str:
    """A model's name without the path to it. A hub model keeps its owner and revision."""
    # This class splits at either slash, and the job may have come from another system.
    path = PureWindowsPath(model.removeprefix(HUB_PREFIX))
    if model.startswith(HUB_PREFIX):
        return f"{HUB_PREFIX}{path.name}" if path.root else model
    # A folder of the user's must not pass for the shipped model of the same name.
    return f"./{path.name}" if path.root and path.name in SHIPPED_NAMES else path.name


def _method(folder: ModelFolder) -> str:
    if folder.kind == COLOUR:
        return _BY_COLOUR
    if folder.kind == HUB:
        labels = "; ".join(greenery_labels(folder))
        return f"greenery. {_BY_PIXEL} These of its labels count: {labels}."
    definition = _VEGETATION if folder.is_shipped else _OWN_DEFINITION
    return f"{definition} {_BY_CELL if folder.kind == PATCH else _BY_PIXEL}"
