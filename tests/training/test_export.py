import numpy as np
import onnx
import torch

from greenview.models.folder import open_model
from greenview.training.export import round_weights


def test_rounded_weights_are_whole_steps_and_a_dead_channel_stays_zero() -> None:
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(3, 4, 3)
    layer.weight.data[0] = 0
    before = layer.weight.detach().clone()
    round_weights(layer)
    steps = 64 * layer.weight[1:] / layer.weight[1:].abs().amax((1, 2, 3), keepdim=True)
    assert torch.allclose(steps, steps.round(), atol=1e-4)
    assert torch.allclose(layer.weight, before, atol=before.abs().max().item() / 128)
    assert not layer.weight[0].any()
    assert layer.bias.requires_grad
    assert not layer.weight.requires_grad


def test_the_shipped_weights_cannot_saturate_a_cpu_without_vnni() -> None:
    constants = onnx.load(open_model("default").onnx_path).graph.initializer
    kernels = [a for a in map(onnx.numpy_helper.to_array, constants) if a.ndim == 4]
    assert {kernel.dtype for kernel in kernels} == {np.dtype(np.int8)}
    assert 2 * 255 * max(int(abs(kernel.astype(int)).max()) for kernel in kernels) < 2**15
