"""The states that a point, a capture or an image can end in."""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    PENDING = "pending"
    SCORED = "scored"
    NO_IMAGERY = "no imagery"
    TOO_FAR = "too far"
    FILTERED = "filtered"
    BLANK = "blank"
    BLURRED = "blurred"
    DARK = "dark"
    DUPLICATE = "duplicate"
    UNREADABLE = "unreadable"
    NO_POSITION = "no position"
    OUTSIDE = "outside"
    FAILED = "failed"


class Rejection(NamedTuple):
    """Why something has no number."""

    state: State
    reason: str
