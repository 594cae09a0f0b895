"""Every error that greenview raises on purpose. Each message says what to do about it."""


class GreenviewError(Exception):
    """The root of greenview's errors."""


class InputError(GreenviewError):
    """A file, option or setting cannot be used as given."""


class JobError(GreenviewError):
    """A job does not exist, or is in no state to do what was asked."""


class ModelError(GreenviewError):
    """A model is missing or damaged, or its runtime is not available."""


class UnreadableImageError(GreenviewError):
    """One image cannot be had or decoded, and trying again will not help."""


class UnavailableError(GreenviewError):
    """A provider or the image store cannot answer now. The work waits and is tried again."""

    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class ThrottledError(UnavailableError):
    """A provider limits the rate or the quota. That is never the fault of one point or image."""


class BlockedError(GreenviewError):
    """Work cannot go on until a person acts, such as after a refused key. The job pauses."""


class DatabaseUnavailableError(GreenviewError):
    """The database cannot be reached, or cannot take a write."""
