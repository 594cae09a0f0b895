"""The choices that decide a depth training."""

import math
from dataclasses import asdict, dataclass

from greenview.errors import InputError

_LIMITS = {
    **dict.fromkeys(("epochs", "steps", "views", "batch_size"), (1, math.inf)),
    "learning_rate": (1e-8, 1),
    "l1_weight": (0, 1e6),
    "rotations": (1, 360),
    # The discriminator's layers leave nothing of a smaller picture.
    "side": (32, 1024),
    "width": (1, 256),
    "validation_share": (0, 0.9),
    "seed": (0, 2**32 - 1),
}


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
    """`views` is how many random views are drawn, and `start` a compact model to go on from."""

    views: int = 4_000
    steps: int = 3_000
    batch_size: int = 16
    learning_rate: float = 4e-3
    start: str | None = None
    validation_share: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        _check_limits(self)


def _check_limits(recipe: Pix2PixRecipe | CompactRecipe) -> None:
    for name, value in asdict(recipe).items():
        if name in _LIMITS and not _LIMITS[name][0] <= value <= _LIMITS[name][1]:
            low, high = _LIMITS[name]
            wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
            raise InputError(f"--{name.replace('_', '-')} must be {wanted}, not {value}.")
