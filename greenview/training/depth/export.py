"""Write a trained depth network as a model folder, with its card."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from greenview.models.classes import Classes
from greenview.models.depth.contract import COMPACT, PIX2PIX, Inputs
from greenview.models.depth.networks import DepthNetwork
from greenview.models.folder import OUTPUT_STRIDE, ModelFolder, add_helper, open_model
from greenview.training.card import made_by, markdown_table, settings_table, write_card
from greenview.training.export import export_graph, quantised, seal_graph, write_weights
from greenview.training.recipe import CompactRecipe, Pix2PixRecipe

_INTEGER_OPERATIONS = ("Conv", "Relu", "Add", "Concat", "Pad", "Resize")


def write_pix2pix(network: nn.Module, path: Path, height: int) -> ModelFolder:
    """Save a generator for both runtimes. `height` is that of the panoramas that it takes."""
    # It reads no classes, but has the inputs of any depth network, and is told where the sky is.
    greenery = open_model("default")
    add_helper(path, greenery)
    graph = _float_graph(network, path, height, greenery.classes)
    _store_halves(graph.graph)
    return seal_graph(graph, path, PIX2PIX, height, greenery.classes)


def write_compact(
    network: DepthNetwork, typical: Sequence[Inputs[Tensor]], path: Path
) -> ModelFolder:
    """Save a compact network, whose graph for the CPU gets 8-bit ranges from `typical` batches."""
    height = typical[0].pixels.shape[1]
    graph = _float_graph(network, path, height, network.classes)
    feeds = (
        {name: part[index, None].cpu().numpy() for name, part in batch._asdict().items()}
        for batch in typical
        for index in range(len(batch.pixels))
    )
    graph = quantised(graph, feeds, nodes=_trunk(graph.graph))
    _pad_bytes(graph.graph)
    return seal_graph(graph, path, COMPACT, height, network.classes)


def _float_graph(network: nn.Module, path: Path, height: int, classes: Classes) -> onnx.ModelProto:
    cells = height // OUTPUT_STRIDE
    example = Inputs(
        torch.zeros(1, height, 2 * height, 4, dtype=torch.uint8),
        torch.zeros(1, len(classes), cells, 2 * cells),
        torch.ones(1, 2),
    )
    return export_graph(write_weights(network, path), example._asdict())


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


def write_depth_card(
    folder: Path,
    command: str,
    data: Mapping[str, int],
    recipe: CompactRecipe | Pix2PixRecipe,
    validation: str,
) -> None:
    sections = {
        "Data": markdown_table([("Kind", "Count"), *data.items()]),
        "Settings": settings_table(asdict(recipe)),
        "Validation": validation,
    }
    write_card(folder, "Depth model", made_by(command), sections)
