"""The generator of pix2pix (Isola et al. 2017), as Takizawa and Kinugawa (2020) set it up."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.depth.maps import FAR_M, STEPS_PER_M

FULL_WIDTH = 64
_WIDEST_LEVEL = 3
_LEVELS_WITH_DROPOUT = 3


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
            up.append(nn.Tanh() if outermost else nn.InstanceNorm2d(outer))
            if not outermost:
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
        return planes


class Pix2PixNetwork(nn.Module):
    """Gives a `UNet` the inputs and outputs of `DepthNetwork`. It reads only the pixels."""

    def __init__(self, generator: UNet) -> None:
        super().__init__()
        self.generator = generator

    @classmethod
    def fitting(cls, weights: dict[str, Tensor], side: int) -> "Pix2PixNetwork":
        """Give an untrained network of the width that saved weights have."""
        return cls(UNet(side, len(weights["generator.downs.0.0.bias"])))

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
