"""From a capture's scored views to its own shares, for jobs and for loose photos alike."""

from collections.abc import Sequence
from math import fsum

from greenview.imagery.screening import screen_capture
from greenview.measures import SHARES
from greenview.models.greenery.contract import ViewScore
from greenview.states import Rejection

_SCREENED_SHARE = 1 / 3


def score_capture(views: Sequence[ViewScore]) -> dict[str, float | None] | Rejection:
    """Give the capture's shares by name, or why screening drops it."""
    # A sliver is screened mostly on what fills it up, and hardly moves the mean.
    enough = _SCREENED_SHARE * max(view.seen for view in views)
    return screen_capture([v.flaw for v in views if v.seen > enough]) or mean_shares(views)


def mean_shares(views: Sequence[ViewScore]) -> dict[str, float | None]:
    """Average each of `SHARES` over all that was seen. One that the model lacks is None."""
    means: dict[str, float | None] = dict.fromkeys(SHARES)
    seen = fsum([view.seen for view in views])
    for name in SHARES:
        # A capture's views have one model, so all have a share or none does.
        if getattr(views[0], name) is not None:
            means[name] = fsum([getattr(view, name) * view.seen for view in views]) / seen
    return means
