"""What this process takes from its surroundings: addresses, limits, cores and extras."""

import os
import re
import socket
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from greenview.errors import InputError, ModelError


def data_folder() -> Path:
    return Path("greenview-data").resolve()


def database_url() -> str:
    return os.environ.get("GREENVIEW_DATABASE_URL") or f"sqlite:///{data_folder() / 'greenview.db'}"


def store_url() -> str:
    return os.environ.get("GREENVIEW_STORE") or str(data_folder() / "images")


def broker_url() -> str:
    url = os.environ.get("GREENVIEW_BROKER_URL", "")
    if not url.startswith(("redis://", "rediss://")):
        raise InputError("Set GREENVIEW_BROKER_URL to the cluster's Redis: redis://HOST:6379/0")
    try:
        parts = urlsplit(url)
        is_whole = parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
    except ValueError:
        # The library's message would quote the start of the password.
        is_whole = False
    if not is_whole:
        raise InputError(
            "GREENVIEW_BROKER_URL must be redis://:PASSWORD@HOST:PORT/0, with any / ? # or [ in "
            "the password percent-encoded, such as %2F."
        )
    return url


def lease_s() -> float:
    """How long a silent worker keeps its rows before another may take them."""
    return _positive("GREENVIEW_LEASE_SECONDS") or 30.0


def requests_per_s(provider: str) -> float | None:
    """The user's own rate limit for a provider, over all workers."""
    return _positive(f"GREENVIEW_{provider.upper()}_RATE")


def host_name() -> str:
    return socket.gethostname()


def _positive(variable: str) -> float | None:
    text = os.environ.get(variable, "").strip()
    if text and not (re.fullmatch(r"\d*\.?\d+", text) and float(text) > 0):
        raise InputError(f"{variable} must be a number above 0, not {text!r}")
    return float(text) if text else None


def usable_cores() -> int:
    """Count cores, honouring an affinity mask (`taskset`, a batch scheduler) where there is one."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


_NEEDED = ("torch", "timm", "safetensors", "onnx", "onnxscript", "sklearn", "matplotlib")


def require_training_extra() -> None:
    if missing := [name for name in _NEEDED if find_spec(name) is None]:
        raise ModelError(
            f"Training needs {', '.join(missing)}. In the clone, run: pip install '.[train]'"
        )
