"""What the providers' clients share: HTTP, keys and addresses, and reading JSON replies.

Every request is bounded in time and size, and no error or log line holds a key.
"""

import json
import logging
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.cookiejar import DefaultCookiePolicy
from importlib.metadata import version
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.models import REDIRECT_STATI

from greenview.errors import BlockedError, ThrottledError, UnavailableError
from greenview.states import Rejection, State

_CONNECTIONS_PER_HOST = 64
_REDIRECTS = 4
_LONGEST_WAIT_S = 3600.0
_SILENT = "did not answer in time"
_IMAGE_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"RIFF")
_SECRET_PARAMETER = re.compile(r"(?<=[?&])(key|signature|access_token)=[^&\s\"']+")


class TimedOutError(UnavailableError):
    """A server took the request and gave no answer in time. It may manage a smaller one."""


@dataclass(frozen=True, slots=True)
class Limits:
    """What one request may take. `read_s` is the longest silence."""

    connect_s: float = 10.0
    read_s: float = 30.0
    total_s: float = 120.0
    reply_bytes: int = 48 << 20


class Reply(NamedTuple):
    """An answer from `host`. A body over the size limit is dropped, and `oversized` says so."""

    host: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    oversized: bool = False

    def json(self) -> Any:
        """The body as JSON, or None if it is something else."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    def unavailable(self, problem: str | None = None) -> UnavailableError:
        if problem is None and self.status == 429:
            return self.throttled()
        if problem is None and self.status == 200:
            problem = "sent something other than what was asked for"
        kind = TimedOutError if self.status in (408, 504) else UnavailableError
        return kind(*self._complaint(problem or "cannot answer"))

    def throttled(self, problem: str = "is throttling requests") -> ThrottledError:
        return ThrottledError(*self._complaint(problem))

    def _complaint(self, problem: str) -> tuple[str, float | None]:
        retry_after_s = _seconds_until(self.headers.get("Retry-After", ""))
        return f"{self.host} {problem} (HTTP {self.status}).", retry_after_s

    def image(self) -> bytes | Rejection:
        """The picture, or why there is none. Raises UnavailableError for what may pass."""
        if self.oversized:
            return Rejection(State.UNREADABLE, f"the file at {self.host} is too large to fetch")
        if self.status in (404, 410):
            return Rejection(State.UNREADABLE, f"{self.host} no longer has this image")
        if 400 <= self.status < 500 and self.status not in (408, 425, 429):
            return Rejection(State.FAILED, f"{self.host} refused this image (HTTP {self.status})")
        if self.status != 200:
            raise self.unavailable()
        if not self.body.startswith(_IMAGE_STARTS):
            if self.headers.get("Content-Type", "").startswith("image/"):
                return Rejection(State.UNREADABLE, f"the file at {self.host} is not a photo")
            raise self.unavailable()
        # With neither header, a dropped connection looks like the end of the body.
        framed = "Content-Length" in self.headers or "Transfer-Encoding" in self.headers
        if not framed and self.body[0] == 0xFF and b"\xff\xd9" not in self.body[-1024:]:
            raise self.unavailable("sent only part of an image")
        return self.body


class _OversizedError(Exception):
    """Ends a request, and its redirects, at a body over the size limit."""


class _Session(requests.Session):
    """Takes proxies and certificates from the environment, but no cookie and no `.netrc`."""

    def __init__(self) -> None:
        super().__init__()
        self.headers["User-Agent"] = f"greenview/{version('greenview')}"
        self.headers["Accept-Encoding"] = "gzip"
        self.max_redirects = _REDIRECTS
        self.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        # Without any, a login from `.netrc` would replace a provider's token.
        self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(pool_connections=32, pool_maxsize=_CONNECTIONS_PER_HOST))

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: object) -> None:
        prepared_request.headers.pop("Authorization", None)

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        with suppress(UnicodeError):
            target: str | None = super().get_redirect_target(resp)
            if target and is_web_address(resolve_link(resp.url, target)):
                return target
        return None


class Web:
    """Keep-alive connections that any number of threads may share."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self._session = _Session()

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> Reply:
        """Make exactly one request. It may hold a key, so no redirect is followed."""
        return self._get(url, headers, follow=False)

    def get_image(self, link: str) -> bytes | Rejection:
        """Fetch an image from a link that a provider gave. No key goes with it."""
        try:
            if is_web_address(link):
                reply = self._get(link, None, follow=True)
                if reply.status not in REDIRECT_STATI or "Location" not in reply.headers:
                    return reply.image()
        except requests.TooManyRedirects:
            return Rejection(State.FAILED, "the image's link redirects without end")
        return Rejection(State.UNREADABLE, "the image's link is not an http(s) address")

    def _get(self, url: str, headers: Mapping[str, str] | None, *, follow: bool) -> Reply:
        deadline = time.monotonic() + self._limits.total_s
        replies: list[Reply] = []

        # A hook sees each reply first. The session would read a redirect's body without limit.
        def receive(response: requests.Response, **_: object) -> None:
            with response:
                body = self._read(response.raw, deadline)
            status, oversized = response.status_code, body is None
            replies.append(
                Reply(_host(response.url), status, response.headers, body or b"", oversized)
            )
            if oversized:
                raise _OversizedError

        try:
            with suppress(_OversizedError):
                self._session.get(
                    url,
                    headers=headers,
                    stream=True,
                    timeout=(self._limits.connect_s, self._limits.read_s),
                    allow_redirects=follow,
                    hooks={"response": receive},
                )
            return replies[-1]
        except requests.TooManyRedirects:
            raise
        except (OSError, urllib3.exceptions.HTTPError) as error:
            problem = _describe(error)
        if replies:
            url = resolve_link(f"//{replies[-1].host}", replies[-1].headers.get("Location", ""))
        # Raised out here because the library's error quotes the URL, and must not be chained.
        raise (TimedOutError if problem == _SILENT else UnavailableError)(
            f"{_host(url)} {problem}."
        )

    def _read(self, stream: urllib3.BaseHTTPResponse, deadline: float) -> bytes | None:
        chunks, size = [], 0
        # read1 returns what has arrived, so a trickle cannot outlast the deadline.
        while chunk := stream.read1(1 << 18, decode_content=True):
            chunks.append(chunk)
            size += len(chunk)
            if size > self._limits.reply_bytes:
                return None
            if time.monotonic() > deadline:
                raise TimeoutError
        return b"".join(chunks)


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def is_web_address(link: str) -> bool:
    try:
        parts = urlsplit(link)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def resolve_link(base: str, link: str) -> str:
    """Make a link absolute. One that cannot be parsed is left for `get_image` to reject."""
    try:
        return urljoin(base, link)
    except ValueError:
        return link


