"""Finding a depth model."""

from greenview.models.folder import ModelFolder, open_model

COMPACT, PIX2PIX = "depth", "pix2pix"


def open_depth_model(model: str = "default") -> ModelFolder:
    """Find and check a depth model: `default`, the path of a folder, or `hf:ORG/NAME`."""
    return open_model(model, "depth")
