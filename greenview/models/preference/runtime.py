"""Rating captures with a trained model."""

from collections.abc import Callable, Sequence

import numpy as np

from greenview.errors import ModelError, UnreadableImageError
from greenview.imagery.decoding import Pixels
from greenview.imagery.pictures import Picture
from greenview.models.folder import ModelFolder
from greenview.models.greenery.scorer import needing_torch
from greenview.models.preference.design import Floats, read_design
from greenview.models.preference.inputs import Inputs
from greenview.states import Rejection, State

# Maps views [N, H, W, 4] to the network's outputs [N, D].
Network = Callable[[Pixels], Floats]


class Preference:
    """A model loaded on one device. Several threads may call it at once."""

    def __init__(self, folder: ModelFolder, network: Network, device: str) -> None:
        self.design = read_design(folder)
        self.scale = self.design.scale
        self.inputs = Inputs(self.design.method, device)
        self._network = network
        for task, trained_with in self.design.helpers.items():
            if self.inputs.helpers[task] != trained_with:
                raise ModelError(
                    f"{folder.path} learned from the {task} model of another release of greenview, "
                    "whose numbers differ. Train it again."
                )

    def measure(self, pictures: Sequence[Picture]) -> float | Rejection:
        """Predict the mean rating of one capture, on the `scale` that the model learned from."""
        if not pictures:
            return Rejection(State.NO_IMAGERY, "the capture has no picture")
        try:
            outputs = mean_output(pictures, self.inputs, self._network)
            description = np.concatenate((outputs, self.inputs.measures(pictures)))
        except UnreadableImageError as error:
            return Rejection(State.UNREADABLE, str(error))
        return float(self.design.head.rate(description).clip(self.scale.low, self.scale.high))


def mean_output(pictures: Sequence[Picture], inputs: Inputs, network: Network) -> Floats:
    """Give the network's mean output over all the views of a capture."""
    outputs = np.concatenate([network(inputs.views(picture)) for picture in pictures])
    if not np.isfinite(outputs).all():
        raise ModelError("The preference network gave no number. Train it again.")
    return np.asarray(outputs.mean(axis=0))


def open_preference(folder: ModelFolder, device: str = "cpu") -> Preference:
    """Load a model on `cpu`, `cuda` or `cuda:N`. A device that is not there is an error."""
    if device == "cpu":
        return Preference(folder, _on_onnx(folder), device)
    with needing_torch(device):
        from greenview.models.greenery.gpu import find_device
        from greenview.models.preference.networks import load_network

    network = load_network(folder).to(find_device(device.removeprefix("torch-")))
    return Preference(folder, network.run, device)


def _on_onnx(folder: ModelFolder) -> Network:
    from greenview.models.onnx_runtime import open_session

    session = open_session(folder)
    name = session.get_inputs()[0].name
    return lambda views: np.concatenate(
        [session.run(None, {name: view[None]})[0] for view in views], dtype=np.float64
    )
