from pathlib import Path

import pytest
import torch

from greenview.errors import InputError
from greenview.training.greenery.labelled import find_labelled
from greenview.training.greenery.photos import Photo, load_photos
from greenview.training.greenery.segmenter import Teacher, relabel, train_teacher
from greenview.training.recipe import Recipe
from tests.classes import FIVE


class AlwaysSky(torch.nn.Module):
    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        count, height, width, _ = pixels.shape
        return (
            torch.tensor([0, 0, 50.0, 0, 0]).view(5, 1, 1).repeat(count, 1, height // 4, width // 4)
        )


def test_trusted_labels_are_blended_and_the_rest_replaced() -> None:
    def photo(source: str, greenery: int) -> Photo:
        targets = torch.tensor([0, greenery, 0, 0, 0]).byte().repeat(20, 30, 1)
        return Photo(torch.zeros(20, 30, 3).byte(), targets, source)

    photos = [photo("trusted", 255), photo("rough", 255), photo("unlabelled", 0)]
    relabel(AlwaysSky(), photos, Recipe(noisy=("rough",), short_side=32))
    assert [p.targets[5, 5, 1:3].tolist() for p in photos] == [[128, 128], [0, 255], [0, 255]]


def test_noisy_sources_do_not_train_the_classifier_that_labels(stripes: Path) -> None:
    name = "vit_tiny_patch16_224"
    photos = load_photos(find_labelled(stripes)[:2], FIVE, 32, torch.device("cpu"))
    recipe = Recipe(
        teacher_steps=2, teacher_batch_size=2, noisy=("east",), pretrained=False, short_side=32
    )
    torch.manual_seed(0)
    before = Teacher(name, FIVE, pretrained=False)
    torch.manual_seed(0)
    after = train_teacher(name, photos, FIVE, recipe)
    assert torch.equal(before.classify.bias, after.classify.bias)
    assert not torch.equal(before.classify_noisy.bias, after.classify_noisy.bias)


def test_an_unknown_teacher_is_refused() -> None:
    with pytest.raises(InputError, match="resnet18"):
        Teacher("resnet18", FIVE, pretrained=False)
