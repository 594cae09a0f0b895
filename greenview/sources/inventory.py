"""What imagery a provider has near a job's points, from its listing alone."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from greenview.errors import InputError
from greenview.retrying import patiently
from greenview.sources.area_search import AreaClient, Point
from greenview.sources.contract import Client, Provider, Snap, Wanted, choose


@dataclass(frozen=True, slots=True)
class ImageryOfMonth:
    """The pictures of one kind of camera and one month, and the points that have any in reach."""

    year: int | None
    month: int | None
    camera: str
    pictures: int
    points: int


@dataclass(frozen=True, slots=True)
class Imagery:
    """Of the job's points, those with any picture in reach, and those that its options serve."""

    points: int
    in_reach: int
    served: int
    served_by_panoramas: int
    months: list[ImageryOfMonth]


def check_lists(provider: object) -> None:
    if not isinstance(provider, Provider) or provider.points_per_search == 1:
        raise InputError("Only panoramax and mapillary list their imagery; give one as --source.")


def take_inventory(client: Client, points: Iterable[Point], wanted: Wanted) -> Imagery:
    assert isinstance(client, AreaClient)
    # A city's millions of ids take less room as numbers.
    pictures: dict[tuple[str, bool], array[int]] = defaultdict(partial(array, "q"))
    reached: Counter[tuple[str, bool]] = Counter()
    in_order, in_reach, chosen = client.in_order(points), 0, []
    for point in in_order:
        offered = patiently(partial(client.around, point, wanted.max_distance_m))
        kinds = [((capture.taken or "")[:7], capture.panorama) for capture, _ in offered]
        for kind, (capture, _) in zip(kinds, offered, strict=True):
            pictures[kind].append(hash(capture.id))
        reached.update(set(kinds))
        in_reach += bool(offered)
        if isinstance(snap := choose(offered, wanted), Snap):
            chosen.append(snap.capture.panorama)
    months = [
        ImageryOfMonth(
            year=int(taken[:4]) if taken else None,
            month=int(taken[5:]) if taken else None,
            camera="panorama" if panorama else "flat",
            pictures=len(np.unique(pictures[taken, panorama])),
            points=reached[taken, panorama],
        )
        for taken, panorama in sorted(reached, reverse=True)
    ]
    return Imagery(len(in_order), in_reach, len(chosen), sum(chosen), months)
