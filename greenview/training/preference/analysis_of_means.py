"""The analysis of means (Nelson, Wludyka and Copeland): which methods differ from the average."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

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
