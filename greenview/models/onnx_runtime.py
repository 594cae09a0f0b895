"""Scoring on the CPU, with ONNX Runtime. Each call uses the calling thread alone."""

from collections.abc import Sequence

import cv2
import numpy as np
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as onnx_errors

from greenview.errors import ModelError
from greenview.imagery.decoding import Decoded, Pixels, Size
from greenview.imagery.detail import Detail, grey_size, measure_detail
from greenview.imagery.pictures import Picture
from greenview.imagery.views import cut_view
from greenview.models.folder import ModelFolder
from greenview.models.runtime import Cut, Runtime
from greenview.models.shares import Logits, Winners, pick_winners
from greenview.states import Rejection

# Enough to spread the cost of NumPy's calls, and few enough to stay in the processor's cache.
_BATCH_VIEWS = 8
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


class OnnxRuntime(Runtime[Pixels]):
    runtime = "onnx"

    def __init__(self, folder: ModelFolder) -> None:
        super().__init__(folder.short_side, _BATCH_VIEWS)
        self._session = open_session(folder)
        self._input_name = self._session.get_inputs()[0].name

    def _decode(self, pictures: Sequence[Picture]) -> list[Decoded[Pixels] | Rejection]:
        return [self._decode_on_cpu(picture) for picture in pictures]

    def _analyse(self, cuts: Sequence[Cut[Pixels]]) -> tuple[Winners, Detail]:
        layout = cuts[0].view
        size = grey_size(layout.screened_size, self.short_side)
        grey = np.empty((len(cuts), size[1], size[0]), np.int16)
        winners = []
        # One view at a time is faster than a batch, whose activations would not fit in the cache.
        for index, cut in enumerate(cuts):
            pixels = cut_view(*cut)
            grey[index] = _shrunk_grey(pixels[layout.first_screened_row :], size)
            winners.append(pick_winners(self._run_network(pixels)))
        return np.array(winners), measure_detail(grey)

    def _logits(self, cut: Cut[Pixels]) -> Logits:
        return self._run_network(cut_view(*cut))

    def _run_network(self, pixels: Pixels) -> Logits:
        logits: Logits = self._session.run(None, {self._input_name: pixels[None]})[0][0]
        return logits


def _shrunk_grey(pixels: Pixels, size: Size) -> cv2.typing.MatLike:
    return cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY), size, interpolation=cv2.INTER_AREA)
