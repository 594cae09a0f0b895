import numpy as np
import pytest
from scipy.special import sph_harm_y

from greenview.models.preference import ugscnn


def errors(level, degree, order):
    """The relative RMS error of each operator on one spherical harmonic, away from the poles."""
    x, y, z = ugscnn.icosphere(level).vertices.T
    values, slopes = sph_harm_y(degree, order, np.arccos(z), np.arctan2(y, x), diff_n=1)
    ring, weights = ugscnn.stencil(level)
    found = np.einsum("vor,vr->ov", weights, values[ring])[:, 2:]
    values, slopes, radii = values[2:], slopes[2:], np.hypot(x, y)[2:]
    exact = values, slopes[:, 1] / radii, -slopes[:, 0], -degree * (degree + 1) * values
    sizes = np.linalg.norm(values) * np.array([1, degree, degree, degree**2])
    return np.linalg.norm(found - exact, axis=1) / sizes


@pytest.mark.parametrize(("degree", "order"), [(1, 0), (1, 1), (2, 1), (3, 2), (4, 4), (6, 3)])
def test_the_operators_converge_on_spherical_harmonics(degree, order):
    coarse, fine = errors(3, degree, order), errors(5, degree, order)
    assert fine[0] == 0
    assert (fine < 0.01).all()
    assert (fine <= coarse / 2 + 1e-9).all()


@pytest.mark.parametrize("level", range(5))
def test_each_level_is_a_closed_mesh_that_begins_the_next(level):
    vertices, faces = ugscnn.icosphere(level)
    assert len(vertices) == ugscnn.vertex_count(level) == len(faces) // 2 + 2
    assert np.allclose(np.linalg.norm(vertices, axis=1), 1)
    assert np.array_equal(ugscnn.icosphere(level + 1).vertices[: len(vertices)], vertices)
    assert np.allclose(ugscnn.stencil(level).weights.sum(axis=2), (1, 0, 0, 0), atol=1e-9)


def test_each_vertex_reads_the_pixel_that_looks_its_way():
    rows, columns = np.divmod(ugscnn.pixels_of_vertices(4, 512, 256), 512)
    longitude, latitude = ((columns + 0.5) / 256 - 1) * np.pi, (0.5 - (rows + 0.5) / 256) * np.pi
    level = np.cos(latitude)
    rays = np.column_stack((level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude)))
    assert np.linalg.norm(rays - ugscnn.icosphere(4).vertices, axis=1).max() < np.pi / 256
