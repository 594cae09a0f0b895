"""Checking for the packages that the base install leaves out."""

from importlib.util import find_spec

from greenview.errors import ModelError

_NEEDED = ("torch", "timm", "safetensors", "onnx", "onnxscript", "sklearn", "matplotlib")


def require_training_extra() -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise ModelError(
            f"Training needs {', '.join(missing)}. In the clone, run: pip install '.[train]'"
        )
