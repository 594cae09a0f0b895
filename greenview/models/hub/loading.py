"""Build a checked Transformers model from the installed library's own classes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from safetensors.torch import load_file

from greenview.errors import ModelError
from greenview.imagery.decoding import Pixels
from greenview.models.folder import ModelFolder
from greenview.models.hub.files import CONFIG_FILE, PROCESSOR_FILE, read_json
from greenview.models.torch_runtime import find_device, needing_memory

_LOAD_ERRORS = (
    *(SafetensorError, StrictDataclassError, ImportError),
    *(OSError, RuntimeError, ValueError, TypeError, KeyError),
)


class Pretrained(NamedTuple):
    """A float32 network in evaluation mode, and the image processor that it was published with."""

    network: Any
    processor: Any

    @torch.inference_mode()
    def run(self, pixels: Pixels) -> Any:
        """Give the network's outputs for one [H, W, 3 or 4] picture."""
        inputs = self.processor(
            images=np.array(pixels[..., :3]), input_data_format="channels_last", return_tensors="pt"
        )
        with needing_memory(self.network.device):
            return self.network(**inputs.to(self.network.device))


def load_pretrained(folder: ModelFolder, device_name: str) -> Pretrained:
    """Load a model of any task.

    Transformers is handed the tensors, not the folder, so it reads no weights but those that the
    model's hash covers.
    """
    device = find_device(device_name)
    config = read_json(folder.path / CONFIG_FILE)
    architecture = config["architectures"][0]
    if not hasattr(transformers, architecture):
        raise ModelError(
            f"Transformers {transformers.__version__} has no {architecture}, which {folder.name} "
            "needs, and greenview never runs code that comes with a model."
        )
    try:
        with _quiet():
            network, report = _build(getattr(transformers, architecture), config, folder)
            processor = _image_processor(folder)
    except _LOAD_ERRORS as error:
        raise ModelError(f"Cannot load {folder.name}: {error}") from error
    # Transformers would fill the gaps with random numbers.
    missing = [key for key in report["missing_keys"] if not _is_unused(network, key)]
    if unfilled := [*missing, *(key for key, *_ in report["mismatched_keys"])]:
        raise ModelError(
            f"The weights of {folder.name} do not match its {CONFIG_FILE}: "
            f"{min(unfilled)} is missing or has another shape."
        )
    if device.type == "cpu":
        # Callers bring a thread for each core. PyTorch's own would only compete with those.
        torch.set_num_threads(1)
    return Pretrained(network.to(device).eval(), processor)


def _is_unused(network: Any, key: str) -> bool:
    """A Swin backbone holds a classifier's last norm, which checkpoints lack and nothing reads."""
    owner, found, _ = key.rpartition(".swin.layernorm.")
    return bool(found) and isinstance(network.get_submodule(owner), transformers.SwinBackbone)


def _build(architecture: Any, config: dict[str, Any], folder: ModelFolder) -> Any:
    weights: dict[str, torch.Tensor] = {}
    for file in folder.files:
        if file.endswith(".safetensors"):
            weights |= load_file(folder.path / file)
    return architecture.from_pretrained(
        None,
        config=architecture.config_class.from_dict(config),
        state_dict=weights,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        output_loading_info=True,
    )


def _image_processor(folder: ModelFolder) -> Any:
    load: Any = transformers.AutoImageProcessor.from_pretrained
    return load(folder.path / PROCESSOR_FILE, trust_remote_code=False, local_files_only=True)


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back progress bars, which would cut through a job's, and reports that are checked."""
    log: Any = transformers.utils.logging
    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
