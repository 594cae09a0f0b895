"""What the stages of one process share: database, store, loaded models and provider clients."""

import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from cachetools import LRUCache

from greenview import environment
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.providers import book_requests, book_until
from greenview.errors import ModelError, UnavailableError
from greenview.imagery.store import ImageStore
from greenview.models.devices import needing_torch
from greenview.models.folder import HUB_PREFIX, ModelFolder, open_model_of_job
from greenview.models.greenery.contract import METHOD_VERSION, Scorer
from greenview.settings import MODEL_OPTIONS
from greenview.sources.contract import Client
from greenview.sources.registry import provider_named
from greenview.tasks.earlier_jobs import refuse_if_earlier

if TYPE_CHECKING:
    from greenview.models.depth import DepthEstimator
    from greenview.models.greenery.overlays import Painter
    from greenview.models.preference import Preference


# A worker that cannot serve a job must not hold it up for those that can.
_REFUSAL_WAIT_S = 1.0
_LOADED_MODELS = 8
# A process books this much of the provider's time at once, so that a request costs no query.
_BOOKING_S = 0.1
_DAY_S = 86_400
# A sudden run of tiles can bring on a block, so after this many they go at one a second.
_TILES_AT_ONCE = 20


class Context:
    """Everything is loaded on first use, so a process that forks can create one beforehand."""

    def __init__(self, database: Database, device: str = "cpu") -> None:
        self.database = database
        self.device = device
        self.lease_s = environment.lease_s()
        self.stopping = threading.Event()
        self._models: LRUCache[tuple[str, ...], object] = LRUCache(_LOADED_MODELS)
        self._clients: dict[str, Client] = {}
        self._loading = threading.Lock()

    @cached_property
    def store(self) -> ImageStore:
        return ImageStore(environment.store_url())

    def client(self, name: str) -> Client:
        """This process's client of a provider. A missing key is a BlockedError."""
        with self._loading:
            if name not in self._clients:
                provider = provider_named(name)
                rate = environment.requests_per_s(name) or provider.requests_per_s
                self._clients[name] = provider.connect(SharedGate(self.database, name, rate))
            return self._clients[name]

    def scorer(self, job: Job) -> Scorer:
        return self._loaded_for(job, _open_scorer, "greenery")

    def painter(self, job: Job) -> "Painter":
        from greenview.models.greenery.overlays import Painter

        return Painter(self.scorer(job), self._folder(job, "greenery"))

    def depth_estimator(self, job: Job) -> "DepthEstimator":
        from greenview.models.depth import open_depth

        return self._loaded_for(job, open_depth, "depth", "greenery")

    def preference(self, job: Job) -> "Preference":
        from greenview.models.preference import open_preference

        return self._loaded_for(job, open_preference, "preference")

    def load_model(self, model: ModelFolder) -> None:
        """Load a greenery model ahead of any job, so that a missing device is an error at once."""
        with self._loading:
            self._models[(model.hash,)] = _open_scorer(model, self.device)

    def check_serves(self, job: Job) -> None:
        """Raise now what would otherwise only hold the job up."""
        if job.method > METHOD_VERSION:
            check_method(job)
        self.scorer(job)

    def _loaded_for[Loaded](self, job: Job, load: Callable[..., Loaded], *tasks: str) -> Loaded:
        key = tuple(job.model_hashes[task] for task in tasks)
        with self._loading:
            if key not in self._models:
                try:
                    self._models[key] = load(*(self._folder(job, t) for t in tasks), self.device)
                except ModelError as error:
                    raise refusal(str(error)) from None
            return cast(Loaded, self._models[key])

    def _folder(self, job: Job, task: str) -> ModelFolder:
        wanted = job.model_hashes[task]
        files = job.model_files.get(wanted)
        name = job.settings[MODEL_OPTIONS[task]]
        if files:
            name = (HUB_PREFIX if name.startswith(HUB_PREFIX) else "") + self._unpack(wanted, files)
        model = open_model_of_job(name, task, wanted)
        if model.hash != wanted:
            raise ModelError(
                f"it has other weights ({model.hash[:12]}) than the job ({wanted[:12]}). "
                "Install the same release of greenview everywhere."
            )
        return model

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="greenview-")

    def _unpack(self, model_hash: str, files: Mapping[str, str]) -> str:
        folder = Path(self._scratch.name, model_hash)
        folder.mkdir(exist_ok=True)
        for name, sha256 in files.items():
            # The names come from the database, and must not lead out of the folder.
            file = folder.joinpath(*(part for part in name.split("/") if part.strip(".")))
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                file.write_bytes(self.store.get(sha256))
            except FileNotFoundError:
                raise ModelError(
                    "the job's model is not in its store. Give `submit` and every worker the "
                    "same GREENVIEW_STORE."
                ) from None
        return str(folder)


class SharedGate:
    """A provider's limits, kept in the database so that they hold over all workers and jobs."""

    def __init__(self, database: Database, provider: str, requests_per_s: float) -> None:
        self._database = database
        self._provider, self._tiles = provider, f"{provider} tiles"
        self._requests_per_booking = max(1, int(requests_per_s * _BOOKING_S))
        self._booking_s = self._requests_per_booking / requests_per_s
        self._left = 0
        self._valid_until = 0.0
        self._turn = threading.Lock()

    def __call__(self) -> None:
        """Return when one more request is allowed."""
        with self._turn:
            # Unused requests lapse, or idle workers could save them up and spend them together.
            if not self._left or time.monotonic() > self._valid_until:
                with self._database.write() as connection:
                    wait_s = book_requests(connection, self._provider, self._booking_s)
                time.sleep(wait_s or 0)
                self._left = self._requests_per_booking
                self._valid_until = time.monotonic() + self._booking_s
            self._left -= 1

    def take_tile(self, per_day: int) -> bool:
        """Each tile books its share of a day, up to a day ahead. So they come back one by one."""
        with self._database.write() as connection:
            if book_requests(connection, self._tiles, _DAY_S / per_day, _DAY_S) is None:
                return False
            wait_s = book_requests(connection, f"{self._tiles} pace", 1.0) or 0
        time.sleep(max(wait_s - _TILES_AT_ONCE, 0))
        return True

    def stop_tiles(self) -> None:
        with self._database.write() as connection:
            book_until(connection, self._tiles, 2 * _DAY_S)


def card_slots(device: str) -> int:
    """Give how many batches a card takes at once. A device that is not there is an error."""
    with needing_torch(device):
        from greenview.models.torch_runtime import card_processes
    return card_processes(device)


def _open_scorer(model: ModelFolder, device: str) -> Scorer:
    from greenview.models.greenery.scorer import open_scorer

    return open_scorer(model, device)


def check_method(job: Job) -> None:
    refuse_if_earlier(job)
    if job.method != METHOD_VERSION:
        raise refusal(
            f"it scores by method version {METHOD_VERSION} and the job by {job.method}. "
            "Install the same release of greenview everywhere."
        )


def refusal(why: str) -> UnavailableError:
    return UnavailableError(
        f"The worker on {environment.host_name()} refuses this job: {why}", _REFUSAL_WAIT_S
    )
