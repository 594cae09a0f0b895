"""Which scored captures count: those inside a district, each once, at the job's spacing.

Captures come in key order and the first of a kind stays, so arrival order plays no part.
"""

from dataclasses import dataclass

import numpy as np

from greenview.db.summaries import Arrays
from greenview.geo.earth import cartesian
from greenview.geo.features import Flags, Integers
from greenview.geo.neighbours import pair_chunks_within, thin
from greenview.imagery.signatures import are_near_duplicates

NEAR_DUPLICATE_M = 10.0


@dataclass(frozen=True, slots=True)
class Settled:
    """Each array has an entry per capture. A twin is the index of the kept original, or -1."""

    outside: Flags
    exact_twin: Integers
    near_twin: Integers
    thinned: Flags

    @property
    def kept(self) -> Flags:
        return ~self.outside & (self.exact_twin < 0) & (self.near_twin < 0) & ~self.thinned

    def stand_ins(self, scored: Arrays) -> Integers:
        """For each capture, the kept one that shows its place: itself, a twin beside it, or -1."""
        own = np.arange(len(self.outside))
        original = np.where(self.exact_twin < 0, own, self.exact_twin)
        positions = cartesian(scored["latitude"], scored["longitude"])
        beside = np.linalg.norm(positions - positions[original], axis=1) <= NEAR_DUPLICATE_M
        original = np.where(self.near_twin[original] < 0, original, self.near_twin[original])
        return np.where(beside & self.kept[original], original, -1)


def settle(scored: Arrays, outside: Flags, spacing_m: float | None) -> Settled:
    latitude, longitude = scored["latitude"], scored["longitude"]
    count = len(latitude)
    settled = Settled(outside, np.full(count, -1), np.full(count, -1), np.zeros(count, bool))

    left = np.flatnonzero(settled.kept)
    _, first, kind = np.unique(scored["fingerprint"][left], return_index=True, return_inverse=True)
    original = left[first[kind]]
    settled.exact_twin[left] = np.where(original == left, -1, original)

    left = np.flatnonzero(settled.kept)
    for pairs in pair_chunks_within(latitude[left], longitude[left], NEAR_DUPLICATE_M):
        _mark_near_duplicates(left[pairs], scored, settled.near_twin)

    if spacing_m:
        left = np.flatnonzero(settled.kept)
        settled.thinned[left] = ~thin(latitude[left], longitude[left], spacing_m)
    return settled


def _mark_near_duplicates(pairs: Integers, scored: Arrays, twin: Integers) -> None:
    pairs = pairs[(twin[pairs] < 0).all(axis=1)]
    involved, local = np.unique(pairs, return_inverse=True)
    alike = are_near_duplicates(scored["signature"][involved].tolist(), local.reshape(-1, 2))
    for first, second in pairs[alike].tolist():
        # A chain of slightly different frames must not collapse into its first.
        if twin[first] < 0 and twin[second] < 0:
            twin[second] = first
