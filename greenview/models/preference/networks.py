"""The preference networks. Each maps uint8 views [N, H, W, 4] to outputs [N, D]."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn

from greenview.errors import InputError
from greenview.imagery.decoding import Pixels
from greenview.models.folder import ModelFolder
from greenview.models.preference import ugscnn
from greenview.models.preference.design import Floats, Method, read_design
from greenview.models.torch_runtime import create_encoder, run_module, with_weights


class PreferenceNetwork(nn.Module, ABC):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def run(self, views: Pixels) -> Floats:
        return run_module(self, views).astype(np.float64)

    @abstractmethod
    def last_map(self) -> nn.Module:
        """The last layer whose output still has places, for Grad-CAM."""

    def as_planes(self, output: Tensor) -> Tensor:
        """Lay out the output of `last_map`, for one view, as [channels, H, W]."""
        return output[0]


class FrozenFeatures(PreferenceNetwork):
    """A transformer gives its class token and its mean patch; a CNN, its mean feature map."""

    def __init__(self, method: Method, pretrained: bool) -> None:
        super().__init__()
        self._has_tokens = method.backbone.startswith("vit_")
        options = {"img_size": method.side} if self._has_tokens else {}
        backbone: Any = _create(method.backbone, pretrained, num_classes=0, **options)
        if method.blocks:
            del backbone.blocks[method.blocks :]
        self.backbone: Any = backbone
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(backbone.pretrained_cfg[key]), persistent=False)
            for key in ("mean", "std")
        )
        self.mapped = nn.Identity()
        features = self._features(torch.zeros(1, method.side, method.side, 4))
        if not self._has_tokens and features.shape[1] != self.backbone.num_features:
            raise InputError(f'The backbone "{method.backbone}" is neither a vit_* nor a CNN.')

    def forward(self, pixels: Tensor) -> Tensor:
        features = self._features(pixels)
        if not self._has_tokens:
            return features.mean((2, 3))
        patches = features[:, self.backbone.num_prefix_tokens :]
        return torch.cat((features[:, 0], patches.mean(1)), dim=1)

    def last_map(self) -> nn.Module:
        # After the last block, no gradient from the class token would reach the patches.
        layer: nn.Module = self.backbone.blocks[-2] if self._has_tokens else self.mapped
        return layer

    def as_planes(self, output: Tensor) -> Tensor:
        if not self._has_tokens:
            return output[0]
        patches = output[0, self.backbone.num_prefix_tokens :]
        return patches.T.reshape(-1, *self.backbone.patch_embed.grid_size)

    def _features(self, pixels: Tensor) -> Tensor:
        planes = ((pixels[..., :3] - self.mean) / self.deviation).permute(0, 3, 1, 2)
        features: Tensor = self.mapped(self.backbone.forward_features(planes))
        return features


class Classifier(PreferenceNetwork):
    """One of the paper's networks. Its outputs are the chances of bad and of good."""

    def __init__(self, method: Method, pretrained: bool) -> None:
        super().__init__()
        self._channels = 4 if method.depth else 3
        self.body: Any = (
            ugscnn.Ugscnn(self._channels, method.mesh_level, method.side)
            if method.mesh_level
            else _resnet(method.backbone, self._channels, pretrained)
        )

    def logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.body(pixels[..., : self._channels].permute(0, 3, 1, 2) / 127.5 - 1)
        return logits

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(pixels).softmax(1)

    def last_map(self) -> nn.Module:
        return self.body.stages if isinstance(self.body, ugscnn.Ugscnn) else self.body.layer4

    def as_planes(self, output: Tensor) -> Tensor:
        if isinstance(self.body, ugscnn.Ugscnn):
            return ugscnn.as_picture(output[:, 0]).permute(2, 0, 1)
        return output[0]


def _resnet(name: str, channels: int, pretrained: bool) -> nn.Module:
    """As in the paper, the first layer starts afresh, for the colours too."""
    network = _create(name, pretrained, num_classes=2)
    first = getattr(network, "conv1", None)
    if not isinstance(first, nn.Conv2d) or not hasattr(network, "layer4"):
        raise InputError(f'The backbone "{name}" is not a plain ResNet, such as resnet18.a1_in1k.')
    network.conv1 = nn.Conv2d(channels, first.out_channels, 7, 2, 3, bias=False)
    return network


def _create(name: str, pretrained: bool, **options: Any) -> nn.Module:
    if not timm.is_model(name):
        raise InputError(f'The backbone "{name}" is not one of timm\'s models.')
    try:
        network: nn.Module = create_encoder(name, pretrained, **options)
    except RuntimeError as error:
        raise InputError(f'Cannot use the backbone "{name}": {error}') from error
    return network.eval()


def load_network(folder: ModelFolder) -> PreferenceNetwork:
    """Give a model's float32 network, on the CPU and in evaluation mode."""
    method = read_design(folder).method
    build = FrozenFeatures if method.frozen else Classifier
    return with_weights(build(method, pretrained=False), folder)
