import pytest
import torch

from greenview.training.greenery.augment import augment, paint_green, paste_neighbour, paste_sign
from tests.classes import FIVE


@pytest.fixture(params=range(3))
def batch(request: pytest.FixtureRequest) -> tuple[torch.Tensor, torch.Tensor]:
    """Each class has its own grey, so a pixel's colour says what its target must be."""
    torch.manual_seed(request.param)
    classes = torch.randint(5, (16, 1, 32, 64))
    return (0.2 + classes / 8).repeat(1, 3, 1, 1), (
        classes == torch.arange(5).view(5, 1, 1)
    ).float()


def test_colours_stay_in_range_and_targets_stay_probabilities(batch) -> None:
    colours, targets = augment(*batch, FIVE)
    assert 0 <= colours.min() <= colours.max() <= 1
    assert (targets.sum(1) == 1).all()


def test_paint_is_green_and_spares_plants_and_sky(batch) -> None:
    colours, targets = batch
    painted = paint_green(colours, targets, FIVE, 1)
    changed = (painted != colours).any(1)
    assert changed.any()
    assert (painted.argmax(1)[changed] == 1).all()
    assert not (changed & (targets[:, 1:3].sum(1) > 0)).any()


def test_pasted_pixels_bring_their_targets(batch) -> None:
    colours, targets = paste_neighbour(*batch, FIVE, 1)
    assert not torch.equal(colours, batch[0])
    assert torch.allclose(colours[:, 0], 0.2 + targets.argmax(1) / 8)


def test_a_sign_is_labelled_other(batch) -> None:
    colours, targets = paste_sign(*batch, FIVE, 1)
    changed = (colours != batch[0]).any(1)
    assert changed.any()
    assert (targets[:, 0][changed] == 1).all()
