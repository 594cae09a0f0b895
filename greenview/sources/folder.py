"""The user's photos and videos as files: one video, or a folder of either."""

import errno
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING

from greenview import environment
from greenview.errors import BlockedError, InputError, UnreadableImageError
from greenview.imagery.files import (
    MAX_FILE_BYTES,
    is_document_name,
    is_photo_name,
    is_video_name,
    walk_files,
)
from greenview.imagery.tags import Tags
from greenview.settings import as_stored
from greenview.sources.contract import ListedPhoto, OwnPhotos, UnplacedError
from greenview.sources.downloads import described_in
from greenview.states import Rejection, State

if TYPE_CHECKING:
    from greenview.sources.video import FrameReader

# A moment or a span of a video, in seconds, as a browser takes it after a file's name.
_FRAMES = re.compile(r"(.+)#t=(\d+\.\d+),(\d+\.\d+)")
# Any other, such as a network drive's, is worth another try.
_LASTING_FAULTS = {
    *(errno.ENOENT, errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.EISDIR),
    *(errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO, errno.EINVAL),
}


class PhotoFiles(OwnPhotos):
    """A photo's locator is its path, from `root` unless it is absolute. A frame's adds a time."""

    stored_image_bytes = 400_000
    _reader: "FrameReader | None" = None

    @abstractmethod
    def list_files(self) -> Iterator[ListedPhoto]:
        """List the photos, and each video as a whole."""

    def list_photos(self) -> Iterator[ListedPhoto]:
        unplaced = []
        for file in self.list_files():
            by_gpx = self.placing.gpx and is_photo_name(file.locator)
            if file.latitude is None and (by_gpx or is_video_name(file.locator)):
                unplaced.append(file)
            else:
                yield file
        if unplaced:
            from greenview.sources.rides import place_on_tracks

            yield from place_on_tracks(unplaced, self.root, self.placing)

    def is_stored(self, locator: str) -> bool:
        return "#t=" in locator and _FRAMES.fullmatch(locator) is not None

    def position(
        self, listed: tuple[float, float] | None, tags: Tags
    ) -> tuple[float, float] | Rejection:
        if listed:
            return listed
        if tags.latitude is None or tags.longitude is None:
            fault = tags.position_fault or "it has no GPS position"
            nor = ", and the GPX track has none for its time" if self.placing.gpx else ""
            return Rejection(State.NO_POSITION, fault + nor)
        return tags.latitude, tags.longitude

    def stamp(self, locator: str) -> str | None:
        if self.is_stored(locator):
            # A copy of a video is not worth decoding again to see that it is the same.
            stamp = self.stamp(locator.rpartition("#")[0])
            return stamp and stamp.partition("|")[0]
        try:
            return _stamp_of(os.stat(self._file(locator)))  # noqa: PTH116
        except (OSError, ValueError):
            return None

    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        if self.is_stored(locator) or is_video_name(locator):
            return self._read_video(locator, listed_stamp)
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

    def _read_video(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        from greenview.sources.rides import NO_TRACK
        from greenview.sources.video import FrameReader, read_video

        frames = _FRAMES.fullmatch(locator)
        file, stamp = Path(self._file(frames[1] if frames else locator)), self.stamp(locator)
        if stamp is None:
            if listed_stamp is not None:
                self._check_visible(file.parent)
            raise UnreadableImageError("the video is not there")
        if frames is None:
            # A whole video is listed only to record why frames are missing.
            if (video := read_video(file)).is_cut:
                raise UnreadableImageError(f"it is cut short after {video.frame_times[-1]:.0f} s")
            raise UnplacedError(NO_TRACK)
        if listed_stamp and listed_stamp.partition(":")[0] != stamp.partition(":")[0]:
            raise UnreadableImageError("the video has changed; run the job again")
        if self._reader is None or self._reader.file != file:
            self._reader = FrameReader(file)
        return self._reader.sharpest(float(frames[2]), float(frames[3])), stamp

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

    def list_files(self) -> Iterator[ListedPhoto]:
        """Files of every kind are listed, so that the job can say which it did not use."""
        depth, described = len(self.path.parts), described_in(self.path)
        for file in walk_files(self.path):
            locator = "/".join(file.parts[depth:])
            # The tracks and tables that place the pictures are not pictures that were left out.
            if not ((described or self.placing.gpx) and is_document_name(locator)):
                yield described.get(locator) or ListedPhoto(locator, locator)

    def check_listed(self, locators: Iterable[str], count: int) -> None:
        if not any(is_photo_name(name) or self.is_stored(name) for name in locators):
            raise InputError(
                f"There is no JPEG, PNG, WebP, HEIC or TIFF file under {self.path}, "
                "and no MP4 or MOV video with a GPS track."
            )

    def read(self, locator: str, listed_stamp: str | None) -> tuple[bytes, str]:
        if not (is_photo_name(locator) or is_video_name(locator) or self.is_stored(locator)):
            raise UnreadableImageError("not a JPEG, PNG, WebP, HEIC or TIFF file")
        return super().read(locator, listed_stamp)


class VideoFile(PhotoFiles):
    @classmethod
    def takes(cls, path: Path, *, is_folder: bool) -> bool:
        return not is_folder and is_video_name(path.name)

    def list_files(self) -> Iterator[ListedPhoto]:
        yield ListedPhoto(self.path.name, self.path.name)

    def check_listed(self, locators: Iterable[str], count: int) -> None:
        try:
            if not any(map(self.is_stored, locators)):
                self.read(self.path.name, None)
        except UnreadableImageError as error:
            raise InputError(f"{self.path} gives no frames: {error}.") from None


def _without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _stamp_of(stat: os.stat_result) -> str:
    # An editor of tags can keep the first two. A copy of the file changes the others.
    return f"{stat.st_size}:{stat.st_mtime_ns}|{stat.st_ctime_ns}:{stat.st_ino}"
