"""Everything in a preference model's folder but its network."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from greenview.errors import ModelError
from greenview.models.folder import DESIGN_FILE, ModelFolder
from greenview.models.preference.method import Method

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Scale:
    """The range of a set of ratings, and the lowest mean rating that counts as good."""

    low: float
    high: float
    good_from: float


@dataclass(frozen=True, slots=True)
class Head:
    """A linear map from a capture's description to its rating.

    A description is the network's mean output over the capture's views, then its measures. A
    measure that a capture lacks is NaN, and counts as the `centre` of the training data.
    Predictions crowd towards the mean, so the line between bad and good is the head's own `cut`.
    """

    centre: list[float]
    weights: list[float]
    intercept: float
    cut: float

    def rate(self, descriptions: Floats) -> Floats:
        offsets = np.nan_to_num(descriptions - np.array(self.centre))
        return np.asarray(offsets @ np.array(self.weights) + self.intercept)


@dataclass(frozen=True, slots=True)
class Design:
    """`helpers` holds the hash of each shipped model that gave the training its inputs."""

    method: Method
    scale: Scale
    head: Head
    helpers: dict[str, str]

    def write(self, folder: Path) -> None:
        (folder / DESIGN_FILE).write_bytes(json.dumps(asdict(self), allow_nan=False).encode())


def read_design(folder: ModelFolder) -> Design:
    file = folder.path / DESIGN_FILE
    try:
        stored = json.loads(file.read_bytes())
        method, scale = Method(**stored["method"]), Scale(**stored["scale"])
        return Design(method, scale, Head(**stored["head"]), stored["helpers"])
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{file} was not written by this release of greenview. Train the model again."
        ) from error
