"""The statistics of ratings and of their predictions, and the analysis of means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray

from greenview.models.preference.design import Floats
from greenview.training.preference.ratings import Ratings

Flags = NDArray[np.bool_]

# On the four-point scale, a bin then holds three possible means of ten raters; 2.5 is an edge.
_BINS = 10
_EDGE_DIGITS = 9


@dataclass(frozen=True, slots=True)
class Spread:
    """`deviation` is the sample standard deviation."""

    minimum: float
    median: float
    mean: float
    maximum: float
    deviation: float


@dataclass(frozen=True, slots=True)
class RatingFigures:
    """The paper's description of its ratings. `between_raters` is the mean deviation per image."""

    images: int
    ratings: int
    raters: int
    good: int
    bad: int
    scale: tuple[float, float]
    good_from: float
    mean_scores: Spread
    between_raters: float | None
    histogram_edges: list[float]
    histogram: list[int]


@dataclass(frozen=True, slots=True)
class Agreement:
    """How predictions agree with ratings. A correlation with a constant is None."""

    images: int
    macro_f1: float
    f1_good: float
    f1_bad: float
    accuracy: float
    correlation: float | None
    always_good_macro_f1: float
    always_good_f1_good: float


def spread_of(values: Sequence[float]) -> Spread:
    return Spread(min(values), median(values), fmean(values), max(values), stdev(values))


def describe_ratings(ratings: Ratings) -> RatingFigures:
    rows = [row for item in ratings.items for row in item.rows]
    deviations = [stdev(item.scores) for item in ratings.items if len(item.rows) > 1]
    bounds = ratings.scale.low, ratings.scale.high
    edges = np.linspace(*bounds, _BINS + 1).round(_EDGE_DIGITS)
    counts, _ = np.histogram(ratings.means.round(_EDGE_DIGITS), edges)
    return RatingFigures(
        images=len(ratings.items),
        ratings=len(rows),
        raters=len({row.rater for row in rows if row.rater}),
        good=int(ratings.good.sum()),
        bad=int((~ratings.good).sum()),
        scale=bounds,
        good_from=ratings.scale.good_from,
        mean_scores=spread_of(ratings.means.tolist()),
        between_raters=fmean(deviations) if deviations else None,
        histogram_edges=edges.tolist(),
        histogram=counts.tolist(),
    )


def compare(means: Floats, good: Flags, predicted: Floats, called_good: Flags) -> Agreement:
    varies = np.ptp(means) > 0 and np.ptp(predicted) > 0
    f1_good, f1_bad = _f1(good, called_good), _f1(~good, ~called_good)
    always_good = _f1(good, np.ones_like(good))
    return Agreement(
        images=len(good),
        macro_f1=_macro(f1_good, f1_bad),
        f1_good=f1_good or 0.0,
        f1_bad=f1_bad or 0.0,
        accuracy=float(np.mean(good == called_good)),
        correlation=float(np.corrcoef(means, predicted)[0, 1]) if varies else None,
        always_good_macro_f1=_macro(always_good, _f1(~good, np.zeros_like(good))),
        always_good_f1_good=always_good or 0.0,
    )


def _f1(truth: NDArray[Any], called: NDArray[Any]) -> float | None:
    """None for a class that neither occurs nor is predicted."""
    mentions = int(truth.sum() + called.sum())
    return 2 * int((truth & called).sum()) / mentions if mentions else None


def _macro(*f1s: float | None) -> float:
    return fmean(f1 for f1 in f1s if f1 is not None)


SIGNIFICANCE = 0.05

# Enough for a critical value within about 0.005.
_DRAWS = 500_000


@dataclass(frozen=True, slots=True)
class Analysis:
    """Decision limits, each method's mean, and the methods whose mean lies outside the limits."""

    lower: float
    centre: float
    upper: float
    means: dict[str, float]
    outside: list[str]


def analyse_means(samples: Mapping[str, Sequence[float]]) -> Analysis:
    """Compare two or more samples of one size."""
    values = np.array(list(samples.values()))
    count, size = values.shape
    error = np.sqrt(values.var(axis=1, ddof=1).mean() * (count - 1) / (count * size))
    centre, margin = float(values.mean()), critical_value(count, count * (size - 1)) * float(error)
    means = dict(zip(samples, values.mean(axis=1).tolist(), strict=True))
    outside = [name for name, mean in means.items() if abs(mean - centre) > margin + 1e-12]
    return Analysis(centre - margin, centre, centre + margin, means, outside)


def critical_value(count: int, freedom: int) -> float:
    """Give the tabulated h: a quantile of the largest studentised deviation from the mean.

    SciPy has no such distribution, so it is simulated, always from the same seed.
    """
    rng = np.random.default_rng(0)
    means = rng.standard_normal((count, _DRAWS))
    errors = np.sqrt(rng.chisquare(freedom, _DRAWS) / freedom * (count - 1) / count)
    largest = abs(means - means.mean(axis=0)).max(axis=0) / errors
    return float(np.quantile(largest, 1 - SIGNIFICANCE))
