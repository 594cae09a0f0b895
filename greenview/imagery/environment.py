"""A provider's keys and base address, which come from the environment and nowhere else."""

import os
import re

from greenview.errors import BlockedError
from greenview.imagery.web import is_web_address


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
