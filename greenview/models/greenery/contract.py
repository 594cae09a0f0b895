"""What every greenery runtime takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from greenview.imagery.pictures import Picture, ViewScheme
from greenview.states import Rejection, State

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


# The order of a network's output channels, and the value of each class in a mask file.
CLASS_CODES = {"other": 0, "greenery": 1, "sky": 3, "building": 4, "ground": 5}

# Part of the key of every stored result. Raise it with any change to decoding, view sampling or
# screening that changes a number or a verdict, so that older results are not reused.
METHOD_VERSION = 1


@dataclass(frozen=True, slots=True)
class ViewScore:
    """One scored view. Shares are percentages; a model without that class gives None."""

    heading_deg: float | None
    gvi: float
    gvi_cells: float
    sky: float | None
    building: float | None
    brightness: float
    sharpness: float
    flaw: State | None
    signature: bytes


class Scorer(Protocol):
    """A model loaded on one device. Several threads may call it at once."""

    runtime: str
    # The classes that it tells apart, with their codes in a mask.
    classes: Mapping[str, int]

    def score(
        self, pictures: Sequence[Picture], scheme: ViewScheme
    ) -> list[tuple[ViewScore, ...] | Rejection]:
        """Give each picture's views, in order, or why it has none."""

    def mask(self, picture: Picture) -> "NDArray[np.uint8]":
        """Give the class code of each pixel of the upright picture, a panorama's included.

        Raises UnreadableImageError where `score` would call the picture unreadable.
        """
