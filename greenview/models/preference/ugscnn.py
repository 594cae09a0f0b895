"""UGSCNN, the spherical network of Jiang et al. (2019), and its icosahedral meshes.

Level 0 is an icosahedron with a vertex at each pole, and each level splits every face in four.
A level's vertices begin with those of the level below, so coarsening a signal is taking a prefix.
Signals are [vertices, batch, channels], so that gathering a vertex's ring copies whole rows.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree
from torch import Tensor, nn

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

OPERATORS = ("identity", "east", "north", "laplacian")
# A vertex and its five or six neighbours.
_RING = 7

_FIRST_WIDTH, _MAX_WIDTH = 16, 256


class Mesh(NamedTuple):
    """Unit vectors [V, 3] with z up, and triangles [F, 3] in either winding."""

    vertices: Floats
    faces: Indices


class Stencil(NamedTuple):
    """Each vertex's ring [V, 7], and the weight [V, 4, 7] that each operator gives its members."""

    ring: Indices
    weights: Floats


def vertex_count(level: int) -> int:
    return 10 * (1 << 2 * level) + 2


@cache
def icosphere(level: int) -> Mesh:
    if level == 0:
        return _icosahedron()
    vertices, faces = icosphere(level - 1)
    sides = np.sort(np.stack((faces, np.roll(faces, -1, axis=1)), axis=-1).reshape(-1, 2))
    edges, edge_of_side = np.unique(sides, axis=0, return_inverse=True)
    a, b, c = faces.T
    ab, bc, ca = (edge_of_side.reshape(-1, 3) + len(vertices)).T
    quarters = [(a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca)]
    return Mesh(
        np.concatenate((vertices, _unit(vertices[edges].sum(axis=1)))),
        np.concatenate([np.column_stack(quarter) for quarter in quarters]),
    )


def pixels_of_vertices(level: int, width: int, height: int) -> Indices:
    """Give the row-major index of the equirectangular pixel in which each vertex lies.

    Longitude 0 is the centre column, and east is to the right.
    """
    x, y, z = icosphere(level).vertices.T
    columns = np.floor((0.5 + np.arctan2(y, x) / (2 * np.pi)) * width) % width
    rows = np.floor(np.arccos(z) / np.pi * height).clip(max=height - 1)
    return np.asarray(rows * width + columns, np.int64)


@cache
def stencil(level: int) -> Stencil:
    """Give `OPERATORS` on the unit sphere. At a pole, where no way is east, both slopes are 0."""
    mesh = icosphere(level)
    count = len(mesh.vertices)
    ring = _rings(mesh)
    operators = (sparse.eye_array(count, format="csr"), *_slopes(mesh), _laplacian(mesh))
    rows = np.repeat(np.arange(count), _RING)
    weights = np.stack([each[rows, ring.ravel()].reshape(ring.shape) for each in operators], 1)
    # The twelve vertices with five neighbours list themselves twice, and must count once.
    weights[ring[:, -1] == ring[:, 0], :, -1] = 0
    return Stencil(ring, weights)


def _icosahedron() -> Mesh:
    longitudes = np.arange(10) * np.pi / 5
    belt = np.column_stack((2 * np.cos(longitudes), 2 * np.sin(longitudes), np.tile((1, -1), 5)))
    vertices = np.concatenate(([(0, 0, 1), (0, 0, -1)], _unit(belt)))
    # Sorted, so that saved weights meet the same mesh whatever order SciPy finds the faces in.
    return Mesh(
        vertices, np.unique(np.sort(ConvexHull(vertices).simplices), axis=0).astype(np.int64)
    )


def _rings(mesh: Mesh) -> Indices:
    count = len(mesh.vertices)
    following = np.roll(mesh.faces, -1, axis=1)
    one_way = _matrix(mesh, np.ones(mesh.faces.shape), mesh.faces, following)
    adjacent = (one_way + one_way.T).tocoo()
    ring = np.repeat(np.arange(count, dtype=np.int64)[:, None], _RING, axis=1)
    rank = np.arange(adjacent.nnz) - np.searchsorted(adjacent.row, adjacent.row)
    ring[adjacent.row, 1 + rank] = adjacent.col
    return ring


