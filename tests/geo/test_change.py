import numpy as np
import pytest

from greenview.geo.change import SAME_PLACE_M, Sightings, changes, pair
from greenview.geo.earth import cartesian
from greenview.geo.intervals import Areas, Ground
from greenview.geo.runs import incidence

METRE = 1 / 111_000


def seen(north_m, gvi=20.0, *, east_m=0.0, taken="2024-06", heading=None, camera=0, photo=0):
    """Captures near the equator. `photo` is the first one's fingerprint."""
    count = len(north_m)

    def each(value, kind=float):
        return np.broadcast_to(np.asarray(value, kind), count)

    heading = each(np.nan if heading is None else heading)
    panorama = np.isnan(heading)
    return Sightings(
        each(north_m) * METRE,
        each(east_m) * METRE,
        each(gvi),
        np.where(panorama, 4, 1),
        np.where(panorama, -1, camera),
        each(taken, "datetime64[D]"),
        heading,
        photo + np.arange(count),
        np.zeros(count),
    )


def areas(sightings, area, size=1):
    """Each area's ground is what lies within 15 m of its captures."""
    capture, positions = np.arange(len(area)), (sightings.latitude, sightings.longitude)
    ground = Ground.around(positions, np.full(len(area), 15.0), area)
    return Areas.owning(incidence(area, capture, (size, len(area))), ground)


def whole(before, after):
    found = changes(
        before, after, pair(before, after), areas(before, np.zeros(len(before.gvi), int))
    )
    return {name: values[0] for name, values in found.items()}


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ({}, {"taken": "2020-07-31"}, "pairs"),
        ({}, {"taken": "2024-08-01"}, "other_season"),
        ({"taken": "2020-12"}, {"taken": "2024-01"}, "pairs"),
        ({"taken": "2020-04"}, {"taken": "2024-05"}, "other_season"),
        ({"taken": "2020-04-25"}, {"taken": "2024-05-05"}, "pairs"),
        ({"taken": "2020-10-01"}, {"taken": "2024-10-31"}, "pairs"),
        ({}, {"taken": "NaT"}, "other_season"),
        ({"taken": "NaT"}, {"taken": "NaT"}, "undated"),
        ({}, {"heading": 0}, "other_camera"),
        ({"heading": 350}, {"heading": 20}, "pairs"),
        ({"heading": 0}, {"heading": 90}, "other_camera"),
        ({"heading": 0, "camera": 1}, {"heading": 0, "camera": 2}, "other_camera"),
        ({}, {"east_m": 19}, "pairs"),
        ({}, {"east_m": 21}, "unmatched"),
    ],
)
def test_only_like_pairs_with_like(first, second, outcome):
    found = whole(seen([0], 30, **first), seen([0], 10, **second, photo=9))
    assert found[outcome] == 1
    assert found["change"] == -20 if found["pairs"] else np.isnan(found["change"])


def test_a_like_capture_is_preferred_to_a_nearer_unlike_one():
    after = seen([1, 12], [5, 31], taken=["2025-01", "2025-06"], photo=9)
    assert whole(seen([0], 30), after)["change"] == 1


def test_a_job_against_itself_shows_no_change_even_from_one_spot():
    job = seen(np.zeros(60), np.arange(60))
    assert pair(job, job).partner.tolist() == list(range(60))
    assert whole(job, job)["same_photo"] == 60


def test_a_job_without_captures_gives_no_number():
    assert np.isnan(whole(seen([]), seen([0]))["change"])
    assert whole(seen([0]), seen([]))["unmatched"] == 1


@pytest.mark.parametrize("seed", range(10))
def test_pairs_are_one_to_one_near_and_the_same_from_either_side(seed):
    random = np.random.default_rng(seed)
    before, after = (
        seen(
            random.uniform(0, 900, count),
            random.uniform(0, 100, count),
            east_m=random.uniform(0, 60, count),
            taken=random.choice(["2024-01", "2024-06", "2024-07", "NaT"], count),
            heading=random.choice([np.nan, 0, 180], count),
            photo=1000 * count,
        )
        for count in (300, 200)
    )
    partner = pair(before, after).partner
    first, second = np.flatnonzero(partner >= 0), partner[partner >= 0]
    assert len(set(second)) == len(second) > 20
    assert (pair(after, before).partner[second] == first).all()
    here, there = (cartesian(each.latitude, each.longitude) for each in (before, after))
    assert np.linalg.norm(here[first] - there[second], axis=1).max() <= SAME_PLACE_M

    found = whole(before, after)
    assert sum(found[key] for key in ("pairs", "other_season", "other_camera", "unmatched")) == 300
    assert found["change"] == pytest.approx((after.gvi[second] - before.gvi[first]).mean())
    assert found["change"] == pytest.approx(found["gvi_after"] - found["gvi_before"])


def test_intervals_hold_each_streets_own_loss_about_95_times_in_100():
    random = np.random.default_rng(0)
    streets, length = 300, 50
    street, step = np.divmod(np.arange(streets * length), length)
    alike = np.exp(-3 * 30 * np.abs(step[:length, None] - step[:length]) / 300)
    felled = random.multivariate_normal(np.full(length, -3.0), 25 * alike, streets)
    gvi = random.uniform(30, 60, len(street))
    north_m, east_m = 30.0 * step + 37 * street, 517.0 * street
    before = seen(north_m, gvi, east_m=east_m)
    # The second survey reached only the first third of each street.
    later, again = gvi + felled.ravel() + random.normal(0, 3, len(gvi)), step < length / 3
    after = seen(north_m[again], later[again], east_m=east_m[again], photo=len(gvi))
    found = changes(before, after, pair(before, after), areas(before, street, streets))
    truth = felled.mean(axis=1)
    assert 0.92 <= ((found["change_low"] <= truth) & (truth <= found["change_high"])).mean() <= 0.98
