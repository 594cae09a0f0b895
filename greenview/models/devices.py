"""The names of devices, and what a network is on any of them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError, ModelError

Network = Callable[..., NDArray[np.float32]]
"""Maps NumPy batches to one batch, whichever runtime is behind it."""

CUDA_NAME = re.compile(r"cuda(:(0|[1-9][0-9]?))?")
_TORCH_PACKAGES = frozenset({"safetensors", "timm", "torch", "torchvision"})


@contextmanager
def needing_torch(device: str) -> Iterator[None]:
    """Check the name of a device other than `cpu`, and explain an import that fails within."""
    if device != "torch-cpu" and not CUDA_NAME.fullmatch(device):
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
