"""What the stand-in providers share: faults, counters and pictures."""

import io
import random
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache
from typing import ClassVar, Literal, Self

from PIL import Image

from tests.photos import street_photo
from tests.standins.server import Request, Response, Server
from tests.standins.world import KYOTO, Site, World, draws

Fault = Literal["throttle", "outage", "refused key", "stall", "cut body"]
PASSING_FAULTS: tuple[Fault, ...] = ("throttle", "outage", "stall", "cut body")


def jpeg(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return encoded.getvalue()


@lru_cache(maxsize=256)
def drawn_photo(name: str, size: tuple[int, int]) -> bytes:
    seed, green, *_ = draws(name)
    return jpeg(street_photo(int(seed * 2**32), size, green=0.05 + 0.4 * green))


class StandIn(ABC):
    """A provider's API and its image host, on two loopback ports. Use it as a context manager.

    Set these at any time:

    - `fault` spoils every reply; `flakiness` is the share spoilt by a random passing fault;
    - `delay_s` is the wait before each reply; `stall_s` the silence before a stall hangs up;
    - `gone` holds ids that searches still list but whose images have been removed;
    - `spoilt` gives, by an image's name, the reply that it gets in place of its picture.

    `requests` counts by kind ("tile", "search", "lookup", "image"), spoilt ones included.
    `downloads` counts, by image, the times that it was sent whole.
    `log` holds the latest requests. With `tile_reply`, every tile is answered so.
    With `photos`, each image is one of those JPEGs, with a comment that makes its bytes its own.
    """

    name: ClassVar[str]
    tile_reply: Response | None = None

    def __init__(
        self,
        world: World | None = None,
        *,
        photos: Sequence[bytes] = (),
        delay_s: float = 0.0,
        flakiness: float = 0.0,
        seed: int = 0,
    ) -> None:
        self.world = world or World(KYOTO, seed=seed)
        self.photos, self.delay_s, self.flakiness = photos, delay_s, flakiness
        self.fault: Fault | None = None
        self.stall_s = 0.2
        self.gone: set[str] = set()
        self.spoilt: dict[str, Response] = {}
        self.requests: Counter[str] = Counter()
        self.downloads: Counter[str] = Counter()
        self.log: list[tuple[str, Request]] = []
        self._random = random.Random(seed)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._servers = ExitStack()
        self.api = self._servers.enter_context(Server(self._answer))
        self.assets = self._servers.enter_context(Server(self._answer))
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()

    @property
    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that point greenview here."""

    @abstractmethod
    def _kind(self, request: Request) -> str: ...

    @abstractmethod
    def _reply(self, kind: str, request: Request) -> Response: ...

    @abstractmethod
    def _complain(self, kind: str, fault: Fault) -> Response:
        """The provider's own way to throttle, be down or refuse a key."""

    def _photo(self, name: str, site: Site) -> bytes:
        return drawn_photo(name, (1024, 512) if site.panorama else (480, 360))

    def _image(self, name: str, site: Site) -> Response:
        if name in self.spoilt:
            return self.spoilt[name]
        if self.photos:
            photo = self.photos[int(draws(name)[0] * len(self.photos))]
        else:
            photo = self._photo(name, site)
        comment = b"\xff\xfe" + (len(name.encode()) + 2).to_bytes(2) + name.encode()
        return Response(200, photo[:2] + comment + photo[2:], "image/jpeg", {"X-Image": name})

    def _answer(self, request: Request) -> Response:
        kind = self._kind(request)
        with self._lock:
            self.requests[kind] += 1
            self.log.append((kind, request))
            if len(self.log) > 20_000:
                del self.log[:10_000]
            fault = self.fault
            if fault is None and self._random.random() < self.flakiness:
                fault = self._random.choice(PASSING_FAULTS)
        time.sleep(self.delay_s)
        if fault == "stall":
            self.api.closing.wait(self.stall_s)
            return Response(200, delivery="dropped")
        if kind == "tile" and self.tile_reply:
            return self.tile_reply
        if fault == "cut body":
            return self._reply(kind, request)._replace(delivery="cut")
        response = self._complain(kind, fault) if fault else self._reply(kind, request)
        if "X-Image" in response.headers:
            with self._lock:
                self.downloads[response.headers["X-Image"]] += 1
        return response
