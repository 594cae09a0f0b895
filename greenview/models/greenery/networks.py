"""The greenery networks: a segmenter, and the paper's small CNN for 32-pixel cells.

They use only convolutions, sums and nearest upsampling, because those are what ONNX Runtime keeps
in 8-bit integers from the first layer to the last.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.classes import Classes
from greenview.models.folder import PATCH, PATCH_SIDE, ModelFolder
from greenview.models.torch_runtime import (
    ENCODER,
    conv_norm,
    create_encoder,
    reading_weights,
    with_weights,
)

_RUN = 4


class GreeneryNetwork(nn.Module):
    """Maps uint8 RGBX pixels [N, H, W, 4] to logits [N, C, H/4, W/4], one for each class.

    H and W are multiples of 32. The fourth byte is ignored: it is there because the 8-bit first
    convolution is over twice as fast on four channels as on three.

    The `quick` network goes to stride 4 in one convolution, not two, which saves a sixth of its
    time. That layer has no pretrained weights, so it learns from a network that is not quick.
    """

    def __init__(self, classes: Classes, pretrained: bool = False, quick: bool = False) -> None:
        super().__init__()
        self.classes, self.quick = classes, quick
        encoder = create_encoder(ENCODER, pretrained)
        self.stem = _stem_for_raw_pixels(encoder)
        self.to_stride4, self.to_stride8, self.to_stride16, self.to_stride32 = encoder.blocks[:4]
        if quick:
            self.stem[0] = RawPixelConv(3 * _RUN, 32, (7, 2), (_RUN, 1), (3, 0), bias=False)
            self.to_stride4 = self.to_stride4[1:]
        self.from_stride32 = conv_norm(128, 64)
        self.from_stride16 = conv_norm(96, 64)
        self.mix_stride16 = conv_norm(64, 48, kernel=3)
        self.from_stride8 = conv_norm(64, 48)
        self.from_stride4 = conv_norm(32, 48, kernel=2, stride=2)
        self.mix_stride8 = conv_norm(48, 48, kernel=3)
        # Each stride-8 cell predicts its four quarters, at a fraction of a stride-4 head's cost.
        self.classify = nn.Conv2d(48, 4 * len(classes), 1)

    def at_stride4(self, pixels: Tensor) -> Tensor:
        if self.quick:
            # ONNX Runtime pays for each tap of a kernel, so a run of pixels is read as one.
            runs = pixels.reshape(*pixels.shape[:2], -1, 4 * _RUN)
            pixels = torch.cat([torch.zeros_like(runs[:, :, :1]), runs], 2)
        planes = pixels.permute(0, 3, 1, 2).to(self.classify.weight.dtype)
        features: Tensor = self.to_stride4(self.stem(planes))
        return features

    def forward(self, pixels: Tensor) -> Tensor:
        stride4 = self.at_stride4(pixels)
        stride8 = self.to_stride8(stride4)
        stride16 = self.to_stride16(stride8)
        stride32 = self.to_stride32(stride16)
        context = _doubled(self.from_stride32(stride32), stride16) + self.from_stride16(stride16)
        context = self.mix_stride16(context).relu()
        detail = self.from_stride8(stride8) + self.from_stride4(stride4)
        features = self.mix_stride8((_doubled(context, stride8) + detail).relu()).relu()
        return _quartered(self.classify(features))


class RawPixelConv(nn.Conv2d):
    """A convolution whose weights are kept in units of 0-1 colour, and applied to RGBX bytes."""

    def _conv_forward(self, planes: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        weight = functional.pad(torch.unflatten(weight, 1, (-1, 3)) / 255, (0, 0, 0, 0, 0, 1))
        return functional.conv2d(planes, weight.flatten(1, 2), bias, self.stride, self.padding)


class PatchNetwork(nn.Module):
    """Maps uint8 RGBX pixels [N, H, W, 4] to logits [N, C, H/32, W/32], one for each class.

    A cell's logits depend on its own pixels alone, as a patch's do in training. Strided
    convolutions and an average take the place of LeNet's large kernels and dense layer, for a
    third of its arithmetic, and like the greenery network's they all run in 8 bits.
    """

    def __init__(self, classes: Classes) -> None:
        super().__init__()
        # The first layers are not padded: a black border would outshout any texture.
        self.stem = RawPixelConv(3, 24, 3, stride=2, bias=False)
        self.layers = nn.Sequential(
            *(nn.BatchNorm2d(24), nn.ReLU(inplace=True)),
            *(
                nn.Conv2d(24, 32, 3, stride=2, bias=False),
                nn.BatchNorm2d(32),
                nn.ReLU(inplace=True),
            ),
            *(conv_norm(32, 64, 3, stride=2), nn.ReLU(inplace=True)),
            *(conv_norm(64, 64), nn.ReLU(inplace=True)),
            nn.AvgPool2d(PATCH_SIDE // 8),
            *(nn.Conv2d(64, 64, 1), nn.ReLU(inplace=True)),
            nn.Conv2d(64, len(classes), 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        count, height, width, depth = pixels.shape
        rows, columns = height // PATCH_SIDE, width // PATCH_SIDE
        cells = pixels.reshape(count * rows, PATCH_SIDE, columns, PATCH_SIDE * depth).transpose(
            1, 2
        )
        planes = cells.reshape(-1, PATCH_SIDE, PATCH_SIDE, depth).permute(0, 3, 1, 2)
        logits: Tensor = self.layers(self.stem(planes.to(self.stem.weight.dtype)))
        return logits.reshape(count, rows, columns, logits.shape[1]).permute(0, 3, 1, 2)


def load_network(folder: ModelFolder) -> nn.Module:
    """Give a model's float32 network, on the CPU and in evaluation mode."""
    if folder.kind == PATCH:
        return with_weights(PatchNetwork(folder.classes), folder)
    return load_segmenter(folder)


