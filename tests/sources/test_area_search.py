import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from greenview.errors import UnavailableError
from greenview.sources.area_search import AreaSearch, Page
from greenview.sources.contract import Capture, Wanted, choose, with_distances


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
        Capture(str(n), *at, f"202{draw.randrange(5)}-06", draw.random() < 0.3, None, None, ())
        for n, at in enumerate(places)
    ]


def searching(captures, asked):
    def search(box):
        asked.append(box)
        assert -180 <= box.west < box.east <= 180
        found = [
            capture
            for capture in captures
            if box.west <= capture.longitude <= box.east
            and box.south <= capture.latitude <= box.north
        ]
        return Page(found[:10], len(found) >= 10)

    return search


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
    assert AreaSearch(searching(captures, [])).locate(points, wanted) == expected
    alone = [AreaSearch(searching(captures, [])).locate([point], wanted)[0] for point in points]
    assert alone == expected


def test_no_box_is_searched_twice_across_threads_and_outages():
    draw, asked = random.Random(0), []
    search = searching(captures_at(draw, scatter(draw, (35, 135), 200)), asked)
    outages = [UnavailableError("down")]

    def failing_once(box):
        if len(asked) == 5 and outages:
            raise outages.pop()
        return search(box)

    areas, points = AreaSearch(failing_once), scatter(draw, (35, 135), 100)
    with pytest.raises(UnavailableError):
        areas.locate(points, Wanted())
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: areas.locate(points, Wanted()), range(8)))
    assert len(asked) == len(set(asked)) < len(points)


def test_a_parked_camera_does_not_split_boxes_for_ever():
    parked = captures_at(random.Random(0), [(35.001, 135.001)] * 50)
    (snap,) = AreaSearch(searching(parked, [])).locate([(35.001, 135.001)], Wanted())
    assert snap.distance_m == 0
