"""Reading a job's photos again, to show them."""

import hashlib

from greenview.db.captures import Image
from greenview.errors import UnreadableImageError
from greenview.settings import JobSettings
from greenview.tasks.context import Context
from greenview.tasks.own_photos import OwnPhotos


def read_photo(context: Context, settings: JobSettings, image: Image) -> bytes:
    """Give the very bytes that were scored."""
    try:
        if settings.provider:
            return context.store.get(str(image.sha256))
        photos = OwnPhotos(settings.source, in_folder=settings.source_is_folder)
        data, _ = photos.read(image.locator, None)
    except OSError as error:
        raise UnreadableImageError(str(error)) from None
    if hashlib.sha256(data).hexdigest() != image.sha256:
        raise UnreadableImageError("the file has changed since it was scored")
    return data
