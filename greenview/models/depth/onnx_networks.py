"""Running a model folder's network on the CPU, with ONNX Runtime."""

import numpy as np
from numpy.typing import NDArray

from greenview.models.depth.contract import Inputs, Network
from greenview.models.depth.geometry import Plane
from greenview.models.folder import ModelFolder
from greenview.models.onnx_runtime import open_session


def open_onnx_network(folder: ModelFolder) -> Network:
    session = open_session(folder)
    # The exporter drops the inputs that a network does not read.
    read = {entry.name for entry in session.get_inputs()}

    def run(*inputs: NDArray[np.generic]) -> Plane:
        feed = dict(zip(Inputs._fields, inputs, strict=False))
        output: Plane = session.run(None, {name: feed[name] for name in read})[0]
        return output

    return run
