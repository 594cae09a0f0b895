"""Choosing the runtime for a device."""

import re

from greenview.errors import InputError, ModelError
from greenview.models.contract import Scorer
from greenview.models.folder import ModelFolder

_TORCH_PACKAGES = frozenset({"safetensors", "timm", "torch", "torchvision"})


def open_scorer(folder: ModelFolder, device: str = "cpu") -> Scorer:
    """Load a model on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error.

    `torch-cpu` runs the GPU's code on CPU tensors, to check it on a machine without a card.
    """
    # Each runtime is imported only when chosen, since a host may have just one of them.
    if device == "cpu":
        from greenview.models.onnx_runtime import OnnxRuntime

        return OnnxRuntime(folder)
    if not re.fullmatch(r"cuda(:(0|[1-9][0-9]?))?|torch-cpu", device):
        raise InputError(f'There is no device "{device}". Give cpu, cuda or cuda:N.')
    try:
        from greenview.models.torch_runtime import TorchRuntime
    except ModuleNotFoundError as error:
        if error.name not in _TORCH_PACKAGES:
            raise
        raise ModelError(
            f'The device "{device}" needs {error.name}. Run: pip install "greenview[gpu]"'
        ) from error
    return TorchRuntime(folder, device.removeprefix("torch-"))
