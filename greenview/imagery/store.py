"""Images, kept under the SHA-256 of their bytes."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from greenview.errors import BlockedError, UnavailableError
from greenview.imagery.storage import FolderStorage, RemoteStorage, Storage

_MARKER = "greenview-store.json"
_FORMAT = 1


class ImageStore:
    """A folder or an fsspec URL. Any number of threads, processes and machines may share it."""

    def __init__(self, url: str) -> None:
        self._storage: Storage
        if "://" in url:
            self._storage = RemoteStorage(url)
        else:
            self._storage = FolderStorage(Path(url).expanduser().absolute())
        self._marked = False

    def put(self, data: bytes) -> str:
        """Store bytes and return their SHA-256 in hex. A damaged copy is replaced."""
        sha256 = hashlib.sha256(data).hexdigest()
        with self._reporting("write to"):
            self._check_format(create=True)
            # Writing without looking first costs one request, and repairs a damaged copy.
            self._storage.write(_name(sha256), data)
        return sha256

    def get(self, sha256: str) -> bytes:
        """Read stored bytes. Raises FileNotFoundError if they are absent or damaged."""
        data = self._intact(sha256)
        if data is None:
            raise FileNotFoundError(f"The image store {self._storage} has no intact {sha256}")
        return data

    def get_many(self, hashes: Sequence[str]) -> list[bytes | None]:
        """Read several, in order, with None for each that is absent or damaged."""
        if self._storage.parallel_reads == 1:
            return [self._intact(sha256) for sha256 in hashes]
        with ThreadPoolExecutor(self._storage.parallel_reads) as pool:
            return list(pool.map(self._intact, hashes))

    def check_writable(self) -> None:
        """Raise UnavailableError unless a file the size of an image can be stored now."""
        probe = f"probe-{uuid.uuid4().hex}"
        with self._reporting("write to"):
            self._check_format(create=True)
            self._storage.write(probe, bytes(1 << 16))
            self._storage.discard(probe)

    def _intact(self, sha256: str) -> bytes | None:
        with self._reporting("read"):
            data = self._storage.read(_name(sha256))
            if data is not None and hashlib.sha256(data).hexdigest() == sha256:
                return data
            # In a store of another format everything looks absent, and would be bought again.
            self._check_format(create=False)
        return None

    def _check_format(self, *, create: bool) -> None:
        if self._marked:
            return
        marker = self._storage.read(_MARKER)
        if marker:
            if _format_of(marker) != _FORMAT:
                raise BlockedError(
                    f"{_MARKER} in the image store {self._storage} does not say format {_FORMAT}. "
                    "Upgrade greenview, or set GREENVIEW_STORE to another place."
                )
            self._marked = True
        elif create:
            self._storage.write(_MARKER, json.dumps({"format": _FORMAT}).encode())
            self._marked = True

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnavailableError(
                f"Cannot {action} the image store {self._storage}: {error.strerror or error}"
            ) from None


def _name(sha256: str) -> str:
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise ValueError(f"{sha256!r} is not a SHA-256 in hex")
    # 4,096 folders hold 100 million images at about 25,000 each.
    return f"{sha256[:3]}/{sha256}"


def _format_of(marker: bytes) -> object:
    try:
        return json.loads(marker)["format"]
    except (ValueError, KeyError, TypeError):
        return None
