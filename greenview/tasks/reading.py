"""The bytes of a job's images, from their source or the store: the very ones that were hashed."""

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from itertools import batched

from greenview import environment
from greenview.db.captures import Image
from greenview.errors import BlockedError, UnreadableImageError
from greenview.settings import JobSettings
from greenview.sources.registry import own_photos_of, source_of
from greenview.states import Rejection, State
from greenview.tasks.context import Context

_STORE_READS_AT_ONCE = 16


def read_bytes[Key: Hashable](
    context: Context, settings: JobSettings, images: Mapping[Key, Image]
) -> Iterator[tuple[Key, bytes | Rejection]]:
    """Raises BlockedError if this machine cannot see the photos' folder or the job's store."""
    source = source_of(settings)
    stored = {key: image for key, image in images.items() if source.is_stored(image.locator)}
    yield from _from_store(context, stored)
    if in_place := {key: image for key, image in images.items() if key not in stored}:
        yield from _from_source(settings, in_place)


def read_photo(context: Context, settings: JobSettings, image: Image) -> bytes:
    """Give the very bytes that were scored."""
    try:
        if source_of(settings).is_stored(image.locator):
            return context.store.get(str(image.sha256))
        data, _ = own_photos_of(settings).read(image.locator, None)
    except OSError as error:
        raise UnreadableImageError(str(error)) from None
    if hashlib.sha256(data).hexdigest() != image.sha256:
        raise UnreadableImageError("the file has changed since it was scored")
    return data


def _from_source[Key: Hashable](
    settings: JobSettings, images: Mapping[Key, Image]
) -> Iterator[tuple[Key, bytes | Rejection]]:
    photos = own_photos_of(settings)
    for key, image in images.items():
        try:
            data, stamp = photos.read(image.locator, image.stamp)
            # A copy of the folder on another machine has other stamps for the same bytes.
            if stamp != image.stamp and hashlib.sha256(data).hexdigest() != image.sha256:
                raise UnreadableImageError("the file has changed; run the job again")
        except UnreadableImageError as error:
            yield key, Rejection(State.UNREADABLE, str(error))
        else:
            yield key, data


def _from_store[Key: Hashable](
    context: Context, images: Mapping[Key, Image]
) -> Iterator[tuple[Key, bytes]]:
    for keys in batched(images, _STORE_READS_AT_ONCE):
        stored = context.store.get_many([str(images[key].sha256) for key in keys])
        for key, data in zip(keys, stored, strict=True):
            if data is None:
                raise BlockedError(
                    f"The image store on {environment.host_name()} lacks a downloaded image. "
                    "Give every worker the same GREENVIEW_STORE and resume the job; if images "
                    "were lost, `greenview retry` downloads them again."
                )
            yield key, data
