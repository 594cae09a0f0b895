import numpy as np
import pytest
import shapely

from greenview.geo.coverage import district_ground
from greenview.geo.features import Points
from greenview.geo.intervals import SCALES_M, Areas, Variation
from greenview.geo.runs import incidence, scaled_rows
from greenview.geo.summary import summarise
from tests.geo.ground import HELSINKI, study

SIDE_M, STEP_M, COUNT = 400, 20, 12
SQUARE = (np.mgrid[:SIDE_M:STEP_M, :SIDE_M:STEP_M].reshape(2, -1).T + STEP_M / 2).astype(float)
# Far enough apart to be independent of one another.
CORNERS = np.column_stack([np.arange(COUNT) * 3000, np.zeros(COUNT)])
DISTRICTS = [
    HELSINKI.district(shapely.box(x, y, x + SIDE_M, y + SIDE_M), str(x)) for x, y in CORNERS
]
PLACES = CORNERS[:, None] + SQUARE


def correlation(metres, scale_m):
    return np.exp(-np.linalg.norm(metres[:, None] - metres, axis=-1) / scale_m)


def widths(table):
    return np.array(table["gvi_high"], float) - np.array(table["gvi_low"], float)


def test_the_waves_give_the_error_that_all_pairs_of_places_give(site, random):
    metres = random.uniform(0, SIDE_M, (30, 2)) * [0.5, 1]
    ground = district_ground([site.district(shapely.box(0, 0, SIDE_M, SIDE_M))], [])
    areas = Areas.owning(incidence(np.zeros(30, int), np.arange(30), (1, 30)), ground)
    areas = Areas(*(scaled_rows(each, np.ones(1)) for each in areas[:2]), ground)
    found = Variation(site.degrees(metres), np.zeros(30))._errors(areas)[0]
    weights = np.concatenate([np.full(30, 1 / 30), np.full(len(SQUARE), -1 / len(SQUARE))])
    exact = [weights @ correlation(np.vstack([metres, SQUARE]), m) @ weights for m in SCALES_M]
    assert found == pytest.approx([1 / 30, *exact], rel=0.2)


@pytest.mark.parametrize(
    ("imagery", "range_m"), [("two patches", 400), ("random", 100), ("nearly full", 200)]
)
def test_intervals_hold_each_districts_own_mean_and_are_no_wider_than_needed(imagery, range_m):
    random, count = np.random.default_rng(0), 400
    corners = np.mgrid[:20, :20].reshape(2, -1).T * 1500
    districts = [HELSINKI.district(shapely.box(*xy, *xy + SIDE_M)) for xy in corners]
    # The truth is of the whole surface, so it is taken between the possible captures too.
    places = np.vstack([SQUARE + offset for offset in ((5, 5), (5, -5), (-5, 5), (-5, -5))])
    root = np.linalg.cholesky(correlation(places, range_m / 3))
    field = random.uniform(30, 60, (count, 1)) + 8 * random.normal(size=(count, 1600)) @ root.T
    truth, field = field.mean(axis=1), field[:, :400]
    seen = random.random(field.shape) < {"random": 0.08, "nearly full": 0.9}.get(imagery, 0.5)
    if imagery == "two patches":
        centres = random.uniform(0, SIDE_M, (count, 2, 1, 2))
        seen &= (np.linalg.norm(SQUARE - centres, axis=-1) < 80).any(axis=1)
    district, gvi = np.nonzero(seen)[0], field[seen] + random.normal(0, 5, seen.sum())
    sample = incidence(district, np.arange(len(gvi)), (count, len(gvi)))
    variation = Variation(HELSINKI.degrees((corners[:, None] + places[:400])[seen]), gvi, district)
    low, high = variation.interval(Areas.owning(sample, district_ground(districts, [])))
    assert 0.92 <= np.mean((low <= truth) & (truth <= high)) <= 0.98
    error = sample @ gvi / seen.sum(axis=1) - truth
    assert np.mean((high - low) ** 2) ** 0.5 <= 1.3 * 2 * 1.96 * np.mean(error**2) ** 0.5


