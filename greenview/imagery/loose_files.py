"""Reading a file that may or may not be a photo."""

from pathlib import Path

from greenview.errors import UnreadableImageError
from greenview.imagery.header import image_format
from greenview.imagery.pictures import Picture, Projection
from greenview.imagery.tags import read_tags
from greenview.states import Rejection, State

# An uncompressed picture at the limit of 300 megapixels is just under this.
MAX_FILE_BYTES = 1 << 30


def read_picture(file: Path, projection: Projection | None = None) -> Picture | Rejection:
    """Give a file with the camera that its tags describe, or why it cannot be read."""
    try:
        if not file.is_file():
            return Rejection(State.UNREADABLE, "it is not an ordinary file")
        with file.open("rb") as stream:
            image_format(stream.peek())  # Refuses a video without reading all of it.
        if file.stat().st_size > MAX_FILE_BYTES:
            return Rejection(State.UNREADABLE, "the file is larger than 1 GB")
        data = file.read_bytes()
        return Picture(data, read_tags(data, projection).camera)
    except OSError as error:
        return Rejection(State.UNREADABLE, f"the file cannot be read: {error.strerror}")
    except UnreadableImageError as error:
        return Rejection(State.UNREADABLE, str(error))
