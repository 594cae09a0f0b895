"""Images, kept under the SHA-256 of their bytes in a folder or a bucket."""

import hashlib
import json
import os
import re
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from greenview.errors import BlockedError, InputError, UnavailableError

_MARKER = "greenview-store.json"
_FORMAT = 1

# These show an object only once all of it has arrived.
_OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "az", "abfs")
_CONNECTIONS = 16
# The pipeline waits and tries again by itself, so a dead server should be reported soon.
_S3_CONFIG = {
    "connect_timeout": 5,
    "read_timeout": 30,
    "retries": {"total_max_attempts": 1},
    "max_pool_connections": 4 * _CONNECTIONS,
}


class Storage(Protocol):
    """Named files. Every failure is an OSError. Neither that nor `str()` holds a credential."""

    parallel_reads: int

    def read(self, name: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""

    def write(self, name: str, data: bytes) -> None: ...

    def discard(self, name: str) -> None:
        """Remove a file, where that is allowed."""


class FolderStorage:
    parallel_reads = 1

    def __init__(self, root: Path) -> None:
        self._root = root

    def __str__(self) -> str:
        return str(self._root)

    def read(self, name: str) -> bytes | None:
        try:
            return (self._root / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes) -> None:
        partial_name = _partial_name(name)
        partial = self._root / partial_name
        try:
            try:
                partial.write_bytes(data)
            except FileNotFoundError:
                partial.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(data)
            partial.replace(self._root / name)
        except OSError:
            self.discard(partial_name)
            # Windows cannot replace a file that is being read, which is fine if it is the same.
            if self.read(name) != data:
                raise

    def discard(self, name: str) -> None:
        with suppress(OSError):
            (self._root / name).unlink()


class RemoteStorage:
    parallel_reads = _CONNECTIONS

    def __init__(self, url: str) -> None:
        self._url = url
        self._protocol = url.partition("://")[0]
        self._lock = threading.Lock()
        self._connections: dict[int, tuple[Any, str]] = {}
        self._failures: tuple[type[Exception], ...] = (OSError,)

    def __str__(self) -> str:
        return re.sub(r"(?<=://).*@", "", self._url).partition("?")[0]

    def read(self, name: str) -> bytes | None:
        files, root = self._connect()
        with self._plain_errors():
            try:
                return bytes(files.cat_file(f"{root}/{name}"))
            except FileNotFoundError as error:
                if _s3_code(error) == "NoSuchBucket":
                    raise
                return None

    def write(self, name: str, data: bytes) -> None:
        files, root = self._connect()
        path = f"{root}/{name}"
        with self._plain_errors():
            if self._protocol in _OBJECT_STORES:
                files.pipe_file(path, data)
                return
            partial = _partial_name(path)
            files.makedirs(path.rpartition("/")[0], exist_ok=True)
            files.pipe_file(partial, data)
            files.mv(partial, path)

    def discard(self, name: str) -> None:
        files, root = self._connect()
        with suppress(*self._failures):
            files.rm_file(f"{root}/{name}")

    def _connect(self) -> tuple[Any, str]:
        """The file system and the store's path in it. Connections do not survive a fork."""
        with self._lock:
            if os.getpid() not in self._connections:
                self._connections[os.getpid()] = self._open()
            return self._connections[os.getpid()]

    def _open(self) -> tuple[Any, str]:
        import fsspec

        is_s3 = self._protocol in ("s3", "s3a")
        if is_s3 and "@" in self._url:
            raise InputError(
                "Take the credentials out of the image store's URL, and set "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
            )
        options = {"config_kwargs": _S3_CONFIG} if is_s3 else {}
        try:
            with self._plain_errors():
                files, root = fsspec.url_to_fs(self._url, skip_instance_cache=True, **options)
        except (ImportError, ValueError):
            need = "s3fs" if is_s3 else f"fsspec's package for {self._protocol}://"
            raise InputError(f"The image store {self} needs {need} installed.") from None
        if is_s3:
            from aiohttp import ClientError as TransferError
            from botocore.exceptions import BotoCoreError, ClientError

            self._failures = (OSError, BotoCoreError, ClientError, TransferError)
            files.retries = 2
        return files, root.rstrip("/")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """Name a failure without quoting it, since servers and clients quote keys and URLs."""
        try:
            yield
        except self._failures as error:
            raise OSError(_s3_code(error) or type(error).__name__) from None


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


def _partial_name(name: str) -> str:
    return f"{name}.{uuid.uuid4().hex}.part"


def _s3_code(error: BaseException) -> str | None:
    reply = getattr(error.__cause__ or error, "response", None)
    return reply.get("Error", {}).get("Code") if isinstance(reply, dict) else None


def _format_of(marker: bytes) -> object:
    try:
        return json.loads(marker)["format"]
    except (ValueError, KeyError, TypeError):
        return None
