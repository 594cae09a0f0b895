"""Wording for the notes that tell a user how their files were read."""

from collections.abc import Sequence
from typing import SupportsInt


def counted(count: SupportsInt, noun: str) -> str:
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def a_few(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
