import pytest
import torch
from torch.nn import functional

from greenview.models.preference.design import choose_method
from greenview.models.preference.networks import Classifier
from greenview.training.preference import learners
from greenview.training.preference.learners import RatedViews
from greenview.training.recipe import PreferenceRecipe


def test_a_panorama_has_40_distinct_copies_and_a_flat_photo_two():
    copies = learners.list_copies(torch.tensor([True, False]))
    assert copies[:, 0].tolist() == [0] * 40 + [1] * 2
    columns = torch.arange(40).expand(2, 1, 40)[..., None]
    drawn = learners.draw_copies(columns, copies)[:, 0, :, 0]
    assert len(drawn[:40].unique(dim=0)) == 40
    assert drawn[:40:2].argmin(1).tolist() == list(range(0, 40, 2))
    assert drawn[40:].tolist() == [list(range(40)), list(range(39, -1, -1))]


def test_the_papers_class_weights_and_schedule():
    weights = learners.class_weights(torch.tensor([0] * 54 + [1] * 46))
    assert weights.tolist() == pytest.approx([46 / 54, 1])
    rates = [learners.learning_rate(0.05, epoch, 30) for epoch in range(30)]
    assert rates == [0.05] * 10 + [0.025] * 10 + [0.0125] * 10


@pytest.mark.parametrize("patience", [None, 2])
def test_the_network_is_left_at_its_lowest_validation_loss(patience):
    torch.manual_seed(0)
    method, classes = choose_method("ugscnn", mesh_level=2), torch.arange(16) % 2
    pixels = (200 * classes).byte().view(-1, 1, 1, 1).expand(-1, 8, 16, 4)
    flat = torch.zeros(16, dtype=torch.bool)
    network = Classifier(method, pretrained=False)
    # Validation says the opposite of training, so learning only makes it worse.
    views = RatedViews(pixels, classes, flat), RatedViews(pixels, 1 - classes, flat)
    recipe = PreferenceRecipe(epochs=6, patience=patience, batch_size=8)
    losses = learners.fine_tune(network, method, *views, recipe)
    assert len(losses) == (3 if patience else 6)
    assert losses[-1] > 1.2 * min(losses)
    kept = functional.cross_entropy(network.logits(pixels), 1 - classes)
    # Training computes in bfloat16 where the CPU can.
    assert kept.item() == pytest.approx(min(losses), rel=1e-2)
