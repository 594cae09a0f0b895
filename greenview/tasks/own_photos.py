"""Reading the user's own photo files, which stay where they are."""

import os
from pathlib import Path

from greenview import environment
from greenview.errors import BlockedError, UnreadableImageError
from greenview.imagery.loose_files import MAX_FILE_BYTES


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
