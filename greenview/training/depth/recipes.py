"""The choices that decide a depth training."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Pix2PixRecipe:
    """The defaults are those of Takizawa and Kinugawa. Empty `towns` or `skies` means both.

    The learning rate holds for half of the epochs and then falls to zero.
    """

    towns: tuple[str, ...] = ()
    skies: tuple[str, ...] = ()
    epochs: int = 200
    batch_size: int = 50
    learning_rate: float = 2e-4
    l1_weight: float = 100.0
    rotations: int = 20
    side: int = 256
    width: int = 64
    seed: int = 0


@dataclass(frozen=True, slots=True)
class CompactRecipe:
    """`teacher` names a timm vision transformer, and `start` a compact model to go on from."""

    steps: int = 6_000
    batch_size: int = 32
    learning_rate: float = 2e-3
    adversarial_weight: float = 0.0
    teacher: str | None = None
    teacher_steps: int = 1_200
    start: str | None = None
    pretrained: bool = True
    whole_sets: bool = False
    validation_share: float = 0.1
    height: int = 256
    seed: int = 0