def load_segmenter(folder: ModelFolder) -> GreeneryNetwork:
    with reading_weights(folder) as weights:
        quick = "to_stride4.0.conv.weight" not in weights
    return with_weights(GreeneryNetwork(folder.classes, quick=quick), folder)


def _doubled(planes: Tensor, like: Tensor) -> Tensor:
    """Nearest upsampling, as copies of whole rows, which ONNX Runtime makes faster in 8 bits.

    The size is that of `like`: reading its own would keep its normalisation from being folded.
    """
    cells = planes.permute(0, 2, 3, 1)[:, :, None]
    rows = torch.cat([cells, cells], 4)
    doubled = torch.cat([rows, rows], 2).reshape(-1, *like.shape[2:], planes.shape[1])
    return doubled.permute(0, 3, 1, 2)


def _quartered(planes: Tensor) -> Tensor:
    """`pixel_shuffle` by 2, as transposes that ONNX Runtime can keep in 8 bits."""
    count, channels, height, width = planes.shape
    pairs = planes.permute(0, 2, 3, 1).reshape(count * height, width, channels // 2, 2)
    rows = pairs.transpose(1, 2).reshape(count, height, channels // 4, 4 * width)
    return rows.transpose(1, 2).reshape(count, channels // 4, 2 * height, 2 * width)


def _stem_for_raw_pixels(encoder: Any) -> nn.Sequential:
    """Fold the encoder's input normalisation into its first layer, where it costs nothing."""
    mean, deviation = (
        torch.tensor(encoder.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std")
    )
    conv = RawPixelConv(3, encoder.conv_stem.out_channels, 3, stride=2, padding=1, bias=False)
    with torch.no_grad():
        conv.weight.copy_(encoder.conv_stem.weight / deviation)
        encoder.bn1.running_mean += (conv.weight * mean).sum((1, 2, 3))
    return nn.Sequential(conv, encoder.bn1)
