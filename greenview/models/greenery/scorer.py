"""Choosing the runtime for a device."""

from functools import partial
from typing import Any

import numpy as np

from greenview.errors import ModelError
from greenview.measures import Definition
from greenview.models.classes import definition_of_classes
from greenview.models.devices import Network, needing_torch
from greenview.models.folder import (
    COLOUR,
    HUB,
    INPUT_MULTIPLE,
    MANIFEST_FILE,
    OUTPUT_STRIDE,
    PATCH,
    PATCH_SIDE,
    ModelFolder,
    open_model,
)
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.cpu import CpuRuntime, classify_by_colour
from greenview.models.greenery.hub import hub_classes, open_hub_scorer
from greenview.models.greenery.runtime import Runtime
from greenview.models.greenery.scenes import SceneCheck, Segmenter


def open_scorer(folder: ModelFolder, device: str = "cpu") -> Scorer:
    """Load a model on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error.

    `torch-cpu` runs the GPU's code on CPU tensors, to check it on a machine without a card.
    """
    runtime = _open_runtime(folder, device)
    default = partial(_default_segmenter, device)
    runtime.scenes = SceneCheck(runtime.classes, default, colour_alone=folder.kind == COLOUR)
    return runtime


def _default_segmenter(device: str) -> Segmenter:
    folder = open_model("default")
    network = open_greenery_network(folder, device)
    return Segmenter(folder.classes, lambda pixels: network(pixels[None])[0])


def _open_runtime(folder: ModelFolder, device: str) -> Runtime[Any]:
    # Each runtime is imported only when chosen, since a host may have just one of them.
    if device != "cpu":
        with needing_torch(device):
            from greenview.models.torch_runtime import find_device
        find_device(device)
        if folder.kind not in (COLOUR, HUB):
            from greenview.models.greenery.gpu import TorchRuntime

            return TorchRuntime(folder, device)
    if folder.kind == HUB:
        return open_hub_scorer(folder, device)
    if folder.kind == COLOUR:
        # It has no network, so a GPU worker runs it on its CPU.
        return CpuRuntime(folder, "opencv", classify_by_colour)
    network = open_greenery_network(folder, "cpu")
    return CpuRuntime(folder, "onnx", lambda pixels: network(pixels[None])[0])


def definition_of(folder: ModelFolder) -> Definition:
    """Say what a model counts as greenery, without loading it."""
    if folder.kind == COLOUR:
        return Definition.GREEN_PIXELS
    classes = hub_classes(folder) if folder.kind == HUB else folder.classes
    return folder.definition or definition_of_classes(classes)


def open_greenery_network(folder: ModelFolder, device: str) -> Network:
    """Load the bare network, which maps RGBX pixels [N, H, W, 4] to logits [N, C, h, w]."""
    if device != "cpu":
        with needing_torch(device):
            from greenview.models.greenery.networks import load_network
            from greenview.models.torch_runtime import open_torch_network
        return open_torch_network(load_network(folder), device)
    from greenview.models.onnx_runtime import ERRORS, open_onnx_network

    network = open_onnx_network(folder)
    # Checksums cannot tell that a manifest names the wrong kind or classes for its files.
    try:
        shape = network(np.zeros((1, INPUT_MULTIPLE, INPUT_MULTIPLE, 4), np.uint8)).shape[1:]
    except (*ERRORS, ValueError):
        shape = ()
    cells = INPUT_MULTIPLE // (PATCH_SIDE if folder.kind == PATCH else OUTPUT_STRIDE)
    if shape != (len(folder.classes), cells, cells):
        raise ModelError(
            f"{folder.onnx_path} is not the {folder.kind} network that {MANIFEST_FILE} describes. "
            "Copy the whole folder again."
        )
    return network
