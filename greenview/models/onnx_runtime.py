"""Running a model's ONNX graph on the CPU."""

import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as onnx_errors

from greenview.errors import ModelError
from greenview.imagery.decoding import Pixels
from greenview.models.folder import INPUT_MULTIPLE, MANIFEST_FILE, ModelFolder, classes_of
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.cpu import CpuRuntime, Network
from greenview.models.greenery.shares import Logits

_LOAD_ERRORS = (
    onnx_errors.Fail,
    onnx_errors.InvalidArgument,
    onnx_errors.InvalidGraph,
    onnx_errors.InvalidProtobuf,
    onnx_errors.NoSuchFile,
    onnx_errors.NotImplemented,
)


def open_session(folder: ModelFolder) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(folder.onnx_path, options, ["CPUExecutionProvider"])
    except _LOAD_ERRORS as error:
        raise ModelError(f"Cannot load {folder.onnx_path}: {error}") from error


def open_onnx_scorer(folder: ModelFolder) -> Scorer:
    session = open_session(folder)
    input_name = session.get_inputs()[0].name

    def run(pixels: Pixels) -> Logits:
        logits: Logits = session.run(None, {input_name: pixels[None]})[0][0]
        return logits

    _check_fits(folder, run)
    return CpuRuntime(folder, "onnx", run)


def _check_fits(folder: ModelFolder, run: Network) -> None:
    """Checksums cannot tell that a manifest names the wrong kind for its files."""
    try:
        channels = len(run(np.zeros((INPUT_MULTIPLE, INPUT_MULTIPLE, 4), np.uint8)))
    except (*_LOAD_ERRORS, ValueError):
        channels = 0
    if channels != len(classes_of(folder.kind)):
        raise ModelError(
            f"{folder.onnx_path} is not the {folder.kind} network that {MANIFEST_FILE} describes. "
            "Copy the whole folder again."
        )
