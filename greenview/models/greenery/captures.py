"""From a capture's scored views to its own shares, for jobs and for loose photos alike."""

from collections.abc import Sequence
from statistics import fmean

from greenview.imagery.screening import screen_capture
from greenview.measures import SHARES
from greenview.models.greenery.contract import ViewScore
from greenview.states import Rejection


def score_capture(views: Sequence[ViewScore]) -> dict[str, float | None] | Rejection:
    """Give the capture's shares by name, or why screening drops it."""
    return screen_capture([view.flaw for view in views]) or mean_shares(views)


def mean_shares(views: Sequence[ViewScore]) -> dict[str, float | None]:
    """Average each of `SHARES`. One whose class the model lacks is None."""
    means = {}
    for name in SHARES:
        known = [share for view in views if (share := getattr(view, name)) is not None]
        means[name] = fmean(known) if known else None
    return means
