"""The discriminator of pix2pix."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from greenview.models.depth.pix2pix import FULL_WIDTH


class PatchGan(nn.Module):
    """Judges each 70×70 patch of colours [N, 3, H, W] with a depth [N, 1, H, W], as a logit."""

    def __init__(self, width: int = FULL_WIDTH) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(4, width, 4, 2, 1), nn.LeakyReLU(0.2))
        for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
            conv = nn.Conv2d(inputs, 2 * inputs, 4, stride, 1)
            self.layers.extend([conv, nn.InstanceNorm2d(2 * inputs), nn.LeakyReLU(0.2)])
        self.layers.append(nn.Conv2d(8 * width, 1, 4, 1, 1))

    def forward(self, colours: Tensor, depth: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([colours, depth], 1))
        return logits.float()

    def losses(self, colours: Tensor, made: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
        """Give its own cross-entropies, on the true depth and on the generated one."""
        return (
            functional.softplus(-self(colours, true)).mean(),
            functional.softplus(self(colours, made.detach())).mean(),
        )

    def generator_loss(self, colours: Tensor, made: Tensor) -> Tensor:
        """Give how far the generator is from fooling it. This trains only the generator."""
        frozen = {name: parameter.detach() for name, parameter in self.named_parameters()}
        return functional.softplus(
            -torch.func.functional_call(self, frozen, (colours, made))
        ).mean()