def quotable(message: object, *keys: str | None) -> str:
    """A server's own words, short enough to show and without any key that they repeat."""
    text = _SECRET_PARAMETER.sub(r"\1=***", str(message))
    for key in filter(None, keys):
        text = text.replace(key, "***").replace(quote(key, safe=""), "***")
    return " ".join(text.split())[:300].rstrip(".")


def _describe(error: Exception) -> str:
    if isinstance(error, requests.ReadTimeout | urllib3.exceptions.TimeoutError | TimeoutError):
        return _SILENT
    if isinstance(error, requests.exceptions.SSLError):
        return "failed to set up TLS; behind a proxy, set REQUESTS_CA_BUNDLE to its certificate"
    if isinstance(error, urllib3.exceptions.HTTPError):
        return "sent only part of its reply"
    return "cannot be reached, or dropped the connection"


def _seconds_until(retry_after: str) -> float | None:
    try:
        if retry_after.strip().isdecimal():
            seconds = float(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return None
    return min(max(seconds, 0.0), _LONGEST_WAIT_S)


def optional_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip().strip("\"'")
    # Left to the HTTP library, such a key would be quoted in its error.
    if not re.fullmatch("[!-~]*", key):
        raise BlockedError(f"{variable} holds a space or another character that no key has.")
    return key or None


def required_key(variable: str, what: str) -> str:
    key = optional_key(variable)
    if key is None:
        raise BlockedError(f"Set {variable} to {what}, on each machine that fetches images.")
    return key


def base_address(variable: str, default: str) -> str:
    address = os.environ.get(variable, "").strip().rstrip("/") or default
    if not is_web_address(address) or "?" in address:
        raise BlockedError(f"{variable} must be an address like {default}")
    return address


def value_at(reply: object, *path: str | int) -> object:
    for step in path:
        if isinstance(reply, dict):
            reply = reply.get(step)
        elif isinstance(reply, list) and isinstance(step, int) and step < len(reply):
            reply = reply[step]
        else:
            return None
    return reply


def text_at(reply: object, *path: str | int) -> str | None:
    """Text, or a whole number as text, without the characters that a database would refuse."""
    value = value_at(reply, *path)
    if not isinstance(value, str | int) or isinstance(value, bool):
        return None
    return str(value).encode(errors="replace").decode().replace("\0", "").strip() or None


def number_at(reply: object, *path: str | int) -> float | None:
    try:
        number = float(str(value_at(reply, *path)))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def heading_at(reply: object, *path: str | int) -> float | None:
    """Degrees from north. Devices write -1 where they have no compass."""
    heading = number_at(reply, *path)
    return None if heading is None or heading == -1 else heading % 360


def position(latitude: float | None, longitude: float | None) -> tuple[float, float] | None:
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return latitude, longitude


def point_at(reply: object, key: str) -> tuple[float, float] | None:
    """The (latitude, longitude) of a GeoJSON point."""
    coordinates = value_at(reply, key, "coordinates")
    return position(number_at(coordinates, 1), number_at(coordinates, 0))


def _hide_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = _SECRET_PARAMETER.sub(r"\1=***", record.getMessage()), None
    return True


# urllib3 logs the URLs that it requests, and Google's and those of Mapillary's tiles hold the key.
for _logger in ("urllib3.connectionpool", "urllib3.connection"):
    logging.getLogger(_logger).addFilter(_hide_keys)
