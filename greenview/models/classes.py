"""What the names of classes mean. Which of them a model has, and in what order, is its own."""

from collections.abc import Sequence

from greenview.measures import Definition

Classes = tuple[str, ...]
"""The names of a network's channels, in order."""

# The value of each class in a mask or a label file. A model has either greenery or its parts.
MASK_CODES = {
    "other": 0,
    "tree": 1,
    "greenery": 1,
    "grass": 2,
    "sky": 3,
    "building": 4,
    "ground": 5,
    "dormant": 6,
}
GREENERY_OR_NOT: Classes = ("other", "greenery")

_PARTS = {"greenery": ("tree", "grass")}
_PLANTS = ("greenery", "dormant")


def channels_of(name: str, classes: Sequence[str]) -> list[int]:
    """Give the channels that add up to a class. There are none if the model lacks it."""
    return [at for at, each in enumerate(classes) if each in (name, *_PARTS.get(name, ()))]


def definition_of_classes(classes: Sequence[str]) -> Definition:
    """Say what a network with these classes counts as greenery."""
    if "dormant" in classes:
        return Definition.GREEN_PLANTS
    # The data sets of street scenes class a tree as vegetation in any season. A model that only
    # says yes or no, or that knows only one kind of plant, has learnt what its maker chose.
    whole = "greenery" in classes or {"tree", "grass"} <= {*classes}
    scenes = whole and {*classes} != {*GREENERY_OR_NOT}
    return Definition.ALL_VEGETATION if scenes else Definition.AS_TRAINED


def vegetation_channels(classes: Sequence[str]) -> list[int]:
    """Give the channels of plants in leaf or not. There are none if the model cannot say."""
    if definition_of_classes(classes) is Definition.AS_TRAINED:
        return []
    return [channel for name in _PLANTS for channel in channels_of(name, classes)]


def codes_of(name: str) -> list[int]:
    """Give the values that count as a class in any model's mask."""
    return sorted({MASK_CODES[each] for each in (name, *_PARTS.get(name, ()))})


def channel_for(name: str, classes: Sequence[str]) -> int:
    """Give the channel under which a model files a class that it may not tell apart."""
    wholes = [whole for whole, parts in _PARTS.items() if name in parts]
    siblings = [part for whole in wholes for part in _PARTS[whole]]
    choices = (name, *wholes, *_PARTS.get(name, ()), *siblings, "other")
    return next(classes.index(choice) for choice in choices if choice in classes)


def classes_fault(classes: object) -> str | None:
    """Say why a model cannot have these classes, or give None if it can."""
    if not isinstance(classes, list | tuple) or any(c not in list(MASK_CODES) for c in classes):
        return f"its classes must be a list of names from {', '.join(MASK_CODES)}"
    if len({MASK_CODES[name] for name in classes}) < len(classes):
        return "its classes must differ, and cannot hold both greenery and tree"
    if "other" not in classes or not channels_of("greenery", classes):
        return "its classes must hold other, and greenery, tree or grass"
    return None
