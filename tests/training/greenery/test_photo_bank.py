import pytest
import torch

from greenview.training.greenery.photos import Photo, PhotoBank


def photo(pixels: torch.Tensor, source: str = "a") -> Photo:
    return Photo(pixels.byte(), pixels[..., [0, 1, 2, 0, 1]].byte(), source)


@pytest.mark.parametrize("seed", range(5))
def test_a_crop_never_reads_from_a_neighbouring_photo(seed: int) -> None:
    torch.manual_seed(seed)
    sizes = torch.randint(2, 90, (6, 2)).tolist()
    photos = [photo(torch.full((*size, 3), 40 * n)) for n, size in enumerate(sizes)]
    colours, _, chosen = PhotoBank(photos, {}, 64).crops(32, 32, 96)
    assert torch.allclose(colours * 255, 40.0 * chosen.view(-1, 1, 1, 1))


def test_targets_move_with_their_pixels() -> None:
    torch.manual_seed(0)
    colours, targets, _ = PhotoBank([photo(torch.randint(256, (50, 70, 3)))], {}, 64).crops(
        8, 32, 32
    )
    assert torch.equal(colours, targets[:, :3])


def test_sources_are_drawn_by_weight_and_the_root_of_their_size() -> None:
    torch.manual_seed(0)
    photos = [photo(torch.zeros(4, 4, 3), source) for source in ["few"] + ["many"] * 9]
    _, _, chosen = PhotoBank(photos, {"few": 2}, 32).crops(5000, 1, 1)
    assert (chosen == 0).float().mean() == pytest.approx(2 / (2 + 3), abs=0.03)
