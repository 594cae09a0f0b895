"""The choices that decide each training. The defaults suit a CPU."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from greenview.errors import InputError
from greenview.models.folder import INPUT_MULTIPLE

_LIMITS = {
    **dict.fromkeys(("epochs", "steps", "teacher_steps", "views", "batch_size"), (1, math.inf)),
    "learning_rate": (1e-8, 1),
    "l1_weight": (0, 1e6),
    "rotations": (1, 360),
    # The discriminator's layers leave nothing of a smaller picture.
    "side": (32, 1024),
    "width": (1, 256),
    "validation_share": (0, 0.9),
    "seed": (0, 2**32 - 1),
}

# A test part, a validation part and something left to train on.
MIN_FOLDS = 3
PAPER_FOLDS = 10


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to train. `teacher` names a timm vision transformer, or is None to learn from labels.

    A source is drawn in proportion to the square root of its size times its entry in `weights`.
    The labels of `noisy` sources teach the teacher, which then replaces them. `start` is a model
    to go on from.
    """

    steps: int = 3_000
    batch_size: int = 16
    learning_rate: float = 1e-3
    teacher: str | None = None
    teacher_steps: int = 1_500
    start: str | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    noisy: tuple[str, ...] = ()
    validation_share: float = 0.1
    pretrained: bool = True
    short_side: int = 320
    seed: int = 0
    device: str = "cpu"

    def crop_side(self, share: float) -> int:
        """The input size nearest to a share of the short side."""
        return max(1, round(share * self.short_side / INPUT_MULTIPLE)) * INPUT_MULTIPLE


FINE_TUNING = Recipe(steps=400, batch_size=8, learning_rate=4e-4, validation_share=0.2)


@dataclass(frozen=True, slots=True)
class PatchRecipe:
    """How to train a patch model. The defaults are the paper's, which does not `augment`."""

    epochs: int = 30
    batch_size: int = 32
    learning_rate: float = 1e-3
    validation_share: float = 0.2
    augment: bool = True
    seed: int = 0
    device: str = "cpu"


@dataclass(frozen=True, slots=True)
class Pix2PixRecipe:
    """The defaults are those of Takizawa and Kinugawa, whose nine sets are each `town` and `sky`.

    The learning rate holds for half of the epochs and then falls to zero.
    """

    town: str = "both"
    sky: str = "both"
    epochs: int = 200
    batch_size: int = 50
    learning_rate: float = 2e-4
    l1_weight: float = 100.0
    rotations: int = 20
    side: int = 256
    width: int = 64
    seed: int = 0

    def __post_init__(self) -> None:
        _check_limits(self)
        if self.side.bit_count() != 1:
            raise InputError(f"--side must be a power of two, not {self.side}.")


@dataclass(frozen=True, slots=True)
class CompactRecipe:
    """`views` is how many random views are kept in memory, and `start` a model to go on from.

    `teacher` names a timm vision transformer, whose features label the photos that have no depth.
    `side` is the height of the canvas. None keeps that of the `start`.
    """

    side: int | None = None
    views: int = 2_000
    steps: int = 5_000
    batch_size: int = 12
    learning_rate: float = 4e-3
    teacher: str | None = None
    teacher_steps: int = 1_400
    start: str | None = None
    validation_share: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        _check_limits(self)
        if self.side and self.side % INPUT_MULTIPLE:
            raise InputError(f"--side must be a multiple of {INPUT_MULTIPLE}, not {self.side}.")


def _check_limits(recipe: Pix2PixRecipe | CompactRecipe) -> None:
    for name, value in asdict(recipe).items():
        if name not in _LIMITS or value is None:
            continue
        low, high = _LIMITS[name]
        if not low <= value <= high:
            wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
            raise InputError(f"--{name.replace('_', '-')} must be {wanted}, not {value}.")


@dataclass(frozen=True, slots=True)
class PreferenceRecipe:
    """`epochs` to `learning_rate` are for the paper's networks; None is the paper's setting."""

    folds: int | None = None
    epochs: int = 30
    patience: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    pretrained: bool = True
    seed: int = 0
    device: str = "cpu"
