"""Running a model's ONNX graph on the CPU."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.capi import onnxruntime_pybind11_state as onnx_errors

from greenview.errors import ModelError
from greenview.models.devices import Network
from greenview.models.folder import ModelFolder

ERRORS = (
    onnx_errors.Fail,
    onnx_errors.InvalidArgument,
    onnx_errors.InvalidGraph,
    onnx_errors.InvalidProtobuf,
    onnx_errors.NoSuchFile,
    onnx_errors.NotImplemented,
)


def open_onnx_network(folder: ModelFolder) -> Network:
    return open_graph(folder.onnx_path)


def open_graph(path: Path) -> Network:
    """Load a graph. A call uses one thread, since callers bring a thread for each core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except ERRORS as error:
        raise ModelError(f"Cannot load {path}: {error}") from error
    names = [entry.name for entry in session.get_inputs()]

    def run(*inputs: NDArray[np.generic]) -> NDArray[np.float32]:
        # The exporter drops the last inputs if a network does not read them.
        output: NDArray[np.float32] = session.run(None, dict(zip(names, inputs, strict=False)))[0]
        return output

    return run
