"""What the stages of one process share: database, store, loaded models and provider clients."""

import tempfile
import threading
from functools import cached_property
from pathlib import Path

from greenview import environment
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.errors import ModelError, UnavailableError
from greenview.imagery.contract import Provider
from greenview.imagery.store import ImageStore
from greenview.models.contract import METHOD_VERSION, Scorer
from greenview.models.folder import ModelFolder, open_model
from greenview.tasks.gate import SharedGate

# A worker that cannot serve a job must not hold it up for those that can.
_REFUSAL_WAIT_S = 1.0
_LOADED_MODELS = 4
# Threads that feed one card, so that it works while others read files and record results.
GPU_THREADS = 4


class Context:
    """Everything is loaded on first use, so a process that forks can create one beforehand."""

    def __init__(self, database: Database, device: str = "cpu") -> None:
        self.database = database
        self.device = device
        self.lease_s = environment.lease_s()
        self.stopping = threading.Event()
        self._scorers: dict[str, Scorer] = {}
        self._providers: dict[str, Provider] = {}
        self._loading = threading.Lock()

    @cached_property
    def store(self) -> ImageStore:
        return ImageStore(environment.store_url())

    def provider(self, name: str) -> Provider:
        from greenview.imagery.providers import PROVIDERS, open_provider

        with self._loading:
            if name not in self._providers:
                rate = environment.requests_per_s(name) or PROVIDERS[name].requests_per_s
                self._providers[name] = open_provider(name, SharedGate(self.database, name, rate))
            return self._providers[name]

    def scorer(self, job: Job) -> Scorer:
        with self._loading:
            if job.model_hash not in self._scorers:
                try:
                    self._keep_scorer(self._model_of(job))
                except ModelError as error:
                    raise refusal(str(error)) from None
            return self._scorers[job.model_hash]

    def load_model(self, model: ModelFolder) -> None:
        """Load a model ahead of its job, so that a missing device stops the job from starting."""
        with self._loading:
            self._keep_scorer(model)

    def check_serves(self, job: Job) -> None:
        """Raise now what would otherwise only hold the job up."""
        check_method(job)
        self.scorer(job)

    def _keep_scorer(self, model: ModelFolder) -> None:
        from greenview.models.scorer import open_scorer

        if len(self._scorers) >= _LOADED_MODELS:
            del self._scorers[next(iter(self._scorers))]
        self._scorers[model.hash] = open_scorer(model, self.device)

    def _model_of(self, job: Job) -> ModelFolder:
        model = open_model(self._unpack(job) if job.model_files else job.settings["model"])
        if model.hash != job.model_hash:
            raise ModelError(
                f"it has other weights ({model.hash[:12]}) than the job ({job.model_hash[:12]}). "
                "Install the same release of greenview everywhere."
            )
        return model

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="greenview-")

    def _unpack(self, job: Job) -> str:
        folder = Path(self._scratch.name, job.model_hash)
        folder.mkdir(exist_ok=True)
        for name, sha256 in job.model_files.items():
            try:
                (folder / Path(name).name).write_bytes(self.store.get(sha256))
            except FileNotFoundError:
                raise ModelError(
                    "the job's model is not in its store. Give `submit` and every worker the "
                    "same GREENVIEW_STORE."
                ) from None
        return str(folder)


def check_method(job: Job) -> None:
    if job.method != METHOD_VERSION:
        raise refusal(
            f"it scores by method version {METHOD_VERSION} and the job by {job.method}. "
            "Install the same release of greenview everywhere."
        )


def refusal(why: str) -> UnavailableError:
    return UnavailableError(
        f"The worker on {environment.host_name()} refuses this job: {why}", _REFUSAL_WAIT_S
    )
