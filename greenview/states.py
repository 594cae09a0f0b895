"""The stages of the pipeline, and the states that a point, capture or image can end in.

The results show a state in the column `status`. A scored capture that aggregation sets aside gets a
second state, stored as `verdict`, which a later aggregation may lift.
"""

from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    PENDING = "pending"
    SCORED = "scored"
    NO_IMAGERY = "no imagery"
    TOO_FAR = "too far"
    FILTERED = "filtered"
    OUT_OF_SEASON = "out of season"
    OTHER_CAMERA = "other camera"
    EXCLUDED = "excluded"
    BLANK = "blank"
    BLURRED = "blurred"
    DARK = "dark"
    NO_COLOUR = "no colour"
    NOT_UPRIGHT = "not upright"
    NO_STREET = "no street"
    DUPLICATE = "duplicate"
    UNREADABLE = "unreadable"
    NO_POSITION = "no position"
    OUTSIDE = "outside"
    FAILED = "failed"


class Rejection(NamedTuple):
    """Why something has no number."""

    state: State
    reason: str


class Stage(StrEnum):
    """The steps of the pipeline, in order. `locate` is the part of fetching that is per point."""

    LOCATE = "locate"
    FETCH = "fetch"
    DEDUPE = "dedupe"
    INFER = "infer"
    DEPTH = "depth"
    PREFERENCE = "preference"
    AGGREGATE = "aggregate"


# These follow scoring, in the jobs that ask for them.
OPTIONAL_STAGES = (Stage.DEPTH, Stage.PREFERENCE)

QUEUES = ("fetch", "cpu", "infer")
QUEUE_OF = {
    Stage.LOCATE: "fetch",
    Stage.FETCH: "fetch",
    Stage.DEDUPE: "cpu",
    Stage.INFER: "infer",
    Stage.DEPTH: "infer",
    Stage.PREFERENCE: "infer",
    Stage.AGGREGATE: "cpu",
}
