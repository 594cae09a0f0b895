"""The depth networks in PyTorch: the compact one, and the generator of pix2pix.

In the compact one every convolution wraps around, and nothing knows a column's azimuth, so turning
a panorama turns the result. Its decoder only corrects what geometry says, which is why little
data suffices.
"""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.classes import Classes
from greenview.models.depth.contract import LOWEST_CLASSIFIED_RAD, PIX2PIX
from greenview.models.depth.maps import FAR_M, STEPS_PER_M
from greenview.models.folder import OUTPUT_STRIDE, ModelFolder
from greenview.models.torch_runtime import (
    ENCODER,
    conv_norm,
    create_encoder,
    doubled,
    reading_weights,
    sum_channels,
    with_weights,
)

# The decoder is given a hint for each class, and these from geometry.
_GEOMETRY_HINTS, _TERMS = 11, 6
# Where nothing else is known, the ground is flat and the view ends at about this distance.
_TYPICAL_REACH_M, _FARTHEST_FOOT_M = 20.0, 40.0
_TYPICAL_STEP_RAD = 0.006
# What stands upright: buildings, plants, and the rest. A lawn does not.
_SOLIDS = (("building",), ("greenery", "tree", "dormant"), ("other",))

FULL_WIDTH = 64
_WIDEST_LEVEL = 3
_LEVELS_WITH_DROPOUT = 3


