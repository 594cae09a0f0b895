"""The user's photos as files, and a folder of them that are placed by their own tags."""

import errno
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from stat import S_ISREG

from greenview import environment
from greenview.errors import BlockedError, InputError, UnreadableImageError
from greenview.imagery.files import MAX_FILE_BYTES, is_photo_name, walk_files
from greenview.imagery.tags import Tags
from greenview.settings import as_stored
from greenview.sources.contract import ListedPhoto, OwnPhotos
from greenview.states import Rejection, State

# Any other, such as a network drive's, is worth another try.
_LASTING_FAULTS = {
    *(errno.ENOENT, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EISDIR),
    *(errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO, errno.EINVAL),
}


class PhotoFiles(OwnPhotos):
    """Each picture is a file. Its locator is its path, from `root` unless it is absolute."""

    def stamp(self, locator: str) -> str | None:
        try:
            return _stamp_of(os.stat(self._file(locator)))  # noqa: PTH116
        except (OSError, ValueError):
            return None

    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        path = self._file(locator)
        try:
            with open(path, "rb", buffering=0, opener=_without_waiting) as file:
                stat = os.fstat(file.fileno())
                if not S_ISREG(stat.st_mode):
                    raise UnreadableImageError("it is not an ordinary file")
                if stat.st_size > MAX_FILE_BYTES:
                    raise UnreadableImageError("the file is larger than 1 GB")
                return file.readall(), _stamp_of(stat)
        except OSError as error:
            if error.errno not in _LASTING_FAULTS:
                raise
            if listed_stamp is not None:
                self._check_visible(Path(path).parent)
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

    @cached_property
    def _root(self) -> str:
        return str(self.root)

    def _file(self, locator: str) -> str:
        # Building a Path for every photo would cost more than reading it.
        return as_stored(os.path.join(self._root, locator))  # noqa: PTH118


class Folder(PhotoFiles):
    @classmethod
    def takes(cls, path: Path, *, is_folder: bool) -> bool:
        return is_folder

    @property
    def root(self) -> Path:
        return self.path

    def list_photos(self) -> Iterator[ListedPhoto]:
        """Files of every kind are listed, so that the job can say which it did not use."""
        depth = len(self.path.parts)
        for file in walk_files(self.path):
            locator = "/".join(file.parts[depth:])
            yield ListedPhoto(locator, locator)

    def check_listed(self, locators: Iterable[str], count: int) -> None:
        if not any(map(is_photo_name, locators)):
            raise InputError(f"There is no JPEG, PNG or WebP file under {self.path}.")

    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        if not is_photo_name(locator):
            raise UnreadableImageError("not a JPEG, PNG or WebP file")
        return super().read(locator, listed_stamp)

    def position(
        self, listed: tuple[float, float] | None, tags: Tags
    ) -> tuple[float, float] | Rejection:
        if tags.latitude is None or tags.longitude is None:
            return Rejection(State.NO_POSITION, tags.position_fault or "it has no GPS position")
        return tags.latitude, tags.longitude


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _stamp_of(stat: os.stat_result) -> str:
    # An editor of tags can keep the first two. A copy of the file changes the others.
    return f"{stat.st_size}:{stat.st_mtime_ns}|{stat.st_ctime_ns}:{stat.st_ino}"
