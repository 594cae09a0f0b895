"""A large network that learns from renders and LiDAR, then labels real photos for the small one.

A self-supervised vision transformer carries over from renders to photos far better than the
compact network does, so its labels are what teach that network other cameras and streets.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.models.depth.contract import Inputs
from greenview.models.depth.geometry import Window
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.network import CONTEXT_WIDTH, HINTS, DepthNetwork
from greenview.models.network import conv_norm, create_encoder
from greenview.training.depth.feed import found_sky, network_inputs
from greenview.training.depth.scenes import Scene
from greenview.training.fitting import mixed_precision

_PIXELS_PER_TOKEN = 16
_LAYERS_READ = 4
_WIDTH = 256
_TOP_BLOCK_RATE, _RATE_DECAY_PER_BLOCK = 6e-5, 0.85
_LABELLING_BATCH = 32


class DepthTeacher(nn.Module):
    """A compact network, to whose decoder a vision transformer adds what it sees."""

    def __init__(self, compact: DepthNetwork, name: str, pretrained: bool) -> None:
        super().__init__()
        if not (timm.is_model(name) and name.startswith("vit_")):
            raise InputError(f'The teacher "{name}" is not one of timm\'s vit_* models.')
        self.compact = compact
        self.encoder: Any = create_encoder(
            name, pretrained, dynamic_img_size=True, num_classes=0
        ).requires_grad_(False)
        self.encoder.blocks.requires_grad_(True)
        self.from_tokens = nn.Sequential(
            conv_norm(_LAYERS_READ * self.encoder.embed_dim + HINTS, _WIDTH),
            nn.ReLU(),
            conv_norm(_WIDTH, _WIDTH, 3),
            nn.ReLU(),
            conv_norm(_WIDTH, CONTEXT_WIDTH, 3),
        )

    def forward(self, pixels: Tensor, classes: Tensor, camera: Tensor) -> Tensor:
        planes, hints = self.compact.prepare(pixels, classes, camera)
        patch, depth = self.encoder.patch_embed.patch_size[0], len(self.encoder.blocks)
        size = [side // _PIXELS_PER_TOKEN * patch for side in planes.shape[2:]]
        layers = self.encoder.forward_intermediates(
            functional.interpolate(planes, size, mode="bilinear"),
            indices=[depth * (part + 1) // _LAYERS_READ - 1 for part in range(_LAYERS_READ)],
            norm=True,
            intermediates_only=True,
        )
        tokens = torch.cat([*layers, functional.avg_pool2d(hints, 4)], 1)
        return self.compact.estimate(planes, hints, camera, self.from_tokens(tokens))

    def rates(self, head_rate: float) -> Iterator[tuple[nn.Parameter, float]]:
        """Early blocks learn slowest, to keep what pretraining taught about real places."""
        for height, block in enumerate(reversed(self.encoder.blocks)):
            rate = _TOP_BLOCK_RATE * _RATE_DECAY_PER_BLOCK**height
            yield from ((parameter, rate) for parameter in block.parameters())
        for part in (self.compact, self.from_tokens):
            yield from ((parameter, head_rate) for parameter in part.parameters())


@torch.no_grad()
def label_scenes(
    teacher: nn.Module, greenery: nn.Module, scenes: Sequence[Scene], height: int
) -> list[Scene]:
    """Give the scenes with the mean of the teacher's depth for each and for its mirror image."""
    device, size = next(teacher.parameters()).device, Window.sphere(height).size
    labelled = []
    for start in range(0, len(scenes), _LABELLING_BATCH):
        batch = scenes[start : start + _LABELLING_BATCH]
        pixels = np.array([cv2.resize(scene.pixels, size) for scene in batch])
        camera = [(s.window.step_rad * s.window.height / height, s.height_m) for s in batch]
        inputs = network_inputs(
            torch.tensor(pixels, device=device), torch.tensor(camera, device=device), greenery
        )
        mirrored = Inputs(inputs.pixels.flip(2), inputs.classes.flip(3), inputs.camera)
        with mixed_precision(device):
            log_depths = (teacher(*inputs) + teacher(*mirrored).flip(3)) / 2
        for scene, log_depth, sky in zip(batch, log_depths, found_sky(inputs), strict=True):
            shape = scene.pixels.shape[:2]
            log_depth, sky = (
                functional.interpolate(part[None].float(), shape, mode="bilinear")[0]
                for part in (log_depth, sky)
            )
            metres = torch.where(sky > 0.5, FAR_M, log_depth.exp().clamp(max=FAR_M))
            depth_m = metres.permute(1, 2, 0).half().contiguous().cpu().numpy()
            depth_m[scene.pixels[..., 3] == 0] = np.nan
            labelled.append(scene._replace(depth_m=depth_m))
    return labelled
