"""The statistics of ratings and of their predictions, and the analysis of means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median, stdev

import numpy as np
from numpy.typing import NDArray

from greenview.models.preference.design import Floats
from greenview.training.preference.ratings import Ratings

Flags = NDArray[np.bool_]

# On the four-point scale, a bin then holds three possible means of ten raters; 2.5 is an edge.
_BINS = 10
_EDGE_DIGITS = 9

SIGNIFICANCE = 0.05

# Enough for a critical value within about 0.005.
_DRAWS = 500_000


@dataclass(frozen=True, slots=True)
class Spread:
    """`deviation` is the sample standard deviation."""

    minimum: float
    median: float
    mean: float
    maximum: float
    deviation: float


@dataclass(frozen=True, slots=True)
class RatingStatistics:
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
    unfinished: list[dict[str, str | int]]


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


def describe_ratings(ratings: Ratings) -> RatingStatistics:
    rows = [row for item in ratings.items for row in item.rows]
    deviations = [stdev(item.scores) for item in ratings.items if len(item.rows) > 1]
    bounds = ratings.scale.low, ratings.scale.high
    edges = np.linspace(*bounds, _BINS + 1).round(_EDGE_DIGITS)
    counts, _ = np.histogram(ratings.means.round(_EDGE_DIGITS), edges)
    return RatingStatistics(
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
        unfinished=[each._asdict() for each in ratings.unfinished],
    )


def compare(means: Floats, good: Flags, predicted: Floats, called_good: Flags) -> Agreement:
    # It takes a second to import, which scoring need not wait for.
    from sklearn.metrics import f1_score

    def f1(called: Flags, **options: object) -> float:
        return float(f1_score(good, called, zero_division=0, **options))

    varies = np.ptp(means) > 0 and np.ptp(predicted) > 0
    always_good = np.ones_like(good)
    return Agreement(
        images=len(good),
        macro_f1=f1(called_good, average="macro"),
        f1_good=f1(called_good),
        f1_bad=f1(called_good, pos_label=False),
        accuracy=float(np.mean(good == called_good)),
        correlation=float(np.corrcoef(means, predicted)[0, 1]) if varies else None,
        always_good_macro_f1=f1(always_good, average="macro"),
        always_good_f1_good=f1(always_good),
    )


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
