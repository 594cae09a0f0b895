"""Running a model folder's network with PyTorch."""

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from greenview.errors import ModelError, UnavailableError
from greenview.models.depth.contract import Network
from greenview.models.depth.folder import COMPACT, PIX2PIX
from greenview.models.depth.geometry import Plane
from greenview.models.depth.network import DepthNetwork
from greenview.models.depth.pix2pix import Pix2PixNetwork
from greenview.models.folder import ModelFolder
from greenview.models.network import load_network
from greenview.models.torch_runtime import find_device


def load_depth_network(folder: ModelFolder) -> nn.Module:
    """Give a depth model's float32 network, on the CPU and in evaluation mode."""
    try:
        weights = load_file(folder.weights_path)
        network: nn.Module = (
            Pix2PixNetwork.fitting(weights, folder.short_side)
            if folder.kind == PIX2PIX
            else DepthNetwork()
        )
        network.load_state_dict(weights)
    except (SafetensorError, RuntimeError, KeyError) as error:
        raise ModelError(
            f"{folder.weights_path} does not hold this greenview's network. Train the model again."
        ) from error
    return network.eval()


def open_torch_network(folder: ModelFolder, device: str) -> Network:
    """Open a depth model or a greenery model."""
    load = load_depth_network if folder.kind in (COMPACT, PIX2PIX) else load_network
    return run_with_torch(load(folder), device)


def run_with_torch(module: nn.Module, device_name: str) -> Network:
    device = find_device(device_name.removeprefix("torch-"))
    module.to(device)

    @torch.inference_mode()
    def run(*inputs: NDArray[np.generic]) -> Plane:
        try:
            output = module(*(torch.tensor(part, device=device) for part in inputs))
        except torch.OutOfMemoryError:
            raise UnavailableError(
                f"{device} has no memory left for one depth map. Stop other programs that use it."
            ) from None
        result: Plane = output.float().cpu().numpy()
        return result

    return run
