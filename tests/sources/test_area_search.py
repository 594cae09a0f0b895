import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from greenview.errors import UnavailableError
from greenview.sources.area_search import Listing, LookupClient, Page
from greenview.sources.contract import Capture, Wanted, choose, with_distances
from greenview.sources.http import TimedOutError
from greenview.sources.vector_tiles import rounding_m

SHOTS = ("any",)


def scatter(draw, centre, count):
    return [
        (
            centre[0] + draw.uniform(-0.004, 0.004),
            (centre[1] + draw.uniform(-0.004, 0.004) + 180) % 360 - 180,
        )
        for _ in range(count)
    ]


def captures_at(draw, places):
    return [
        Capture(str(n), *at, f"202{draw.randrange(5)}-06", draw.random() < 0.3, None, None, SHOTS)
        for n, at in enumerate(places)
    ]


class Provider(LookupClient):
    """Its searches give ten captures at most. Its tiles misplace each by nearly all they may."""

    zoom = 15

    def __init__(self, captures, *, tiles=False):
        super().__init__()
        self.captures, self.tiles, self.asked, self.described = captures, tiles, [], []

    def inside(self, box):
        assert -180 <= box.west < box.east <= 180
        return [
            capture
            for capture in self.captures
            if box.west <= capture.longitude <= box.east
            and box.south <= capture.latitude <= box.north
        ]

    def _list(self, square, uncorrected):
        if not self.tiles:
            return None
        found = self.inside(square.box)
        off_deg = rounding_m(15, square.box.north) / 113_000
        rows = [
            (c.id, c.latitude + off_deg * (-1) ** int(c.id), c.longitude, c.taken, c.panorama)
            for c in found
        ]
        return Listing(*(np.array([row[n] for row in rows]) for n in range(5)))

    def _describe(self, ids):
        self.described += ids
        return [capture for capture in self.captures if capture.id in ids]

    def _search(self, box):
        self.asked.append(box)
        found = self.inside(box)
        return Page(found[:10], len(found) >= 10)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("centre", [(35, 135.75), (0, 0), (-16.8, 180), (78.2, 15.6)])
def test_each_answer_is_that_of_looking_at_every_capture(centre, seed):
    draw = random.Random(seed)
    captures = captures_at(draw, scatter(draw, centre, 150))
    points, wanted = scatter(draw, centre, 60), Wanted(draw.choice([15, 50, 200]))
    expected = [
        choose(
            [
                s
                for s in with_distances(point, captures)
                if s.distance_m <= 2 * wanted.max_distance_m
            ],
            wanted,
        )
        for point in points
    ]
    assert Provider(captures).locate(points, wanted) == expected
    assert [Provider(captures).locate([point], wanted)[0] for point in points] == expected
    assert Provider(captures, tiles=True).locate(points, wanted) == expected


def test_the_rounding_of_tiles_changes_no_choice_and_few_details_are_fetched():
    draw = random.Random(0)
    places = [(35 + draw.uniform(0, 0.001), 135 + draw.uniform(0, 0.001)) for _ in range(700)]
    captures, points = captures_at(draw, places[:600]), places[600:]
    provider = Provider(captures, tiles=True)
    expected = [choose(with_distances(point, captures), Wanted()) for point in points]
    assert provider.locate(points, Wanted()) == expected
    assert len(provider.described) == len(set(provider.described)) < len(points)
    assert not provider.asked


def test_no_box_is_searched_twice_across_threads_and_outages(monkeypatch):
    draw = random.Random(0)
    provider = Provider(captures_at(draw, scatter(draw, (35, 135), 200)))
    search, outages = provider._search, [UnavailableError("down")]

    def failing_once(box):
        if len(provider.asked) == 5 and outages:
            raise outages.pop()
        return search(box)

    monkeypatch.setattr(provider, "_search", failing_once)
    points = scatter(draw, (35, 135), 100)
    with pytest.raises(UnavailableError):
        provider.locate(points, Wanted())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: provider.locate(points, Wanted()), range(8)))
    assert len(provider.asked) == len(set(provider.asked)) < len(points)


def test_when_everything_times_out_few_requests_show_the_outage(monkeypatch):
    provider = Provider([])

    def silent(box):
        provider.asked.append(box)
        raise TimedOutError("silent")

    monkeypatch.setattr(provider, "_search", silent)
    with pytest.raises(UnavailableError, match="silent"):
        provider.locate([(35, 135)], Wanted())
    assert len(provider.asked) <= 10


def test_a_parked_camera_does_not_split_boxes_for_ever():
    parked = captures_at(random.Random(0), [(35.001, 135.001)] * 50)
    (snap,) = Provider(parked).locate([(35.001, 135.001)], Wanted())
    assert snap.distance_m == 0
