"""A large network that learns from the labels, then labels every photo for the small one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.models.greenery.contract import CLASS_CODES
from greenview.models.greenery.networks import conv_norm, create_encoder
from greenview.training.greenery.augment import augment
from greenview.training.greenery.photos import Photo, PhotoBank, as_rgbx, network_input
from greenview.training.loop import fit, mixed_precision, segmentation_loss
from greenview.training.recipe import Recipe

_PIXELS_PER_TOKEN = 8
_LAYERS_READ = 4
_WIDTH = 192
_HEAD_RATE, _TOP_BLOCK_RATE, _RATE_DECAY_PER_BLOCK = 1e-3, 6e-5, 0.85
# Zoom and mirroring of the passes whose mean is a photo's label.
_PASSES = ((1.0, False), (1.4, True))
_LABELLING_BATCH = 16


class Teacher(nn.Module):
    """A vision transformer with the small network's input and output, and two classifiers.

    Noisy sources train a classifier of their own, so they shape the features while their faults
    stay out of the classifier that labels.
    """

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        if not (timm.is_model(name) and name.startswith("vit_")):
            raise InputError(f'The teacher "{name}" is not one of timm\'s vit_* models.')
        encoder = create_encoder(name, pretrained, dynamic_img_size=True, num_classes=0)
        self.encoder = encoder
        settings = encoder.pretrained_cfg
        self.mean = nn.Buffer(255 * torch.tensor(settings["mean"]).view(1, 3, 1, 1))
        self.deviation = nn.Buffer(255 * torch.tensor(settings["std"]).view(1, 3, 1, 1))
        self.from_tokens = nn.Sequential(
            conv_norm(_LAYERS_READ * encoder.embed_dim, 4 * _WIDTH), nn.PixelShuffle(2)
        )
        self.from_pixels = nn.Sequential(
            conv_norm(3, 32, 3, 2), nn.ReLU(), conv_norm(32, _WIDTH, 3, 2)
        )
        self.mix = nn.Sequential(nn.ReLU(), conv_norm(_WIDTH, _WIDTH, 3), nn.ReLU())
        self.classify = nn.Conv2d(_WIDTH, len(CLASS_CODES), 3, padding=1)
        self.classify_noisy = nn.Conv2d(_WIDTH, len(CLASS_CODES), 3, padding=1)

    def forward(self, pixels: Tensor, noisy: Tensor | None = None) -> Tensor:
        planes = (pixels[..., :3].permute(0, 3, 1, 2) - self.mean) / self.deviation
        patch = self.encoder.patch_embed.patch_size[0]
        size = [side // _PIXELS_PER_TOKEN * patch for side in planes.shape[2:]]
        depth = len(self.encoder.blocks)
        layers = self.encoder.forward_intermediates(
            functional.interpolate(planes, size, mode="bilinear"),
            indices=[depth * (part + 1) // _LAYERS_READ - 1 for part in range(_LAYERS_READ)],
            norm=True,
            intermediates_only=True,
        )
        features = self.mix(self.from_tokens(torch.cat(layers, 1)) + self.from_pixels(planes))
        logits: Tensor = self.classify(features)
        if noisy is None:
            return logits
        return torch.where(noisy.view(-1, 1, 1, 1), self.classify_noisy(features), logits)

    def rates(self) -> Iterator[tuple[nn.Parameter, float]]:
        """Early blocks learn slowest, to keep what pretraining taught about unseen places."""
        for height, block in enumerate(reversed(self.encoder.blocks)):
            rate = _TOP_BLOCK_RATE * _RATE_DECAY_PER_BLOCK**height
            yield from ((parameter, rate) for parameter in block.parameters())
        for part in self.children():
            if part is not self.encoder:
                yield from ((parameter, _HEAD_RATE) for parameter in part.parameters())


def train_teacher(name: str, photos: Sequence[Photo], recipe: Recipe) -> Teacher:
    bank = PhotoBank(photos, recipe.weights, recipe.short_side)
    noisy = torch.tensor([photo.source in recipe.noisy for photo in photos], device=bank.device)
    teacher = Teacher(name, recipe.pretrained).to(bank.device).requires_grad_(False)
    for parameter, _ in teacher.rates():
        parameter.requires_grad_(True)
    side = recipe.crop_side(0.8)

    def loss() -> Tensor:
        colours, targets, chosen = bank.crops(recipe.teacher_batch_size, side, side)
        colours, targets = augment(colours, targets, strength=0.5)
        with mixed_precision(bank.device):
            logits = teacher(as_rgbx(colours), noisy[chosen])
        return segmentation_loss(logits, targets)

    fit("teacher", teacher, teacher.rates(), [loss], recipe.teacher_steps)
    return teacher


@torch.no_grad()
def relabel(teacher: nn.Module, photos: Sequence[Photo], recipe: Recipe) -> None:
    """Replace each photo's targets by the teacher's, blended evenly with any trusted labels."""
    of_shape = defaultdict(list)
    for photo in photos:
        of_shape[photo.pixels.shape].append(photo)
    for group in of_shape.values():
        for start in range(0, len(group), _LABELLING_BATCH):
            batch = group[start : start + _LABELLING_BATCH]
            chances = _chances(teacher, torch.stack([p.pixels for p in batch]), recipe.short_side)
            for photo, taught in zip(batch, chances, strict=True):
                trusted = photo.targets * (0.0 if photo.source in recipe.noisy else 0.5)
                share = 255 - trusted.sum(-1, keepdim=True)
                photo.targets = (trusted + share * taught).round().byte()


def _chances(teacher: nn.Module, pixels: Tensor, short_side: int) -> Tensor:
    passes = []
    for zoom, mirrored in _PASSES:
        scaled = network_input(pixels, round(short_side * zoom))
        with mixed_precision(pixels.device):
            logits = teacher(scaled.flip(2)).flip(3) if mirrored else teacher(scaled)
        logits = functional.interpolate(logits.float(), pixels.shape[1:3], mode="bilinear")
        passes.append(logits.softmax(1))
    return torch.stack(passes).mean(0).permute(0, 2, 3, 1)
