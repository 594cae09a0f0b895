"""Write a trained depth network as a model folder."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import nn

from greenview.models.contract import CLASS_CODES
from greenview.models.depth.contract import Inputs
from greenview.models.folder import (
    ONNX_FILE,
    OUTPUT_STRIDE,
    ModelFolder,
    seal_model,
)
from greenview.training.export import export_named_inputs, write_weights


def write_depth_model(network: nn.Module, kind: str, path: Path, height: int) -> ModelFolder:
    """Save a network for both runtimes. `height` is that of the panoramas that it takes."""
    cells = height // OUTPUT_STRIDE
    example = Inputs(
        torch.zeros(1, height, 2 * height, 4, dtype=torch.uint8),
        torch.zeros(1, len(CLASS_CODES), cells, 2 * cells),
        torch.ones(1, 2),
    )
    graph = export_named_inputs(write_weights(network, path), example._asdict(), [None] * 3)
    _store_halves(graph.graph)
    onnx.checker.check_model(graph)
    onnx.save(graph, path / ONNX_FILE)
    return seal_model(path, kind, height)


def _store_halves(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime turns the kernels back into float32 once, as it loads them."""
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "ConvTranspose")}
    for tensor in graph.initializer:
        if (name := tensor.name) in kernels:
            halves = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
