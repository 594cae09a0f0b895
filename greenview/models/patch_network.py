"""The patch network: a small CNN that calls each 32-pixel cell greenery or not."""

from torch import Tensor, nn

from greenview.models.folder import PATCH_SIDE
from greenview.models.network import RawPixelConv, conv_norm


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
