"""Models that predict how people would rate a street."""

from greenview.models.folder import ModelFolder, open_model
from greenview.models.preference.design import Scale
from greenview.models.preference.runtime import Preference, open_preference

__all__ = ["Preference", "Scale", "open_preference", "open_preference_model"]


def open_preference_model(model: str) -> ModelFolder:
    """Find and check a folder that `greenview train preference` wrote. No such model is shipped."""
    return open_model(model, "preference")