def _slopes(mesh: Mesh) -> list[sparse.csr_array]:
    """The mean of the gradients on a vertex's faces, weighted by area, along east and north."""
    opposite = _opposite_sides(mesh)
    normals = np.cross(opposite[:, 0], opposite[:, 1])
    # The gradient of each corner's hat function, times twice the face's area.
    gradients = np.cross(_unit(normals)[:, None], opposite)
    areas = np.bincount(mesh.faces.ravel(), np.repeat(np.linalg.norm(normals, axis=1), 3))
    east = _unit(np.cross((0, 0, 1), mesh.vertices))
    at, source = np.broadcast_arrays(mesh.faces[:, :, None], mesh.faces[:, None, :])
    return [
        _matrix(mesh, np.einsum("fax,fsx->fas", way[mesh.faces], gradients) / areas[at], at, source)
        for way in (east, np.cross(mesh.vertices, east))
    ]


def _laplacian(mesh: Mesh) -> sparse.csr_array:
    """The cotangent formula, over the area of each vertex's Voronoi cell."""
    opposite = _opposite_sides(mesh)
    leaving, arriving = np.roll(opposite, 1, axis=1), np.roll(opposite, -1, axis=1)
    cotangents = -(leaving * arriving).sum(-1) / np.linalg.norm(
        np.cross(leaving, arriving), axis=-1
    )
    ends = np.roll(mesh.faces, 1, axis=1), np.roll(mesh.faces, -1, axis=1)
    one_way = _matrix(mesh, cotangents / 2, *ends)
    links = one_way + one_way.T
    wedges = (cotangents * (opposite**2).sum(-1) / 8).ravel()
    areas = np.bincount(ends[0].ravel(), wedges) + np.bincount(ends[1].ravel(), wedges)
    laplacian = sparse.diags_array(1 / areas) @ (links - sparse.diags_array(links.sum(axis=1)))
    return sparse.csr_array(laplacian)


def _opposite_sides(mesh: Mesh) -> Floats:
    """The side [F, 3, 3] that faces each corner, all running the same way round."""
    corners = mesh.vertices[mesh.faces]
    return np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)


def _matrix(mesh: Mesh, values: Floats, rows: Indices, columns: Indices) -> sparse.csr_array:
    """Values given for the same place add up."""
    count = len(mesh.vertices)
    return sparse.csr_array((values.ravel(), (rows.ravel(), columns.ravel())), (count, count))


def _unit(vectors: NDArray[np.floating]) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float64)


class MeshConv(nn.Module):
    """A learned mix of a signal, its slopes to the east and north, and its Laplacian.

    With `coarsen`, it is evaluated only at the vertices of the level below.
    """

    def __init__(self, inputs: int, outputs: int, level: int, *, coarsen: bool = False) -> None:
        super().__init__()
        ring, weights = (part[: vertex_count(level - coarsen)] for part in stencil(level))
        # Measured in edges, not radians: the Laplacian would otherwise start 10,000 times larger
        # than the identity at level 7, and no one learning rate would suit both.
        edge = 1.2 / 2**level
        scale = torch.tensor([1, edge, edge, edge**2 / 4]).view(1, -1, 1)
        self.ring = nn.Buffer(torch.tensor(ring).flatten(), persistent=False)
        self.stencil = nn.Buffer(torch.tensor(weights).float() * scale, persistent=False)
        self.mix = nn.Linear(len(OPERATORS) * inputs, outputs, bias=False)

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
        self.vertices = vertex_count(level)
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
        pixels = pixels_of_vertices(level, 2 * height, height)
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
    _, nearest = KDTree(icosphere(1).vertices).query(rays.numpy())
    return signal[torch.from_numpy(nearest)]
