"""Choosing the runtime for a device."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from greenview.errors import InputError, ModelError
from greenview.models.folder import COLOUR, HUB, ModelFolder
from greenview.models.greenery.contract import Scorer

_TORCH_PACKAGES = frozenset({"safetensors", "timm", "torch", "torchvision"})


def open_scorer(folder: ModelFolder, device: str = "cpu") -> Scorer:
    """Load a model on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error.

    `torch-cpu` runs the GPU's code on CPU tensors, to check it on a machine without a card.
    """
    # Each runtime is imported only when chosen, since a host may have just one of them.
    if device != "cpu":
        with needing_torch(device):
            from greenview.models.greenery.gpu import TorchRuntime, find_device
        torch_device = device.removeprefix("torch-")
        if folder.kind not in (COLOUR, HUB):
            return TorchRuntime(folder, torch_device)
        device = str(find_device(torch_device))
    if folder.kind == HUB:
        from greenview.models.hub.files import require_hub_extra

        require_hub_extra()
        from greenview.models.greenery.hub import open_hub_scorer

        return open_hub_scorer(folder, device)
    if folder.kind == COLOUR:
        from greenview.models.greenery.cpu import CpuRuntime, classify_by_colour

        # It has no network, so a GPU worker runs it on its CPU.
        return CpuRuntime(folder, "opencv", classify_by_colour)
    from greenview.models.onnx_runtime import open_onnx_scorer

    return open_onnx_scorer(folder)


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
            f'The device "{device}" needs {error.name}. '
            "In greenview's folder, run: pip install '.[gpu]'"
        ) from error
