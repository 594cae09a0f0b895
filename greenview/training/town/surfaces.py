"""What things are made of, and the class that each material has in a mask."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import NamedTuple, TypeVar

import numpy as np

from greenview.models.contract import CLASS_CODES

Colour = tuple[int, int, int]
T = TypeVar("T")


class Surface(IntEnum):
    """A material. It settles the texture, the gloss and the class, but not the colour."""

    SKY = 0
    ASPHALT = auto()
    MARKING = auto()
    PAVING = auto()
    GRAVEL = auto()
    GRASS = auto()
    LEAF = auto()
    THICKET = auto()
    BARK = auto()
    PLASTER = auto()
    BRICK = auto()
    STONE = auto()
    ROOF = auto()
    TRIM = auto()
    WINDOW = auto()
    SHOPFRONT = auto()
    GARDEN_WALL = auto()
    FURNITURE = auto()
    CAR_PAINT = auto()
    CAR_GLASS = auto()
    CAR_TRIM = auto()
    PERSON = auto()


class Paint(NamedTuple):
    """An sRGB colour on a material."""

    colour: Colour
    surface: Surface


_CLASS_MEMBERS = {
    "sky": [Surface.SKY],
    "ground": [Surface.ASPHALT, Surface.MARKING, Surface.PAVING, Surface.GRAVEL],
    "greenery": [Surface.GRASS, Surface.LEAF, Surface.THICKET, Surface.BARK],
    "building": [
        Surface.PLASTER,
        Surface.BRICK,
        Surface.STONE,
        Surface.ROOF,
        Surface.TRIM,
        Surface.WINDOW,
        Surface.SHOPFRONT,
    ],
}
_CLASS_NAMES = {surface: name for name, members in _CLASS_MEMBERS.items() for surface in members}

# Both are indexed by surface.
CLASS_OF = np.array([CLASS_CODES[_CLASS_NAMES.get(s, "other")] for s in Surface], np.uint8)
IS_TRAFFIC = np.isin(
    list(Surface), [Surface.CAR_PAINT, Surface.CAR_GLASS, Surface.CAR_TRIM, Surface.PERSON]
)


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    """Choose one option and keep its type, which `rng.choice` would turn into an array's."""
    return options[int(rng.integers(len(options)))]


def pick_paint(rng: np.random.Generator, palette: Sequence[Colour], surface: Surface) -> Paint:
    """Choose a colour and vary it a little, so that no two neighbours quite match."""
    varied = np.array(pick(rng, palette)) * rng.uniform(0.88, 1.08) + rng.uniform(-1.5, 1.5, 3)
    red, green, blue = (min(max(int(value), 0), 255) for value in varied)
    return Paint((red, green, blue), surface)
