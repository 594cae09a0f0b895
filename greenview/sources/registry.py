"""The imagery providers, by name."""

from greenview.errors import InputError
from greenview.sources.contract import Gate, Provider
from greenview.sources.google import Google
from greenview.sources.mapillary import Mapillary
from greenview.sources.panoramax import Panoramax

PROVIDERS: dict[str, type[Provider]] = {
    Google.name: Google,
    Mapillary.name: Mapillary,
    Panoramax.name: Panoramax,
}


def open_provider(name: str, gate: Gate) -> Provider:
    """Set a provider up from the environment, without any request.

    Keep it for the life of the process, and open it after any fork: it holds connections and
    recent searches. A missing key is a BlockedError.
    """
    if name not in PROVIDERS:
        raise InputError(f'There is no provider "{name}"; there are {", ".join(PROVIDERS)}.')
    return PROVIDERS[name](gate)
