"""The bytes of a job's images, from disk or from the store: the very ones that were hashed."""

import hashlib
import os
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from greenview import environment
from greenview.db.captures import Image
from greenview.db.statements import chunks
from greenview.errors import BlockedError, UnreadableImageError
from greenview.imagery.files import MAX_FILE_BYTES
from greenview.settings import JobSettings
from greenview.states import Rejection, State
from greenview.tasks.context import Context

Key = TypeVar("Key", bound=Hashable)
_STORE_READS_AT_ONCE = 16


def read_bytes(
    context: Context, settings: JobSettings, images: Mapping[Key, Image]
) -> Iterator[tuple[Key, bytes | Rejection]]:
    """Raises BlockedError if this machine cannot see the photos' folder or the job's store."""
    return _from_store(context, images) if settings.provider else _from_disk(settings, images)


def _from_disk(
    settings: JobSettings, images: Mapping[Key, Image]
) -> Iterator[tuple[Key, bytes | Rejection]]:
    photos = OwnPhotos(settings.source, in_folder=settings.source_is_folder)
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


def _from_store(context: Context, images: Mapping[Key, Image]) -> Iterator[tuple[Key, bytes]]:
    for keys in chunks(images, _STORE_READS_AT_ONCE):
        stored = context.store.get_many([str(images[key].sha256) for key in keys])
        for key, data in zip(keys, stored, strict=True):
            if data is None:
                raise BlockedError(
                    f"The image store on {environment.host_name()} lacks a downloaded image. "
                    "Give every worker the same GREENVIEW_STORE and resume the job; if images "
                    "were lost, `greenview retry` downloads them again."
                )
            yield key, data


def stamp_of(status: os.stat_result) -> str:
    """Changes when a file does, without reading it."""
    return f"{status.st_size}:{status.st_mtime_ns}"


class OwnPhotos:
    def __init__(self, source: str, *, in_folder: bool) -> None:
        self.root = Path(source) if in_folder else Path(source).parent
        self._root = str(self.root)

    def path(self, locator: str) -> str:
        # Building a Path for every photo would cost more than reading it.
        return os.path.join(self._root, locator)  # noqa: PTH118

    def stamp(self, locator: str) -> str | None:
        try:
            return stamp_of(os.stat(self.path(locator)))  # noqa: PTH116
        except (OSError, ValueError):
            return None

    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        """Give a file's bytes and its stamp."""
        try:
            with open(self.path(locator), "rb", buffering=0) as file:  # noqa: PTH123
                status = os.fstat(file.fileno())
                if status.st_size > MAX_FILE_BYTES:
                    raise UnreadableImageError("the file is larger than 1 GB")
                return file.readall(), stamp_of(status)
        except (FileNotFoundError, PermissionError, NotADirectoryError, IsADirectoryError) as error:
            if listed_stamp is not None:
                self._check_visible(Path(self.path(locator)).parent)
            raise UnreadableImageError(f"cannot open the file: {error.strerror}") from None

    def _check_visible(self, folder: Path) -> None:
        """Tell a lost file from a folder that this machine has not mounted."""
        try:
            visible = any(folder.iterdir())
        except OSError:
            visible = False
        if not visible:
            raise BlockedError(
                f"The photos in {folder} are not visible on {environment.host_name()}. Make that "
                "folder readable at the same path on every worker, then resume the job."
            )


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
