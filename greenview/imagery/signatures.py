"""Perceptual signatures of views, and which captures they show to be copies of each other."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGNATURE_BYTES = 32
MAX_DIFFERING_BITS = 24

_FREQUENCIES = 16
_WORDS = SIGNATURE_BYTES // 8
# In grey levels. Below it, the signs are those of rounding errors, which two walls can share.
_MIN_AMPLITUDE = 0.02
_COMPARISONS_AT_ONCE = 1 << 16


def sign_views(thumbnails: NDArray[np.float32]) -> list[bytes]:
    """Give the signature of each grey [N, H, W] thumbnail: the signs of 256 cosine coefficients.

    Coefficients that are constant along an axis are left out, since they hold what different
    streets share: sky above, road below. A featureless view's signature is all zeros.
    """
    count, height, width = thumbnails.shape
    coefficients = (_cosines(height) @ thumbnails @ _cosines(width).T).reshape(count, -1)
    has_features = (abs(coefficients) > _MIN_AMPLITUDE).mean(axis=1, keepdims=True) > 0.5
    return [row.tobytes() for row in np.packbits((coefficients > 0) & has_features, axis=1)]


def are_near_duplicates(
    signatures: Sequence[bytes], pairs: NDArray[np.integer[Any]]
) -> NDArray[np.bool_]:
    """Say for each [n, 2] pair of indices whether the two captures show the same pictures.

    A capture's signature is its views' signatures joined in any order. Two captures match if they
    have equally many views, each view has its like in the other, and not all are featureless.
    """
    matches = np.zeros(len(pairs), dtype=np.bool_)
    if not len(pairs):
        return matches
    words = np.frombuffer(b"".join(signatures), np.uint64).reshape(-1, _WORDS)
    counts = np.fromiter(map(len, signatures), np.intp, len(signatures)) // SIGNATURE_BYTES
    starts = np.cumsum(counts) - counts
    first_counts = counts[pairs[:, 0]]
    comparable = (first_counts == counts[pairs[:, 1]]) & (first_counts > 0)
    for count in np.flatnonzero(np.bincount(first_counts[comparable])):
        chosen = np.flatnonzero(comparable & (first_counts == count))
        step = max(_COMPARISONS_AT_ONCE // int(count) ** 2, 1)
        for at in range(0, len(chosen), step):
            some = chosen[at : at + step]
            first, second = starts[pairs[some].T][:, None] + np.arange(count)[:, None]
            matches[some] = _views_match(words.take(first, axis=0), words.take(second, axis=0))
    return matches


def _views_match(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Compare [views, pairs, words] arrays."""
    differing = np.zeros((len(first), *second.shape[:2]), np.uint16)
    for word in range(_WORDS):
        differing += np.bitwise_count(first[:, None, :, word] ^ second[None, :, :, word])
    alike = differing <= MAX_DIFFERING_BITS
    matches = np.asarray((alike.any(axis=0) & alike.any(axis=1)).all(axis=0))
    matches[matches] = first[:, matches].any(axis=(0, 2))
    return matches


@lru_cache(maxsize=64)
def _cosines(length: int) -> NDArray[np.float32]:
    angles = np.outer(np.arange(1, _FREQUENCIES + 1), np.arange(length) + 0.5) * np.pi / length
    return np.asarray(np.cos(angles) * 2 / length, np.float32)
