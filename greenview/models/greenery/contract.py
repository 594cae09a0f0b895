"""What every greenery runtime takes and gives."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from greenview.imagery.pictures import Picture, ViewScheme
from greenview.models.classes import Classes
from greenview.states import Rejection, State

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from greenview.imagery.framing import Frame
    from greenview.imagery.views import View


# Part of the key of every stored result. Raise it with any change to decoding, view sampling or
# screening that changes a number or a verdict, so that older results are not reused.
METHOD_VERSION = 2


class ViewScore(NamedTuple):
    """One scored view, with the columns of its row in the table `views`.

    Shares are percentages of what the camera saw, which is the part `seen` of the view, from 0
    to 1. A model without a class gives None for its share.
    `panorama` says whether the view's picture is one, which its pixels may have had to decide,
    and `partial` whether that lacks much of the view all round or, if flat, is a fisheye's circle.
    `aspect` is a flat picture's width over its height. `ahead` is the view's part of the `window`.
    """

    heading_deg: float | None
    gvi: float
    gvi_cells: float
    tree: float | None
    grass: float | None
    dormant: float | None
    vegetation: float | None
    sky: float | None
    building: float | None
    brightness: float
    sharpness: float
    flaw: State | None
    signature: bytes
    seen: float = 1.0
    panorama: bool = False
    partial: bool = False
    aspect: float | None = None
    ahead: bytes | None = None


class Scorer(Protocol):
    """A model loaded on one device. Several threads may call it at once."""

    runtime: str
    classes: Classes
    # Whether its logits say how likely each pixel's classes are, and not only which it chose.
    gives_chances: bool

    def score(
        self, pictures: Sequence[Picture], scheme: ViewScheme
    ) -> list[tuple[ViewScore, ...] | Rejection]:
        """Give each picture's views, in order, or why it has none."""

    def mask(self, picture: Picture) -> "NDArray[np.uint8]":
        """Give the class code of each pixel of the upright picture, a panorama's included.

        What the camera did not see is `NOT_SEEN`. Raises UnreadableImageError where `score`
        would call the picture unreadable.
        """

    def classify(
        self, picture: Picture, scheme: ViewScheme
    ) -> "tuple[Frame, list[tuple[View, NDArray[np.float32]]]]":
        """Give the very views that `score` counts, each with its [C, h, w] logits.

        Raises UnreadableImageError as `mask` does.
        """
