"""Write a trained depth network as a model folder, with its card."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from greenview.models.depth.contract import COMPACT, PIX2PIX, Inputs
from greenview.models.folder import CARD_FILE, ONNX_FILE, OUTPUT_STRIDE, ModelFolder, seal_model
from greenview.models.greenery.contract import CLASS_CODES
from greenview.training.card import markdown_table
from greenview.training.depth.evaluation import DepthFigures, as_table
from greenview.training.export import export_named_inputs, quantised, write_weights
from greenview.training.recipe import CompactRecipe, Pix2PixRecipe

_INTEGER_OPERATIONS = ("Conv", "Relu", "Add", "Concat", "Pad", "Resize")


def write_pix2pix(network: nn.Module, path: Path, height: int) -> ModelFolder:
    """Save a generator for both runtimes. `height` is that of the panoramas that it takes."""
    graph = _float_graph(network, path, height)
    _store_halves(graph.graph)
    return _sealed(graph, PIX2PIX, path, height)


def write_compact(network: nn.Module, typical: Sequence[Inputs[Tensor]], path: Path) -> ModelFolder:
    """Save a compact network, whose graph for the CPU gets 8-bit ranges from `typical` batches."""
    height = typical[0].pixels.shape[1]
    graph = _float_graph(network, path, height)
    feeds = (
        {name: part[index, None].cpu().numpy() for name, part in batch._asdict().items()}
        for batch in typical
        for index in range(len(batch.pixels))
    )
    graph = quantised(graph, feeds, nodes=_trunk(graph.graph))
    _pad_bytes(graph.graph)
    return _sealed(graph, COMPACT, path, height)


def _float_graph(network: nn.Module, path: Path, height: int) -> onnx.ModelProto:
    cells = height // OUTPUT_STRIDE
    example = Inputs(
        torch.zeros(1, height, 2 * height, 4, dtype=torch.uint8),
        torch.zeros(1, len(CLASS_CODES), cells, 2 * cells),
        torch.ones(1, 2),
    )
    return export_named_inputs(write_weights(network, path), example._asdict(), [None] * 3)


def _sealed(graph: onnx.ModelProto, kind: str, path: Path, height: int) -> ModelFolder:
    onnx.checker.check_model(graph)
    onnx.save(graph, path / ONNX_FILE)
    return seal_model(path, kind, height)


def _trunk(graph: onnx.GraphProto) -> list[str]:
    """Name the layers from the first convolution to just before the last.

    The geometry on either side stays in floating point: 256 levels would terrace the ground.
    """
    *_, last = (node for node in graph.node if node.op_type == "Conv")
    learned: set[str] = set()
    names = []
    for node in graph.node:
        if node.name == last.name:
            break
        if node.op_type == "Conv" or not learned.isdisjoint(node.input):
            learned.update(node.output)
        if node.op_type == "Pad" or (
            node.output[0] in learned and node.op_type in _INTEGER_OPERATIONS
        ):
            names.append(node.name)
    return names


def _pad_bytes(graph: onnx.GraphProto) -> None:
    """Wrap the 8-bit values themselves, which ONNX Runtime would turn to floats and back."""
    maker = {node.output[0]: node for node in graph.node}
    for narrow in [node for node in graph.node if node.op_type == "QuantizeLinear"]:
        if (pad := maker[narrow.input[0]]).op_type == "Pad":
            widen = maker[pad.input[0]]
            for reader in graph.node:
                if narrow.output[0] in reader.input:
                    reader.input[:] = [pad.output[0], *widen.input[1:]]
            pad.input[0] = widen.input[0]
            graph.node.remove(narrow)
    read = {name for node in graph.node for name in node.input}
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in read]:
        graph.initializer.remove(tensor)
    for node in [node for node in graph.node if node.op_type == "DequantizeLinear"]:
        if node.output[0] not in read:
            graph.node.remove(node)
    graph.ClearField("value_info")


def _store_halves(graph: onnx.GraphProto) -> None:
    """Halve the file. ONNX Runtime turns the kernels back into float32 once, as it loads them."""
    kernels = {node.input[1] for node in graph.node if node.op_type in ("Conv", "ConvTranspose")}
    for tensor in graph.initializer:
        if (name := tensor.name) in kernels:
            halves = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(halves, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def write_card(
    folder: Path,
    command: str,
    data: Mapping[str, int],
    recipe: CompactRecipe | Pix2PixRecipe,
    validation: Mapping[str, DepthFigures] | str,
) -> None:
    """Say what a model learned from, how, and how it did on held-out pictures."""
    if not isinstance(validation, str):
        validation = markdown_table(as_table(validation)) if validation else "Nothing was held out."
    sections = [
        "# Depth model",
        f"Made by `greenview train {command}`. The terms of its training data apply to it.",
        "## Data",
        markdown_table([["Kind", "Count"], *([name, str(n)] for name, n in data.items())]),
        "## Settings",
        markdown_table([["Setting", "Value"], *([k, str(v)] for k, v in asdict(recipe).items())]),
        "## Validation",
        validation,
    ]
    (folder / CARD_FILE).write_text("\n\n".join(sections) + "\n", encoding="utf-8")
