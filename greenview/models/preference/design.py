"""The ways to predict preference, and everything in a model's folder but its network."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError, ModelError
from greenview.models.folder import DESIGN_FILE, ModelFolder

Family = Literal["features", "resnet", "ugscnn"]

PAPER_METHODS = ("resnet", "resnet+depth", "ugscnn", "ugscnn+depth")
METHODS = ("features", "features+gvi", "features+depth", "features+gvi+depth", *PAPER_METHODS)
PAPER_MESH_LEVEL = 7

_BACKBONES = {"features": "vit_small_patch14_dinov2.lvd142m", "resnet": "resnet50.tv_in1k"}
_SIDES = {"features": 224, "resnet": 256}
# Without the last two of its twelve blocks, the default backbone is quicker and rates as well.
_BLOCKS = {_BACKBONES["features"]: 10}

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Method:
    """A network and what it is shown.

    `backbone` is timm's name, empty for UGSCNN, and `side` is the input's height in pixels. Frozen
    features take GVI and depth as measures beside them; the paper's networks take a depth channel.
    Of a transformer, only the first `blocks` are run, or all if that is None.
    """

    family: Family
    gvi: bool
    depth: bool
    backbone: str
    side: int
    mesh_level: int | None
    blocks: int | None = None

    @property
    def name(self) -> str:
        return self.family + "+gvi" * self.gvi + "+depth" * self.depth

    @property
    def frozen(self) -> bool:
        return self.family == "features"

    @property
    def size(self) -> tuple[int, int]:
        """The input's width and height."""
        return self.side * (2 if self.family == "ugscnn" else 1), self.side


def choose_method(
    name: str,
    backbone: str | None = None,
    side: int | None = None,
    mesh_level: int | None = None,
) -> Method:
    """Give the method of this name. Of the other arguments, it takes those that apply to it."""
    if name not in METHODS:
        raise InputError(f'There is no method "{name}". Give one of {", ".join(METHODS)}.')
    family, *extras = name.split("+")
    inputs = "gvi" in extras, "depth" in extras
    if family == "ugscnn":
        level = mesh_level or PAPER_MESH_LEVEL
        # About a pixel for each vertex, as in the paper's 512×256 for level 7.
        return Method("ugscnn", *inputs, "", 2 << level, level)
    chosen = (backbone or _BACKBONES[family]).removeprefix("timm/")
    side = side or _SIDES[family]
    return Method(cast(Family, family), *inputs, chosen, side, None, _BLOCKS.get(chosen))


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
    """`helpers` holds the hash of each model that gave the training its inputs."""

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
