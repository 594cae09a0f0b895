"""The 95% interval of an area's own mean, from how alike the job's captures are at each distance.

A capture's value is taken as the sum of its own noise, of fields whose correlation fades
exponentially over each of `SCALES_M`, and of its district's level. The variance of each part is
fitted once for the job. An area's error is then the mean of the parts over its captures, less
their mean over its ground. docs/methods/statistics.md has the method in words.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack
from scipy.special import j1, stdtrit

from greenview.geo.earth import Edges, cartesian, curve_index, flattened
from greenview.geo.features import MIN_CAPTURES, Floats, Integers, Positions
from greenview.geo.runs import Matrix, incidence, ratio, scaled_rows

SCALES_M = np.array([30.0, 90.0, 270.0, 810.0])

# The fit reads groups of neighbours: among all the captures, then every 4th, every 16th and so on.
_GROUP, _GROUPS_PER_STRIDE, _STRIDE = 64, 32, 4
_MOST_ROUNDS, _SETTLED = 20, 0.03
# A prior that keeps each part's variance away from zero. A part that a few captures cannot rule
# out keeps its share, which makes a small job's intervals safe. A large job's data outweigh it.
_CAUTION = 0.3
_LEAST_SHARE = 1e-5
_LEAST_FREEDOM = MIN_CAPTURES - 1
# A job that met no greenery has not shown that there is none. It is taken to vary as if one of its
# captures had this much, which puts its upper end where the rule of three would.
_UNMET = 10.0

# A field is a sum of waves, so its error is a sum over waves, and not over all pairs of places.
# They are 25 m to 60 km long, and the golden angle spreads their directions evenly at each length.
_WAVE_EDGES = np.geomspace(1e-4, 0.25, 161)
_WAVE_NUMBERS = np.sqrt(_WAVE_EDGES[1:] * _WAVE_EDGES[:-1])
_DIRECTIONS = np.arange(len(_WAVE_NUMBERS)) * np.pi * (5**0.5 - 1) / 2
_WAVES = np.array(_WAVE_NUMBERS * [np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)], np.float32)
# The share of each field's variance that lies in waves shorter than each edge.
_SHORTER = 1 / np.hypot(1, _WAVE_EDGES[:, None] * SCALES_M)
_WAVE_SHARES = -np.diff(_SHORTER, axis=0)
_VALUES_AT_ONCE = 1_000_000


class Ground(NamedTuple):
    """Pieces of street or of surface: lines between two `cartesian` ends, or discs.

    Each has its length or surface as its `size`, and the index of the area that it is part of.
    `level` is the district whose level it has, which is that area unless districts overlap.
    """

    start: Floats
    end: Floats
    radius_m: Floats
    size: Floats
    owner: Integers
    level: Integers

    @classmethod
    def along(cls, pieces: Edges) -> "Ground":
        start, end = (cartesian(at[:, 1], at[:, 0]) for at in (pieces.start, pieces.end))
        return cls(start, end, np.zeros(len(start)), pieces.length_m(), pieces.line, pieces.line)

    @classmethod
    def around(cls, centres: Positions, radius_m: Floats, owner: Integers) -> "Ground":
        middle = cartesian(*centres)
        # So small that a disc counts only in an area that has no street at all.
        return cls(middle, middle, radius_m, 1e-12 * radius_m**2, owner, owner)

    def joined(self, other: "Ground") -> "Ground":
        return Ground._make(map(np.concatenate, zip(self, other, strict=True)))


class Areas(NamedTuple):
    """A row for each area: the weights of the captures, and of the pieces of `ground`, in it."""

    sample: Matrix
    target: Matrix
    ground: Ground

    @classmethod
    def owning(cls, sample: Matrix, ground: Ground) -> "Areas":
        shape = sample.shape[0], len(ground.owner)
        return cls(sample, incidence(ground.owner, np.arange(shape[1]), shape, ground.size), ground)

    def and_unions(self, members: Matrix, weights: Floats | None = None) -> "Areas":
        """Add a row for each row of `members`: all of its areas, or their mean by `weights`."""
        if weights is None:
            sample, target = (members @ self.sample).sign(), members @ self.target
        else:
            sample, target = (members @ scaled_rows(each, weights) for each in self[:2])
        rows = (vstack(pair, format="csr") for pair in ([self[0], sample], [self[1], target]))
        return Areas(csr_array(next(rows)), csr_array(next(rows)), self.ground)


class Variation:
    """How a job's values vary from place to place.

    With each value's `district`, the districts may differ in level. Values that are `percentages`
    vary less near 0 and 100, and others may have any sign.
    """

    def __init__(
        self,
        positions: Positions,
        values: Floats,
        district: Integers | None = None,
        *,
        percentages: bool = True,
    ) -> None:
        self._positions, self._values = positions, values
        self._district, self._percentages = district, percentages
        sites = cartesian(*positions)
        self._centre = sites.sum(axis=0)
        self._sites = flattened(sites, self._centre) if len(values) else sites[:, :2]

    def interval(self, areas: Areas) -> tuple[Floats, Floats]:
        """Each area's lower and upper end. NaN if it has no capture, or the job has too few."""
        low, high = np.full((2, areas.sample.shape[0]), np.nan)
        seen = np.flatnonzero((areas.sample.sum(axis=1) > 0) & (areas.target.sum(axis=1) > 0))
        if len(self._values) < MIN_CAPTURES or not len(seen):
            return low, high
        sample, target = (scaled_rows(each[seen], np.ones(len(seen))) for each in areas[:2])
        variances, uncertainty = self._fitted
        size = np.abs(self._values)
        met = np.minimum(size, 100 - size).sum()
        variances = variances * max(max(_UNMET - met, 0) ** 2 / len(size) / variances.sum(), 1)
        parts = self._errors(Areas(sample, target, areas.ground)) * variances
        variance = parts.sum(axis=1)
        # Satterthwaite's degrees of freedom, since the variances are themselves estimates.
        freedom = ratio(2 * variance**2, np.vecdot(parts @ uncertainty, parts))
        margin = stdtrit(np.fmax(freedom, _LEAST_FREEDOM), 0.975) * np.sqrt(variance)
        mean = sample @ self._values
        low[seen], high[seen] = (
            self._wilson(mean, margin) if self._percentages else (mean - margin, mean + margin)
        )
        return low, high

    def _wilson(self, mean: Floats, margin: Floats) -> tuple[Floats, Floats]:
        """Let the variance follow p(100 − p) of the true mean, as a proportion's does."""
        least = _UNMET / len(self._values)
        level = np.clip(self._values.mean(), least, 100 - least)
        typical = level * (100 - level)
        if self._district is not None:
            typical -= min(self._fitted[0][-1], typical / 2)
        k = margin**2 / typical
        middle = (mean + 50 * k) / (1 + k)
        half = np.sqrt(np.abs(k * mean * (100 - mean)) + (50 * k) ** 2) / (1 + k)
        return np.clip(middle - half, 0, mean), np.clip(middle + half, mean, 100)

    def _errors(self, areas: Areas) -> Floats:
        """[Areas, parts]: the variance of each area's error, if each part's variance were 1."""
        noise = areas.sample.power(2).sum(axis=1)
        errors = [noise, self._field_errors(areas) + noise[:, None] * _SHORTER[-1]]
        if self._district is not None:
            size = 1 + int(max(self._district.max(), areas.ground.level.max()))
            seen, wanted = (
                weights @ incidence(np.arange(len(district)), district, (len(district), size))
                for weights, district in (
                    (areas.sample, self._district),
                    (areas.target, areas.ground.level),
                )
            )
            errors.append((seen - wanted).power(2).sum(axis=1))
        return np.column_stack(errors)

    def _field_errors(self, areas: Areas) -> Floats:
        (sample, seen), (target, used) = map(_used_columns, areas[:2])
        difference = hstack([sample, -target], format="csr", dtype=np.float32)
        del sample, target
        start, end = (flattened(ends[used], self._centre) for ends in areas.ground[:2])
        middle = np.concatenate([self._sites[seen], (start + end) / 2], dtype=np.float32)
        half = np.asarray((end - start) / 2, np.float32)
        radii_m, disc = np.unique(areas.ground.radius_m[used], return_inverse=True)
        errors = np.zeros((difference.shape[0], len(SCALES_M)))
        step = max(4, _VALUES_AT_ONCE // len(middle))
        for first in range(0, len(_WAVE_NUMBERS), step):
            some = slice(first, first + step)
            # A wave's mean over a disc or a line is its value at the middle, times these.
            across = radii_m[:, None] * _WAVE_NUMBERS[some] + 1e-6
            damping = np.asarray(2 * j1(across) / across, np.float32)[disc]
            if half.any():
                along = np.abs(half @ _WAVES[:, some]) + np.float32(1e-6)
                damping *= np.sin(along) / along
            phase = middle @ _WAVES[:, some]
            for wave in (shape(phase) for shape in (np.cos, np.sin)):
                wave[len(seen) :] *= damping
                errors += (difference @ wave) ** 2 @ _WAVE_SHARES[some]
        return errors

    @cached_property
    def _fitted(self) -> tuple[Floats, Floats]:
        return _fit([(self._values[each], self._correlations(each)) for each in self._groups()])

    def _correlations(self, members: Integers) -> Floats:
        """[Groups, parts, size, size]."""
        sites = self._sites[members]
        distance_m = np.linalg.norm(sites[:, None] - sites[:, :, None], axis=-1)
        parts: list[NDArray[Any]] = [np.broadcast_to(np.eye(members.shape[1]), distance_m.shape)]
        parts += [np.exp(-distance_m / scale_m) for scale_m in SCALES_M]
        if self._district is not None:
            parts.append(self._district[members][:, None] == self._district[members][..., None])
        return np.stack(parts, axis=1)

    def _groups(self) -> Iterator[Integers]:
        order = np.lexsort((self._values, *self._positions, curve_index(*self._positions, 10)))
        size = min(len(order), _GROUP)
        while len(order) >= size:
            count = min(round(len(order) / size), _GROUPS_PER_STRIDE)
            starts = np.linspace(0, len(order) - size, count).astype(int)
            yield order[starts[:, None] + np.arange(size)]
            order = order[_STRIDE // 2 :: _STRIDE]


def _fit(batches: Sequence[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Give the parts' variances and the covariance of their logarithms, by Fisher scoring.

    Each batch is some groups' values and their correlations.
    """
    count = batches[0][1].shape[1]
    variances = np.full(count, max(*(values.var() for values, _ in batches), 1e-12) / count)
    for _ in range(_MOST_ROUNDS):
        scores = (_score(values, each * variances[:, None, None]) for values, each in batches)
        slope, information = (np.sum(terms, axis=0) for terms in zip(*scores, strict=True))
        share = variances / variances.sum()
        slope += _CAUTION * (1 - count * share)
        information += _CAUTION * (np.diag(1 + count * share) - count * np.outer(share, share))
        uncertainty = np.linalg.inv(information)
        step = uncertainty @ slope
        variances = variances * np.exp(np.clip(step, -1, 1))
        variances = np.maximum(variances, _LEAST_SHARE * variances.sum())
        if np.abs(step).max() < _SETTLED:
            break
    return variances, uncertainty


def _score(values: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """The slope and information of the restricted likelihood (REML). Groups differ in level."""
    inverse = np.linalg.inv(covariances.sum(axis=1))
    sums = inverse.sum(axis=2)
    projection = inverse - sums[:, None] * sums[..., None] / sums.sum(axis=1)[:, None, None]
    residual = np.einsum("gij,gj->gi", projection, values)[:, None, :, None]
    found = (residual * (covariances @ residual)).sum(axis=(0, 2, 3))
    products = projection[:, None] @ covariances
    rows, columns = (each.reshape(*each.shape[:2], -1) for each in (products, products.mT))
    information = (rows @ columns.mT).sum(axis=0)
    return (found - np.einsum("gkii->k", products)) / 2, information / 2


def _used_columns(matrix: Matrix) -> tuple[Matrix, Integers]:
    used = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]))
    return matrix[:, used], used
