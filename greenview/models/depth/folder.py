"""Finding a depth model."""

from greenview.models.folder import ModelFolder, open_model

COMPACT, PIX2PIX = "depth", "pix2pix"


def open_depth_model(model: str = "default") -> ModelFolder:
    """Find and check a depth model: `default`, or the path of a folder."""
    return open_model(model, "depth")
