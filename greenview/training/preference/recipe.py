"""The settings of a preference training or cross-validation."""

from dataclasses import dataclass

# A test part, a validation part and something left to train on.
MIN_FOLDS = 3
PAPER_FOLDS = 10


@dataclass(frozen=True, slots=True)
class Recipe:
    """Epochs, batch size and learning rate are for the paper's networks; None is the paper's."""

    folds: int | None = None
    epochs: int = 30
    batch_size: int | None = None
    learning_rate: float | None = None
    pretrained: bool = True
    seed: int = 0
    device: str = "cpu"
