"""What PyTorch needs for any task: devices, weights, and the layers that networks share."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from greenview.environment import usable_cores
from greenview.errors import ModelError, UnavailableError
from greenview.models.devices import Network
from greenview.models.folder import ModelFolder

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"

# A process checks files on further threads, and holds a batch of pictures on the card.
_CORES_A_PROCESS, _MEMORY_A_PROCESS, _MOST_PROCESSES = 2, 4 << 30, 8


def find_device(name: str) -> torch.device:
    """Give `cpu`, `torch-cpu`, `cuda` or `cuda:N`. A device that is not there is an error."""
    device = torch.device(name.removeprefix("torch-"))
    if device.type != "cuda":
        return device
    if not torch.cuda.is_available():
        cuda = torch.version.cuda
        cause = f"finds no card with a driver for CUDA {cuda}" if cuda else "was built without CUDA"
        raise ModelError(
            f'The device "{name}" is not available: PyTorch {torch.__version__} {cause}. '
            "Use --device cpu, or a machine with an NVIDIA card."
        )
    index, cards = device.index or 0, torch.cuda.device_count()
    if index >= cards:
        raise ModelError(f'There is no device "{name}": the last card here is cuda:{cards - 1}.')
    has = torch.cuda.get_device_capability(index)
    built = re.findall(r"sm_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # PyTorch itself only warns, and then fails at every batch.
    if has < (least := min(((int(major), int(minor)) for major, minor in built), default=has)):
        raise ModelError(
            f'The card "{name}" has compute capability {has[0]}.{has[1]}, and PyTorch '
            f"{torch.__version__} needs {least[0]}.{least[1]}. Install a build for an older CUDA."
        )
    return torch.device("cuda", index)


def card_processes(name: str) -> int:
    """Give how many processes should share a card. Python's lock lets none fill it alone."""
    device, count = find_device(name), min(usable_cores() // _CORES_A_PROCESS, _MOST_PROCESSES)
    if device.type == "cuda":
        memory = torch.cuda.get_device_properties(device).total_memory
        count = min(count, round(memory / _MEMORY_A_PROCESS))
    return max(count, 1)


def out_of_memory(device: torch.device) -> UnavailableError:
    return UnavailableError(
        f"{device} has no memory left for even one picture. Stop other programs that use the card."
    )


@contextmanager
def needing_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # A process that finds no room even for its CUDA context gets another kind of error.
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise out_of_memory(device) from None


def open_torch_network(module: nn.Module, device: str) -> Network:
    with needing_memory(chosen := find_device(device)):
        return partial(run_module, module.to(chosen))


@torch.inference_mode()
def run_module(module: nn.Module, *inputs: NDArray[np.generic]) -> NDArray[np.float32]:
    """Run on NumPy batches, on the device that holds the weights."""
    device = next(module.parameters()).device
    with needing_memory(device):
        output = module(*(torch.tensor(part, device=device) for part in inputs))
    result: NDArray[np.float32] = output.float().cpu().numpy()
    return result


@contextmanager
def reading_weights(folder: ModelFolder) -> Iterator[dict[str, Tensor]]:
    """Give a model's weights, and explain a failure to fit them to a network within."""
    try:
        yield load_file(folder.weights_path)
    except (SafetensorError, RuntimeError, KeyError) as error:
        raise ModelError(
            f"{folder.weights_path} does not hold this greenview's network. Train the model again."
        ) from error


def with_weights[NetworkT: nn.Module](network: NetworkT, folder: ModelFolder) -> NetworkT:
    with reading_weights(folder) as weights:
        network.load_state_dict(weights)
    return network.eval()


def create_encoder(name: str, pretrained: bool, **options: Any) -> Any:
    """Build a timm model, downloading its weights only if `pretrained`."""
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except OSError as error:
        raise ModelError(
            f"Cannot get the pretrained weights of {name} from Hugging Face: {error} "
            "Check the connection, or train with --no-pretrained."
        ) from error


def conv_norm(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    """A convolution and its batch normalisation, without an activation."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def sum_channels(planes: Tensor, channels: Sequence[int]) -> Tensor:
    """Add up some channels of [N, C, H, W] as [N, 1, H, W]. None at all add up to 0."""
    # Indexing by a list would copy it to the card, which a CUDA graph cannot record.
    first, *rest = [planes[:, at, None] for at in channels] or [torch.zeros_like(planes[:, :1])]
    return sum(rest, first)