class WrappedConv(nn.Module):
    """A convolution whose left and right padding comes from the opposite side."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        rows, self.margin = int(conv.padding[0]), int(conv.padding[1])
        conv.padding = (rows, 0)
        self.conv = conv

    def forward(self, planes: Tensor) -> Tensor:
        wrapped: Tensor = self.conv(_wrapped(planes, self.margin))
        return wrapped


class Encoder(nn.Module):
    """Maps RGBA pixels [N, H, W, 4] to features at strides 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        encoder = create_encoder(ENCODER, pretrained=False)
        self.mean = nn.Buffer(torch.tensor(encoder.pretrained_cfg["mean"]).view(3, 1))
        self.to_stride8 = nn.Sequential(encoder.conv_stem, encoder.bn1, *encoder.blocks[:2])
        self.to_stride16, self.to_stride32 = encoder.blocks[2:4]
        _wrap_convolutions(self)

    @torch.no_grad()
    def copy(self, greenery: nn.Module) -> None:
        """Take a greenery network's weights, which know streets through many cameras."""
        parts = ("stem", "to_stride4", "to_stride8", "to_stride16", "to_stride32")
        known = nn.ModuleList(map(greenery.get_submodule, parts)).state_dict()
        own = {name: tensor for name, tensor in self.state_dict().items() if name != "mean"}
        for tensor, source in zip(own.values(), known.values(), strict=True):
            tensor.copy_(source)
        # This network subtracts the mean colour first, so that the unseen is neutral.
        offsets = own["to_stride8.0.conv.weight"].flatten(2) * self.mean
        own["to_stride8.1.running_mean"] -= offsets.sum((1, 2))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.late(*self.early(pixels))

    @property
    def early_layers(self) -> nn.Module:
        """Training leaves these alone: they hold few of the weights, and take most of the time."""
        return nn.ModuleList([self.to_stride8, self.to_stride16[0]])

    def early(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        # Flattened, or ONNX Runtime would do this arithmetic three values at a time.
        planes = pixels.flatten(1, 2).transpose(1, 2).float() / 255
        colours = (planes[:, :3] - self.mean) * planes[:, 3:]
        stride8 = self.to_stride8(torch.unflatten(colours, 2, pixels.shape[1:3]))
        return stride8, self.to_stride16[0](stride8)

    def late(self, stride8: Tensor, stride16: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        for block in list(self.to_stride16)[1:]:
            stride16 = block(stride16)
        return stride8, stride16, self.to_stride32(stride16)


class Decoder(nn.Module):
    """Maps features, `seen_classes` and the camera to the logarithm of depth [N, 2, H/4, W/4]."""

    def __init__(self, classes: Classes) -> None:
        super().__init__()
        self._solids = [[classes.index(n) for n in names if n in classes] for names in _SOLIDS]
        hints = _GEOMETRY_HINTS + len(classes)
        self.dropout = nn.Dropout2d(0.1)
        self.from_stride32 = _unit(128 + hints, 64, 1)
        self.from_scene = nn.Sequential(nn.Conv2d(64, 64, 1), nn.ReLU(), nn.Conv2d(64, 64, 1))
        self.mix_stride32 = nn.Sequential(_unit(64, 64), _unit(64, 48))
        self.from_stride16 = conv_norm(96 + hints, 48)
        # A tall kernel carries the distance of a wall's foot up the wall.
        tall = nn.Conv2d(48, 48, (7, 1), padding=(3, 0), bias=False)
        self.mix_stride16 = nn.Sequential(
            _unit(48, 48), tall, nn.BatchNorm2d(48), nn.ReLU(), _unit(48, 24)
        )
        self.from_stride8 = conv_norm(64 + hints, 24)
        self.mix_stride8 = _unit(24, 32)
        self.predict = nn.Conv2d(32, 2 * _TERMS, 1)
        for layer in (self.from_scene[2], self.predict):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)
        _wrap_convolutions(self)

    def forward(
        self, stride8: Tensor, stride16: Tensor, stride32: Tensor, classes: Tensor, camera: Tensor
    ) -> Tensor:
        # Half precision would terrace the ground.
        with torch.autocast(camera.device.type, enabled=False) if self.training else nullcontext():
            ground, terms, hints8 = _geometry(classes, camera, self._solids)
        hints8 = hints8.to(stride8.dtype)
        hints16 = functional.avg_pool2d(hints8, 2)
        hints32 = functional.avg_pool2d(hints16, 2)
        features = self.from_stride32(self._joined(stride32, hints32))
        # The tilt of the camera and the kind of street show in the whole picture, not in one part.
        seen = hints32[:, :1]
        scene = (features * seen).mean((2, 3), True) / (seen.mean((2, 3), True) + 1e-3)
        features = doubled(self.mix_stride32(features + self.from_scene(scene)))
        features = features + self.from_stride16(self._joined(stride16, hints16))
        features = doubled(self.mix_stride16(features))
        features = features + self.from_stride8(self._joined(stride8, hints8))
        # Smooth weights on sharp terms give depth the outlines of the classes.
        weights = _wrapped(self.predict(self.mix_stride8(features)), 1).float().contiguous()
        weights = functional.interpolate(weights, scale_factor=2.0, mode="bilinear")[..., 2:-2]
        change, behind = ((part * terms).sum(1, True) for part in torch.split(weights, _TERMS, 1))
        surface = ground + change
        return torch.cat([surface, surface + functional.softplus(4 * behind - 3) / 4], 1)

    def _joined(self, features: Tensor, hints: Tensor) -> Tensor:
        return torch.cat([self.dropout(features), hints], 1)


class DepthNetwork(nn.Module):
    """Maps `contract.Inputs` to the logarithm of depth [N, 2, H/4, W/4]."""

    def __init__(self, classes: Classes) -> None:
        super().__init__()
        self.classes = classes
        self.encoder, self.decoder = Encoder(), Decoder(classes)

    def forward(self, pixels: Tensor, classes: Tensor, camera: Tensor) -> Tensor:
        log_depth: Tensor = self.decoder(
            *self.encoder(pixels), seen_classes(pixels, classes), camera
        )
        return log_depth


def seen_classes(pixels: Tensor, classes: Tensor) -> Tensor:
    """Give the classes' probabilities, which add up to 0 where nothing was seen."""
    middle = OUTPUT_STRIDE // 2
    alpha = pixels[:, middle::OUTPUT_STRIDE, middle::OUTPUT_STRIDE, 3]
    return classes * (alpha[:, None].float() / 255)


def _geometry(
    classes: Tensor, camera: Tensor, solids: list[list[int]]
) -> tuple[Tensor, Tensor, Tensor]:
    """Give flat ground's depth, the terms that correct it, and hints at half that resolution."""
    step, height = camera[:, :1, None, None], camera[:, 1:, None, None]
    rows = torch.arange(classes.shape[2], device=camera.device, dtype=camera.dtype).view(-1, 1)
    elevations = ((len(rows) - 1) / 2 - rows) * (OUTPUT_STRIDE * step)
    ground = _log_reach((-elevations).sin() / height, _TYPICAL_REACH_M)
    seen = classes.sum(1, True)
    classes = classes * (elevations > -LOWEST_CLASSIFIED_RAD)
    building, greenery, other = (sum_channels(classes, channels) for channels in solids)
    # What stands upright is as far away as its foot, which lies as many cells lower as it fills.
    upright = torch.cat([building, building + greenery, building + greenery + other], 1)
    below = (rows <= rows.T).to(upright.dtype) @ upright
    drop = (below * (OUTPUT_STRIDE * step) - elevations).clamp(max=1.3)
    foot = _log_reach(drop.sin() / drop.cos() / height, _FARTHEST_FOOT_M)
    lifts = foot - elevations.cos().clamp(min=0.2).log() - ground
    terms = torch.cat([torch.ones_like(seen), building, greenery, other, lifts[:, 1:]], 1)
    by_row = (
        elevations.sin(),
        elevations.cos(),
        (8 * elevations).tanh(),
        (30 * elevations).tanh(),
        ground - 2,
        (step / _TYPICAL_STEP_RAD).log(),
        2 * (height / 2).log(),
    )
    hints = functional.avg_pool2d(torch.cat([seen, classes, (foot - 3) * seen], 1), 2)
    plain = functional.avg_pool2d(torch.cat([x.expand_as(elevations) for x in by_row], 1), (2, 1))
    hints = torch.cat([hints, plain.expand(-1, -1, -1, hints.shape[3])], 1)
    if not torch.onnx.is_in_onnx_export():
        hints = hints.contiguous(memory_format=torch.channels_last)
    return ground, terms, hints


def _log_reach(nearness: Tensor, limit_m: float) -> Tensor:
    """Give the logarithm of one over `nearness`, levelling off at the limit."""
    return -0.5 * (nearness.relu().square() + limit_m**-2).log()


def _wrapped(planes: Tensor, margin: int) -> Tensor:
    if torch.onnx.is_in_onnx_export():
        return functional.pad(planes, (margin, margin, 0, 0), "circular")
    # The same, but PyTorch keeps the channels last, where its convolutions are fastest.
    cells = planes.permute(0, 2, 3, 1)
    return torch.cat([cells[:, :, -margin:], cells, cells[:, :, :margin]], 2).permute(0, 3, 1, 2)


def _unit(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(*conv_norm(inputs, outputs, kernel), nn.ReLU())


def _wrap_convolutions(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Conv2d) and child.padding[1]:
            setattr(module, name, WrappedConv(child))
        else:
            _wrap_convolutions(child)


class UNet(nn.Module):
    """Maps square colours [N, 3, S, S] to linear depth [N, 1, S, S], both from -1 to 1.

    As in the paper's images, 1 is 0 m and -1 is 100 m. S is a power of two.
    """

    def __init__(self, side: int, width: int = FULL_WIDTH) -> None:
        super().__init__()
        levels = side.bit_length() - 1
        widths = [width << min(level, _WIDEST_LEVEL) for level in range(levels)]
        self.downs, self.ups = nn.ModuleList(), nn.ModuleList()
        for level, inner in enumerate(widths):
            outermost, innermost = level == 0, level == levels - 1
            down = nn.Sequential(nn.Conv2d(3 if outermost else widths[level - 1], inner, 4, 2, 1))
            outer = 1 if outermost else widths[level - 1]
            up = nn.Sequential(
                nn.ReLU(), nn.ConvTranspose2d(inner * (1 if innermost else 2), outer, 4, 2, 1)
            )
            if not outermost:
                up.append(nn.InstanceNorm2d(outer))
                down.insert(0, nn.LeakyReLU(0.2))
            if not (outermost or innermost):
                down.append(nn.InstanceNorm2d(inner))
                if level >= levels - 1 - _LEVELS_WITH_DROPOUT:
                    up.append(nn.Dropout())
            self.downs.append(down)
            self.ups.insert(0, up)

    def forward(self, planes: Tensor) -> Tensor:
        skipped = []
        for down in self.downs:
            planes = down(planes)
            skipped.append(planes)
        skipped.pop()
        for up in self.ups:
            planes = up(planes)
            if skipped:
                planes = torch.cat([skipped.pop(), planes], 1)
        # In half precision, near distances would come in steps of 0.2 m.
        return planes.float().tanh()


class Pix2PixNetwork(nn.Module):
    """Gives a `UNet` the inputs and outputs of `DepthNetwork`. It reads only the pixels."""

    def __init__(self, generator: UNet) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, pixels: Tensor, classes: Tensor, camera: Tensor) -> Tensor:
        depth_m = to_metres(self.generator(squeezed(pixels[..., :3])))
        return depth_m.clamp(min=1 / STEPS_PER_M).log().expand(-1, 2, -1, -1)


def squeezed(panoramas: Tensor) -> Tensor:
    """Turn uint8 RGB panoramas [N, S, 2S, 3] into the generator's input."""
    return functional.avg_pool2d(panoramas.permute(0, 3, 1, 2).float(), (1, 2)) / 127.5 - 1


def to_metres(output: Tensor) -> Tensor:
    return (1 - output.float()) * (FAR_M / 2)


def from_metres(depth_m: Tensor) -> Tensor:
    return 1 - depth_m * (2 / FAR_M)


def load_depth_network(folder: ModelFolder) -> nn.Module:
    """Give a depth model's float32 network, on the CPU and in evaluation mode."""
    if folder.kind != PIX2PIX:
        return with_weights(DepthNetwork(folder.classes), folder)
    with reading_weights(folder) as weights:
        width = len(weights["generator.downs.0.0.bias"])
        network = Pix2PixNetwork(UNet(folder.short_side, width))
        network.load_state_dict(weights)
    return network.eval()
