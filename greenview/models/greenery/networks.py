"""The greenery networks: a segmenter, and the paper's small CNN for 32-pixel cells.

It uses only convolutions, sums and nearest upsampling, because those are what ONNX Runtime keeps
in 8-bit integers from the first layer to the last.
"""

from typing import Any, TypeVar

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import ModelError
from greenview.models.folder import PATCH, PATCH_SIDE, ModelFolder
from greenview.models.greenery.contract import CLASS_CODES

NetworkT = TypeVar("NetworkT", bound=nn.Module)

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"


def create_encoder(name: str, pretrained: bool, **options: Any) -> Any:
    """Build a timm model, downloading its weights only if `pretrained`."""
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except OSError as error:
        raise ModelError(
            f"Cannot get the pretrained weights of {name} from Hugging Face: {error} "
            "Check the connection, or train with --no-pretrained."
        ) from error


def conv_norm(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    """A convolution and its batch normalisation, without an activation."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


class GreeneryNetwork(nn.Module):
    """Maps uint8 RGBX pixels [N, H, W, 4] to logits [N, 5, H/4, W/4] in `CLASS_CODES` order.

    H and W are multiples of 32. The fourth byte is ignored: it is there because the 8-bit first
    convolution is over twice as fast on four channels as on three.
    """

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        encoder = create_encoder(ENCODER, pretrained)
        self.stem = _stem_for_raw_pixels(encoder)
        self.to_stride4, self.to_stride8, self.to_stride16, self.to_stride32 = encoder.blocks[:4]
        self.from_stride32 = conv_norm(128, 64)
        self.from_stride16 = conv_norm(96, 64)
        self.mix_stride16 = conv_norm(64, 48, kernel=3)
        self.from_stride8 = conv_norm(64, 48)
        self.from_stride4 = conv_norm(32, 48, kernel=2, stride=2)
        self.mix_stride8 = conv_norm(48, 48, kernel=3)
        # Each stride-8 cell predicts its four quarters, at a fraction of a stride-4 head's cost.
        self.classify = nn.Conv2d(48, 4 * len(CLASS_CODES), 1)

    def forward(self, pixels: Tensor) -> Tensor:
        planes = pixels.permute(0, 3, 1, 2).to(self.classify.weight.dtype)
        stride4 = self.to_stride4(self.stem(planes))
        stride8 = self.to_stride8(stride4)
        stride16 = self.to_stride16(stride8)
        stride32 = self.to_stride32(stride16)
        context = _doubled(self.from_stride32(stride32)) + self.from_stride16(stride16)
        context = self.mix_stride16(context).relu()
        detail = self.from_stride8(stride8) + self.from_stride4(stride4)
        features = self.mix_stride8((_doubled(context) + detail).relu()).relu()
        return functional.pixel_shuffle(self.classify(features), 2)


class RawPixelConv(nn.Conv2d):
    """A convolution whose weights are kept in units of 0-1 colour, and applied to RGBX bytes."""

    def forward(self, planes: Tensor) -> Tensor:
        weight = functional.pad(self.weight / 255, (0, 0, 0, 0, 0, 1))
        return functional.conv2d(planes, weight, None, self.stride, self.padding)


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


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def load_network(folder: ModelFolder) -> nn.Module:
    """Give a model's float32 network, on the CPU and in evaluation mode."""
    if folder.kind == PATCH:
        # It builds on this module.

        return with_weights(PatchNetwork(), folder)
    return with_weights(GreeneryNetwork(), folder)


def with_weights(network: NetworkT, folder: ModelFolder) -> NetworkT:
    try:
        network.load_state_dict(load_file(folder.weights_path))
    except (SafetensorError, RuntimeError) as error:
        raise ModelError(
            f"{folder.weights_path} does not hold this greenview's network. Train the model again."
        ) from error
    return network.eval()


class PatchNetwork(nn.Module):
    """Maps uint8 RGBX pixels [N, H, W, 4] to logits [N, 2, H/32, W/32]: other, greenery.

    A cell's logits depend on its own pixels alone, as a patch's do in training. Strided
    convolutions and an average take the place of LeNet's large kernels and dense layer, for a
    third of its arithmetic, and like the greenery network's they all run in 8 bits.
    """

    def __init__(self) -> None:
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
            nn.Conv2d(64, 2, 1),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        count, height, width, depth = pixels.shape
        rows, columns = height // PATCH_SIDE, width // PATCH_SIDE
        cells = pixels.reshape(count * rows, PATCH_SIDE, columns, PATCH_SIDE * depth).transpose(
            1, 2
        )
        planes = cells.reshape(-1, PATCH_SIDE, PATCH_SIDE, depth).permute(0, 3, 1, 2)
        logits: Tensor = self.layers(self.stem(planes.to(self.stem.weight.dtype)))
        return logits.reshape(count, rows, columns, 2).permute(0, 3, 1, 2)
