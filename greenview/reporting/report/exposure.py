"""How a figure is spread over the user's points, told without giving any one point's."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from greenview.measures import carried_by

# With open imagery, anyone could look for the place that has a given exact figure. So no least or
# greatest is given, bands are wide, and quartiles only where there are enough points to hide in.
BAND = 5
MIN_FOR_SPREAD = 10
_LEAST_BANDS = 6


class Spread(NamedTuple):
    deviation: float
    lower_quartile: float
    median: float
    upper_quartile: float


class Distribution(NamedTuple):
    """`radius_m` is None at the points themselves. `bands` counts points by each band's start.

    `reaching` counts those at or above a target, if there is one.
    """

    measure: str
    radius_m: float | None
    points: int
    mean: float
    spread: Spread | None
    bands: dict[int, int]
    reaching: int | None


def distribution(
    measure: str,
    radius_m: float | None,
    figures: Iterable[float | None],
    target: float | None = None,
) -> Distribution | None:
    values = np.array([figure for figure in figures if figure is not None], float)
    if not len(values):
        return None
    band = np.floor(np.minimum(values, 100 - BAND / 2) / BAND).astype(int)
    # Shares start from zero, and changes lie on both sides of it.
    first = min(band.min(), 0)
    last = max(band.max(), math.ceil(_LEAST_BANDS / (2 if first else 1)) - 1)
    counts = np.bincount(band - first, minlength=last - first + 1).tolist()
    spread = None
    if len(values) >= MIN_FOR_SPREAD:
        spread = Spread(float(values.std(ddof=1)), *np.percentile(values, (25, 50, 75)).tolist())
    bands = {BAND * int(first + at): count for at, count in enumerate(counts)}
    reaching = None if target is None else int((values >= target).sum())
    mean = float(values.mean())
    return Distribution(measure, radius_m, len(values), mean, spread, bands, reaching)


def exposure_of(
    points: Sequence[Mapping[str, Any]], radii_m: Sequence[float], target: float | None
) -> list[Distribution]:
    """Each share that buffers carry: in each buffer from the smallest up, then at the points."""
    shares = [each.name for each in carried_by("buffer") if each.unit == "%" and each.shown]
    suffixes = {radius_m: f"_{radius_m:.10g}" for radius_m in radii_m}
    found = (
        distribution(name, radius_m, (point[name + suffix] for point in points), target)
        for radius_m, suffix in (*suffixes.items(), (None, ""))
        for name in shares
    )
    return [each for each in found if each]
