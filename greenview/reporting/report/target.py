"""Which areas, and how much street, reach a policy's figure for greenery."""

from collections.abc import Sequence
from typing import NamedTuple

from greenview.reporting.report.findings import Area
from greenview.reporting.report.scales import scale_of_verdicts

VERDICTS = scale_of_verdicts(
    "Clearly below", "Probably below", "Probably reached", "Clearly reached"
)


class Tally(NamedTuple):
    """Amounts of areas, or of street. Only what has enough photos is `judged`."""

    reached: float
    clearly: float
    judged: float
    total: float


def verdict(area: Area, target: float) -> int | None:
    """The place in `VERDICTS`, whether or not the area has enough photos."""
    if area["gvi"] is None:
        return None
    if area["gvi"] >= target:
        return 3 if area["gvi_low"] is not None and area["gvi_low"] >= target else 2
    return 0 if area["gvi_high"] is not None and area["gvi_high"] < target else 1


def verdict_in_words(area: Area, target: float) -> str:
    found = verdict(area, target) if area["sufficient"] else None
    return "–" if found is None else VERDICTS.labels[found]


def tally(areas: Sequence[Area], target: float, amount: str | None = None) -> Tally:
    """Count the areas, or add up their column `amount`."""
    # By verdict, and last for those without one.
    sums = [0.0] * (len(VERDICTS.labels) + 1)
    for area in areas:
        found = verdict(area, target) if area["sufficient"] else None
        sums[-1 if found is None else found] += area[amount] if amount else 1
    return Tally(sums[2] + sums[3], sums[3], sum(sums[:-1]), sum(sums))
