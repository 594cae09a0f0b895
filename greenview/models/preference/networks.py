"""The preference networks. Each maps uint8 views [N, H, W, 4] to outputs [N, D]."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, nn

from greenview.errors import InputError, ModelError
from greenview.imagery.decoding import Pixels
from greenview.models.folder import ModelFolder
from greenview.models.network import with_weights
from greenview.models.preference import ugscnn
from greenview.models.preference.design import Floats, read_design
from greenview.models.preference.method import PAPER_MESH_LEVEL, Method


class PreferenceNetwork(nn.Module, ABC):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def run(self, views: Pixels) -> Floats:
        with torch.inference_mode():
            outputs = self(torch.tensor(views, device=self.device))
        return np.asarray(outputs.cpu().numpy(), np.float64)

    @abstractmethod
    def last_maps(self) -> list[nn.Module]:
        """The last layers whose outputs still have places, for Grad-CAM."""

    @abstractmethod
    def as_planes(self, index: int, output: Tensor) -> Tensor:
        """Lay out the output of one of `last_maps`, for one view, as [channels, H, W]."""


class FrozenFeatures(PreferenceNetwork):
    """The features of one or more pretrained networks, side by side."""

    def __init__(self, method: Method, pretrained: bool) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            _Encoder(name, method.side, pretrained) for name in method.backbones
        )

    def forward(self, pixels: Tensor) -> Tensor:
        colours = pixels[..., :3].permute(0, 3, 1, 2) / 255
        return torch.cat([encoder(colours) for encoder in self.encoders], dim=1)

    def last_maps(self) -> list[nn.Module]:
        encoders: Any = self.encoders
        return [encoder.last_map() for encoder in encoders]

    def as_planes(self, index: int, output: Tensor) -> Tensor:
        encoder: Any = self.encoders[index]
        if not encoder.has_tokens:
            return output[0]
        patches = output[0, encoder.backbone.num_prefix_tokens :]
        return patches.T.reshape(-1, *encoder.backbone.patch_embed.grid_size)


class _Encoder(nn.Module):
    """A transformer gives its class token and its mean patch; a CNN, its mean feature map."""

    def __init__(self, name: str, side: int, pretrained: bool) -> None:
        super().__init__()
        self.has_tokens = name.startswith("vit_")
        options = {"img_size": side} if self.has_tokens else {}
        self.backbone: Any = _create(name, pretrained, num_classes=0, **options)
        settings = self.backbone.pretrained_cfg
        self.mean = nn.Buffer(torch.tensor(settings["mean"]).view(3, 1, 1), persistent=False)
        self.deviation = nn.Buffer(torch.tensor(settings["std"]).view(3, 1, 1), persistent=False)
        self.mapped = nn.Identity()

    def forward(self, colours: Tensor) -> Tensor:
        features: Tensor = self.mapped(
            self.backbone.forward_features((colours - self.mean) / self.deviation)
        )
        if not self.has_tokens:
            return features.mean((2, 3))
        patches = features[:, self.backbone.num_prefix_tokens :]
        return torch.cat((features[:, 0], patches.mean(1)), dim=1)

    def last_map(self) -> nn.Module:
        # After the last block, no gradient from the class token would reach the patches.
        layer: nn.Module = self.backbone.blocks[-2] if self.has_tokens else self.mapped
        return layer


class Classifier(PreferenceNetwork):
    """One of the paper's networks. Its outputs are the chances of bad and of good."""

    def __init__(self, method: Method, pretrained: bool) -> None:
        super().__init__()
        self.channels = 4 if method.depth else 3
        self._side = method.side
        self.body: Any
        if method.family == "ugscnn":
            level = method.mesh_level or PAPER_MESH_LEVEL
            self.body = ugscnn.Ugscnn(self.channels, level, method.side)
        else:
            self.body = _resnet(method.backbones[0], self.channels, pretrained)

    def logits(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.body(pixels[..., : self.channels].permute(0, 3, 1, 2) / 127.5 - 1)
        return logits

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits(pixels).softmax(1)

    def last_maps(self) -> list[nn.Module]:
        return [self.body.stages if isinstance(self.body, ugscnn.Ugscnn) else self.body.layer4]

    def as_planes(self, index: int, output: Tensor) -> Tensor:
        if isinstance(self.body, ugscnn.Ugscnn):
            return ugscnn.as_picture(output[:, 0], min(self._side, 32)).permute(2, 0, 1)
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
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise ModelError(f'Cannot get the backbone "{name}" from Hugging Face: {error}') from error


def build_network(method: Method, pretrained: bool) -> PreferenceNetwork:
    return (FrozenFeatures if method.frozen else Classifier)(method, pretrained).eval()


def load_network(folder: ModelFolder) -> PreferenceNetwork:
    """Give a model's float32 network, on the CPU and in evaluation mode."""
    return with_weights(build_network(read_design(folder).method, pretrained=False), folder)
