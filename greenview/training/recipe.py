"""The choices that decide a greenery training. The defaults suit a CPU."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from greenview.models.folder import INPUT_MULTIPLE


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to train. `teacher` names a timm vision transformer, or is None to learn from labels.

    A source is drawn in proportion to the square root of its size times its entry in `weights`.
    The labels of `noisy` sources teach the teacher, which then replaces them.
    """

    steps: int = 3_000
    batch_size: int = 16
    learning_rate: float = 1e-3
    teacher: str | None = None
    teacher_steps: int = 1_500
    teacher_batch_size: int = 24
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
