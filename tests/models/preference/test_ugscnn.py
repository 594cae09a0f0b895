import numpy as np
import torch
from scipy.spatial import KDTree

from greenview.models.preference import ugscnn
from greenview.models.preference.ugscnn import MeshConv, Ugscnn, as_picture


def test_the_convolution_commutes_with_a_turn_about_the_pole():
    torch.manual_seed(0)
    vertices, angle = ugscnn.icosphere(3).vertices, 2 * np.pi / 5
    turn = [[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
    moved = KDTree(vertices).query(vertices @ turn)[1]
    convolve, signal = MeshConv(3, 5, 3), torch.randn(len(vertices), 2, 3)
    assert torch.allclose(convolve(signal[moved]), convolve(signal)[moved], atol=1e-5)


def test_a_coarsening_convolution_is_the_full_one_on_the_level_below():
    full, coarse = MeshConv(2, 3, 2), MeshConv(2, 3, 2, coarsen=True)
    coarse.load_state_dict(full.state_dict())
    signal = torch.randn(162, 4, 2)
    assert torch.allclose(coarse(signal), full(signal)[:42], atol=1e-6)


def test_the_network_steps_down_to_level_one():
    signal, counts = torch.zeros(ugscnn.vertex_count(5), 2, 4), []
    for stage in Ugscnn(4, 5, 64).stages:
        signal = stage(signal)
        counts.append(len(signal))
    assert counts == [2562, 642, 162, 42]


def test_drawing_a_signal_undoes_sampling_it():
    picture = as_picture(torch.arange(42), 32)
    assert picture.flatten()[ugscnn.pixels_of_vertices(1, 64, 32)].tolist() == list(range(42))
