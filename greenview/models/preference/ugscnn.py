"""UGSCNN, the spherical network of Jiang et al. (2019), on an icosahedral mesh.

Signals are [vertices, batch, channels], so that gathering a vertex's ring copies whole rows.
"""

import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from greenview.models.preference import mesh

_FIRST_WIDTH, _MAX_WIDTH = 16, 256


class MeshConv(nn.Module):
    """A learned mix of a signal, its slopes to the east and north, and its Laplacian.

    With `coarsen`, it is evaluated only at the vertices of the level below.
    """

    def __init__(self, inputs: int, outputs: int, level: int, *, coarsen: bool = False) -> None:
        super().__init__()
        ring, weights = (part[: mesh.vertex_count(level - coarsen)] for part in mesh.stencil(level))
        # Measured in edges, not radians: the Laplacian would otherwise start 10,000 times larger
        # than the identity at level 7, and no one learning rate would suit both.
        edge = 1.2 / 2**level
        scale = torch.tensor([1, edge, edge, edge**2 / 4]).view(1, -1, 1)
        self.ring = nn.Buffer(torch.tensor(ring).flatten(), persistent=False)
        self.stencil = nn.Buffer(torch.tensor(weights).float() * scale, persistent=False)
        self.mix = nn.Linear(len(mesh.OPERATORS) * inputs, outputs, bias=False)

    def forward(self, signal: Tensor) -> Tensor:
        vertices, operators, members = self.stencil.shape
        rings = signal.index_select(0, self.ring).view(vertices, members, -1)
        derived = torch.bmm(self.stencil, rings).view(vertices, operators, *signal.shape[1:])
        mixed: Tensor = self.mix(derived.transpose(1, 2).flatten(2))
        return mixed


class _Norm(nn.BatchNorm1d):
    def forward(self, signal: Tensor) -> Tensor:
        return super().forward(signal.flatten(0, 1)).view_as(signal)


class _Bottleneck(nn.Module):
    """A residual block that takes a signal down to `level`."""

    def __init__(self, inputs: int, outputs: int, level: int) -> None:
        super().__init__()
        self.vertices = mesh.vertex_count(level)
        self.branch = nn.Sequential(
            *(nn.Linear(inputs, inputs, bias=False), _Norm(inputs), nn.ReLU()),
            *(MeshConv(inputs, inputs, level), _Norm(inputs), nn.ReLU()),
            *(nn.Linear(inputs, outputs, bias=False), _Norm(outputs)),
        )
        self.shortcut = nn.Sequential(nn.Linear(inputs, outputs, bias=False), _Norm(outputs))

    def forward(self, signal: Tensor) -> Tensor:
        coarse = signal[: self.vertices]
        return torch.relu(self.branch(coarse) + self.shortcut(coarse))


class Ugscnn(nn.Module):
    """Maps equirectangular planes [N, channels, H, 2H] to logits [N, 2], from `level` down to 1."""

    def __init__(self, channels: int, level: int, height: int) -> None:
        super().__init__()
        pixels = mesh.pixels_of_vertices(level, 2 * height, height)
        self.pixel_of_vertex = nn.Buffer(torch.tensor(pixels), persistent=False)
        widths = [min(_FIRST_WIDTH << step, _MAX_WIDTH) for step in range(level - 1)]
        self.stages = nn.Sequential(
            nn.Sequential(
                MeshConv(channels, widths[0], level, coarsen=True), _Norm(widths[0]), nn.ReLU()
            ),
            *map(_Bottleneck, widths, widths[1:], range(level - 2, 0, -1)),
        )
        self.classify = nn.Sequential(nn.Dropout(0.5), nn.Linear(widths[-1], 2))

    def forward(self, planes: Tensor) -> Tensor:
        signal = planes.flatten(2).permute(2, 0, 1).index_select(0, self.pixel_of_vertex)
        logits: Tensor = self.classify(self.stages(signal).mean(0))
        return logits


def as_picture(signal: Tensor, height: int = 32) -> Tensor:
    """Draw one value for each vertex of level 1 as an equirectangular picture [H, 2H]."""
    longitudes = ((torch.arange(2 * height) + 0.5) / height - 1) * torch.pi
    from_zenith = (torch.arange(height)[:, None] + 0.5) / height * torch.pi
    parts = from_zenith.sin() * longitudes.cos(), from_zenith.sin() * longitudes.sin()
    rays = torch.stack((*parts, from_zenith.cos().expand(-1, 2 * height)), dim=-1)
    _, nearest = KDTree(mesh.icosphere(1).vertices).query(rays.numpy())
    return signal[torch.from_numpy(nearest)]
