"""Write a trained network as a model folder, with an 8-bit ONNX graph for the CPU runtime."""

import copy
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from safetensors.torch import save
from torch import nn

from greenview.measures import Definition
from greenview.models.classes import Classes
from greenview.models.folder import (
    INPUT_MULTIPLE,
    ONNX_FILE,
    WEIGHTS_FILE,
    ModelFolder,
    seal_model,
)

Feed = dict[str, NDArray[Any]]

_INPUT = "pixels"
# The largest weight that ONNX Runtime stores with `reduce_range`.
_WEIGHT_LEVELS = 64


@torch.no_grad()
def round_weights(network: nn.Module, kind: type[nn.Conv2d | nn.Linear] = nn.Conv2d) -> None:
    """Round and freeze the weights of one kind of layer at the values that an 8-bit graph can hold.

    Rounding weights is most of quantisation's error. Done here, further training of the biases
    and normalisation can make up for it, and both runtimes get the same weights. The steps are
    per output channel, so they survive folding the normalisation into the convolution.
    """
    for layer in network.modules():
        if isinstance(layer, kind):
            inputs = tuple(range(1, layer.weight.ndim))
            step = layer.weight.abs().amax(inputs, keepdim=True).clamp(min=1e-12) / _WEIGHT_LEVELS
            layer.weight.copy_((layer.weight / step).round() * step).requires_grad_(False)


def write_model(
    network: nn.Module,
    calibration: Sequence[NDArray[np.uint8]],
    path: Path,
    kind: str,
    short_side: int,
    classes: Classes,
    definition: Definition | None = None,
) -> ModelFolder:
    """Save a network for both runtimes. `calibration` holds batches of typical RGBX input."""
    stored = write_weights(network, path)
    graph = _float_graph(stored)
    exact = {"scale": np.array(1, np.float32), "zero_point": np.array(0, np.uint8)}
    feeds = ({_INPUT: batch} for batch in calibration)
    graph = quantised(graph, feeds, overrides={_input_cast(graph).output[0]: [exact]})
    _feed_bytes_directly(graph)
    return seal_graph(graph, path, kind, short_side, classes, definition)


def seal_graph(
    graph: onnx.ModelProto,
    path: Path,
    kind: str,
    short_side: int,
    classes: Classes,
    definition: Definition | None = None,
) -> ModelFolder:
    """Add the graph and the manifest to a folder that holds the model's other files."""
    onnx.checker.check_model(graph)
    onnx.save(graph, path / ONNX_FILE)
    return seal_model(path, kind, short_side, classes, definition)


def write_weights(network: nn.Module, path: Path) -> nn.Module:
    """Save weights in half precision. Exporting the copy given back makes both runtimes agree."""
    path.mkdir(parents=True, exist_ok=True)
    stored = copy.deepcopy(network).cpu().eval()
    state = stored.state_dict()
    weights = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in state.items()
    }
    (path / WEIGHTS_FILE).write_bytes(save(weights))
    stored.load_state_dict(weights)
    return stored


def _float_graph(network: nn.Module) -> onnx.ModelProto:
    example = torch.zeros(2, 2 * INPUT_MULTIPLE, 3 * INPUT_MULTIPLE, 4, dtype=torch.uint8)
    rows, columns = (INPUT_MULTIPLE * torch.export.Dim(name) for name in ("rows", "columns"))
    return export_graph(
        network, {_INPUT: example}, {0: torch.export.Dim("batch"), 1: rows, 2: columns}
    )


def export_graph(
    network: nn.Module, examples: dict[str, torch.Tensor], free_axes: dict[int, Any] | None = None
) -> onnx.ModelProto:
    """Give a network as float ONNX, for inputs of the examples' shapes apart from `free_axes`."""
    with _quiet_exporters():
        program = torch.onnx.export(
            network,
            tuple(examples.values()),
            input_names=list(examples),
            output_names=["logits"],
            dynamic_shapes=(free_axes,) * len(examples),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    # The exporter notes each node's source line, with the paths of the training machine.
    for part in (graph.graph, *graph.graph.node):
        part.ClearField("metadata_props")
    graph.graph.ClearField("value_info")
    return graph


class _Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def quantised(
    graph: onnx.ModelProto,
    calibration: Iterable[Feed],
    *,
    nodes: Sequence[str] | None = None,
    overrides: dict[str, Any] | None = None,
) -> onnx.ModelProto:
    """Give a graph in 8 bits: all of it, or only `nodes`. `overrides` fixes tensors' ranges."""
    with tempfile.TemporaryDirectory() as scratch, _quiet_exporters():
        source, result = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(graph, source)
        quantization.quantize_static(
            source,
            result,
            _Feeds(calibration),
            nodes_to_quantize=nodes,
            per_channel=True,
            # Without VNNI, a CPU adds pairs of products in 16 bits, which 8-bit weights overflow.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": overrides or {}},
        )
        return onnx.load(result)


def with_8_bit_products(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Give a transformer whose linear layers take 8 bits, at ranges found anew for each input."""
    with tempfile.TemporaryDirectory() as scratch, _quiet_exporters():
        source, result = Path(scratch, "float.onnx"), Path(scratch, "int8.onnx")
        onnx.save(graph, source)
        quantization.quantize_dynamic(
            source, result, ["MatMul"], per_channel=True, reduce_range=True
        )
        return onnx.load(result)


def _feed_bytes_directly(model: onnx.ModelProto) -> None:
    """Cut out the input's trip to float and back: pixels already are 8-bit values of scale 1."""
    reader = {node.input[0]: node for node in model.graph.node}
    cast = _input_cast(model)
    quantise = reader[cast.output[0]]
    reader[quantise.output[0]].input[0] = cast.input[0]
    model.graph.node.remove(cast)
    model.graph.node.remove(quantise)


def _input_cast(model: onnx.ModelProto) -> onnx.NodeProto:
    cast: onnx.NodeProto = next(node for node in model.graph.node if node.op_type == "Cast")
    return cast


@contextmanager
def _quiet_exporters() -> Iterator[None]:
    """Hold back the exporters' advice to their developers, which a user cannot act on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