def test_differences_between_evenly_seen_districts_are_no_error_in_the_city(random):
    metres, noise = PLACES[:, ::7], random.normal(0, 5, PLACES[:, ::7].shape[:2])
    alike, unlike = (
        summarise(study(HELSINKI.captures(metres, (noise + levels).ravel()), DISTRICTS)).city
        for levels in (50, np.linspace(20, 80, COUNT)[:, None])
    )
    assert widths(unlike) == pytest.approx(widths(alike), rel=0.25)


@pytest.mark.parametrize("place", [0, 5, COUNT])
@pytest.mark.parametrize("with_streets", [False, True])
def test_a_row_for_the_whole_city_changes_no_interval(place, with_streets, random):
    gvi = random.normal(np.linspace(20, 80, COUNT)[:, None], 5, PLACES[:, ::7].shape[:2])
    captures = HELSINKI.captures(PLACES[:, ::7], gvi.ravel())
    rows = [(x, y) for x, _ in CORNERS for y in (100, 300)] if with_streets else []
    streets = [HELSINKI.street((x, y), (x + SIDE_M, y)) for x, y in rows]
    whole = shapely.union_all([shapely.box(x, y, x + SIDE_M, y + SIDE_M) for x, y in CORNERS])
    districts = [*DISTRICTS[:place], HELSINKI.district(whole, "all"), *DISTRICTS[place:]]
    plain, found = (summarise(study(captures, each, streets)) for each in (DISTRICTS, districts))
    assert np.delete(widths(found.districts), place) == pytest.approx(widths(plain.districts))
    assert widths(found.districts)[place] == pytest.approx(widths(plain.city)[0], rel=0.3)
    assert widths(found.city) == pytest.approx(widths(plain.city), rel=0.3)


def test_a_district_without_photos_widens_the_citys_interval_if_districts_differ(random):
    gvi = random.normal(np.linspace(20, 80, COUNT)[:, None], 5, PLACES[:, ::7].shape[:2])
    whole, half = (
        summarise(study(HELSINKI.captures(PLACES[::n, ::7], gvi[::n].ravel()), DISTRICTS)).city
        for n in (1, 2)
    )
    assert widths(half) > 5 * widths(whole)


def test_photos_of_one_street_say_more_of_that_street_than_of_the_surface(random):
    east = np.arange(5.0, SIDE_M, 10)
    metres = np.column_stack([east, np.full(len(east), 10)])
    captures = HELSINKI.captures(metres, 40 + 20 * np.sin(east / 40) + random.normal(0, 2, 40))
    street = HELSINKI.street((0, 10), (SIDE_M, 10))
    along = summarise(study(captures, DISTRICTS[:1], [street]))
    assert widths(along.streets) == pytest.approx(widths(along.districts), rel=0.2)
    assert 4 * widths(along.districts) < widths(summarise(study(captures, DISTRICTS[:1])).districts)


@pytest.mark.parametrize("spread_m", [0, 30, SIDE_M])
@pytest.mark.parametrize("gvi", [[0] * 5, [100] * 5, [0, 0, 0, 0, 90], [20, 24, 31, 28, 22]])
def test_every_sufficient_area_has_an_interval_from_0_to_100(spread_m, gvi, random):
    captures = HELSINKI.captures(random.uniform(0, spread_m, (5, 2)) * 0.9 + 9, gvi)
    home = Points.at(*HELSINKI.degrees([200, 200]))
    summary = summarise(study(captures, DISTRICTS[:1], homes=home, radii_m=[300]))
    for table in (summary.districts, summary.city, summary.buffers):
        assert 0 <= table["gvi_low"][0] <= table["gvi"][0] <= table["gvi_high"][0] <= 100
        assert widths(table)[0] > 3


def test_a_job_of_four_captures_has_none():
    captures = HELSINKI.captures(SQUARE[:4], [1, 2, 3, 4])
    summary = summarise(study(captures, DISTRICTS[:1], [HELSINKI.street((10, 0), (10, 100))]))
    for table in (summary.city, summary.streets):
        assert (table["captures"], table["gvi_low"], table["sufficient"]) == ([4], [None], [False])
