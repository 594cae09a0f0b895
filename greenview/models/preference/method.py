"""The ways to predict preference, and their names."""

from dataclasses import dataclass
from typing import Literal, cast

from greenview.errors import InputError

Family = Literal["features", "resnet", "ugscnn"]

PAPER_METHODS = ("resnet", "resnet+depth", "ugscnn", "ugscnn+depth")
METHODS = ("features", "features+gvi", "features+depth", "features+gvi+depth", *PAPER_METHODS)
PAPER_MESH_LEVEL = 7

_BACKBONES = {"features": "vit_small_patch14_dinov2.lvd142m", "resnet": "resnet50.a1_in1k"}
_SIDES = {"features": 224, "resnet": 256}


@dataclass(frozen=True, slots=True)
class Method:
    """A network and what it is shown.

    `backbone` is timm's name, empty for UGSCNN, and `side` is the input's height in pixels. Frozen
    features take GVI and depth as measures beside them; the paper's networks take a depth channel.
    """

    family: Family
    gvi: bool
    depth: bool
    backbone: str
    side: int
    mesh_level: int | None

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
    return Method(cast(Family, family), *inputs, chosen, side or _SIDES[family], None)
