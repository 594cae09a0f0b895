from datetime import date

import pytest

from greenview.settings import JobSettings
from greenview.sources.contract import Capture, Snap, Wanted, choose, why_unwanted
from greenview.states import State


def snap(name, distance_m, taken, panorama, latitude=0):
    return Snap(Capture(name, latitude, 0, taken, panorama, None, None, ()), distance_m)


def test_panorama_then_band_then_date_then_distance_then_id():
    best_first = [
        snap("f", 9, "2024-06-01", True),
        snap("e", 1, "2020-06", True),
        snap("c", 2, "2020-06", True),
        snap("d", 2, "2020-06", True),
        snap("b", 0, None, True),
        snap("a", 45, "2025-06-01", True),
        snap("flat", 0, "2025-06-01", False),
    ]
    for start, best in enumerate(best_first):
        assert choose(best_first[start:][::-1], Wanted()) == best


def test_a_wanted_capture_out_of_reach_does_not_stand_in_for_a_filtered_one():
    offered = [snap("near", 5, None, False), snap("far", 60, None, True)]
    assert choose(offered, Wanted()).capture.id == "near"
    state, reason = choose(offered, Wanted(panoramas_only=True))
    assert state is State.FILTERED
    assert "not a panorama" in reason


@pytest.mark.parametrize(
    ("taken", "wanted", "passes"),
    [
        (None, Wanted(), True),
        (None, Wanted(months=(5,)), False),
        ("2024-12", Wanted(months=(12, 1)), True),
        ("2024-05-15", Wanted(since=date(2024, 5, 15), until=date(2024, 5, 15)), True),
        ("2024-02", Wanted(since=date(2024, 2, 1), until=date(2024, 2, 29)), True),
        ("2024-02", Wanted(until=date(2024, 2, 28)), False),
        ("2024-02", Wanted(since=date(2024, 2, 2)), False),
    ],
)
def test_only_a_date_that_surely_fits_passes(taken, wanted, passes):
    assert (why_unwanted(taken, True, wanted) is None) == passes


@pytest.mark.parametrize(
    ("latitude", "months", "chosen"),
    [(48, (), "october"), (-34, (), "april"), (23, (), "april"), (48, "1-12", "april")],
)
def test_a_point_takes_a_leaf_on_capture_unless_months_are_given(latitude, months, chosen):
    offered = [
        snap("april", 1, "2025-04-30", True, latitude),
        snap("october", 40, "2019-10", False, latitude),
    ]
    wanted = Wanted.by(JobSettings(source="mapillary", months=months))
    assert choose(offered, wanted).capture.id == chosen


def test_leaf_off_alone_is_out_of_season_and_only_a_given_filter_drops_the_undated():
    def chosen(taken, **options):
        wanted = Wanted.by(JobSettings(source="mapillary", **options))
        return choose([snap("only", 1, taken, True, 48)], wanted)

    assert chosen("2024-11").state is State.OUT_OF_SEASON
    assert chosen(None).capture.id == chosen(None, months="1-12").capture.id == "only"
    assert chosen(None, months="5-10").state is State.FILTERED
