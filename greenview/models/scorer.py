"""Choosing the runtime for a device."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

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
    with needing_torch(device):
        from greenview.models.torch_runtime import TorchRuntime
    return TorchRuntime(folder, device.removeprefix("torch-"))


@contextmanager
def needing_torch(device: str) -> Iterator[None]:
    """Check the name of a device other than `cpu`, and explain an import that fails within."""
    if not re.fullmatch(r"cuda(:(0|[1-9][0-9]?))?|torch-cpu", device):
        raise InputError(f'There is no device "{device}". Give cpu, cuda or cuda:N.')
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _TORCH_PACKAGES:
            raise
        raise ModelError(
            f'The device "{device}" needs {error.name}. Run: pip install "greenview[gpu]"'
        ) from error
