"""The compact depth network: a MobileNetV4 encoder and a light decoder, wrapped around in azimuth.

Nothing in it knows a column's azimuth, so turning a panorama turns the result.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.contract import CLASS_CODES
from greenview.models.folder import OUTPUT_STRIDE
from greenview.models.network import ENCODER, GreeneryNetwork, conv_norm, create_encoder

HINTS = len(CLASS_CODES) + 7
CONTEXT_WIDTH = 96
# Where nothing else is known, the ground is flat and the view ends at about this distance.
_TYPICAL_REACH_M = 20.0
_TYPICAL_STEP_RAD = 0.006


class WrappedConv(nn.Module):
    """A convolution whose left and right padding comes from the opposite side."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        rows, self.margin = int(conv.padding[0]), int(conv.padding[1])
        conv.padding = (rows, 0)
        self.conv = conv

    def forward(self, planes: Tensor) -> Tensor:
        wrapped: Tensor = self.conv(
            functional.pad(planes, (self.margin, self.margin, 0, 0), "circular")
        )
        return wrapped


class DepthNetwork(nn.Module):
    """Maps `contract.Inputs` to the logarithm of depth [N, 2, H/2, W/2]."""

    def __init__(self) -> None:
        super().__init__()
        encoder = create_encoder(ENCODER, pretrained=False)
        self.mean, self.deviation = (
            nn.Buffer(255 * torch.tensor(encoder.pretrained_cfg[key]).view(3, 1, 1))
            for key in ("mean", "std")
        )
        self.to_stride4 = nn.Sequential(encoder.conv_stem, encoder.bn1, encoder.blocks[0])
        self.to_stride8, self.to_stride16, self.to_stride32 = encoder.blocks[1:4]
        self.hints_in = nn.Sequential(_unit(HINTS, 32, 1), nn.Conv2d(32, 32, 1))
        self.from_stride32 = _unit(128 + HINTS, 128, 1)
        self.from_scene = nn.Sequential(nn.Conv2d(128, 128, 1), nn.ReLU(), nn.Conv2d(128, 128, 1))
        self.mix_stride32 = _unit(128, CONTEXT_WIDTH)
        self.from_stride16 = conv_norm(96 + HINTS, CONTEXT_WIDTH)
        self.mix_stride16 = nn.Sequential(_unit(CONTEXT_WIDTH, 96), _unit(96, 96), _unit(96, 64))
        self.from_stride8 = conv_norm(64 + HINTS, 64)
        self.mix_stride8 = nn.Sequential(_unit(64, 64), _unit(64, 32))
        self.from_stride4 = conv_norm(32, 32)
        self.mix_stride4 = _unit(32, 32)
        self.predict = nn.Conv2d(32, 2 * 4, 3, padding=1)
        for layer in (self.hints_in[1], self.from_scene[2], self.predict):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        _wrap_convolutions(self)

    @torch.no_grad()
    def copy_encoder(self, greenery: GreeneryNetwork) -> None:
        """Start from an encoder that already knows streets, through many cameras."""
        later = ("to_stride8", "to_stride16", "to_stride32")
        own = nn.ModuleList(map(self.get_submodule, ("to_stride4", *later)))
        known = nn.ModuleList(map(greenery.get_submodule, ("stem", "to_stride4", *later)))
        pairs = zip(own.state_dict().values(), known.state_dict().values(), strict=True)
        for tensor, source in pairs:
            tensor.copy_(source)
        # That network's first layer takes plain colours, and this one's takes normalised ones.
        next(own.parameters()).mul_(self.deviation / 255)

    def forward(self, pixels: Tensor, classes: Tensor, camera: Tensor) -> Tensor:
        planes, hints = self.prepare(pixels, classes, camera)
        return self.estimate(planes, hints, camera)

    def prepare(self, pixels: Tensor, classes: Tensor, camera: Tensor) -> tuple[Tensor, Tensor]:
        """Give normalised colours, and at stride 4 the hints that renders and photos share."""
        # Flattened, or ONNX Runtime would do this arithmetic three values at a time.
        planes = pixels.flatten(1, 2).transpose(1, 2).float()
        seen = planes[:, 3:] / 255
        colours = (planes[:, :3] - self.mean[..., 0]) / self.deviation[..., 0] * seen
        colours, seen = (part.unflatten(2, pixels.shape[1:3]) for part in (colours, seen))
        seen = functional.avg_pool2d(seen, OUTPUT_STRIDE)
        elevations = _elevations(classes.shape[2], camera, OUTPUT_STRIDE)
        step, height = camera[:, :1, None, None], camera[:, 1:, None, None]
        geometry = (
            elevations.sin(),
            elevations.cos(),
            (8 * elevations).tanh(),
            _flat_ground(elevations, camera) - 2,
            (step / _TYPICAL_STEP_RAD).log(),
            2 * (height / 2).log(),
        )
        rows = torch.cat([part.expand_as(elevations) for part in geometry], 1)
        return colours, torch.cat([seen, classes * seen, rows.expand(-1, -1, -1, seen.shape[3])], 1)

    def estimate(
        self, planes: Tensor, hints4: Tensor, camera: Tensor, context: Tensor | None = None
    ) -> Tensor:
        """`context` is what a larger network adds at stride 16."""
        hints8 = functional.avg_pool2d(hints4, 2)
        hints16 = functional.avg_pool2d(hints8, 2)
        hints32 = functional.avg_pool2d(hints16, 2)
        stride4 = self.to_stride4(planes) + self.hints_in(hints4)
        stride8 = self.to_stride8(stride4)
        stride16 = self.to_stride16(stride8)
        features = self.from_stride32(_joined(self.to_stride32(stride16), hints32))
        # The tilt of the camera and the kind of street show in the whole picture, not in one part.
        seen = hints32[:, :1]
        scene = (features * seen).mean((2, 3), True) / (seen.mean((2, 3), True) + 1e-3)
        features = _doubled(self.mix_stride32(features + self.from_scene(scene)))
        features = features + self.from_stride16(_joined(stride16, hints16))
        if context is not None:
            features = features + context
        features = _doubled(self.mix_stride16(features))
        features = _doubled(
            self.mix_stride8(features + self.from_stride8(_joined(stride8, hints8)))
        )
        features = self.mix_stride4(features + self.from_stride4(stride4))
        change = functional.pixel_shuffle(self.predict(features), 2).float()
        surface = _flat_ground(_elevations(change.shape[2], camera, 2), camera) + change[:, :1]
        return torch.cat([surface, surface + functional.softplus(4 * change[:, 1:] - 3) / 4], 1)


def _elevations(rows: int, camera: Tensor, stride: int) -> Tensor:
    counted = torch.arange(rows, device=camera.device, dtype=camera.dtype)
    return ((rows - 1) / 2 - counted).view(1, 1, -1, 1) * (stride * camera[:, :1, None, None])


def _flat_ground(elevations: Tensor, camera: Tensor) -> Tensor:
    nearness = (-elevations).sin().relu() / camera[:, 1:, None, None]
    return -0.5 * (nearness.square() + _TYPICAL_REACH_M**-2).log()


def _unit(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(*conv_norm(inputs, outputs, kernel), nn.ReLU())


def _joined(features: Tensor, hints: Tensor) -> Tensor:
    return torch.cat([features, hints.to(features.dtype)], 1)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def _wrap_convolutions(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Conv2d) and child.padding[1]:
            setattr(module, name, WrappedConv(child))
        else:
            _wrap_convolutions(child)
