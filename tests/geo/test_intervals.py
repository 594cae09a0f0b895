import numpy as np
import pytest
import shapely
from scipy import stats

from greenview.geo.intervals import estimate, smallest_blocks
from greenview.geo.summary import summarise
from tests.geo.ground import HELSINKI, survey


def interval(cells, gvi):
    found = estimate(np.zeros(len(gvi), int), np.array(cells), np.array(gvi, float), 1)
    return [column[0] for column in found]


def test_equal_blocks_give_the_jackknife_t_interval_however_often_a_place_is_photographed():
    gvi = np.array([20, 24, 31, 28, 22])
    margin = stats.t.ppf(0.975, 4) * stats.sem(gvi) * (5 / 4) ** 0.5
    for copies in (1, 50):
        found = interval(np.repeat(np.arange(5), copies), np.repeat(gvi, copies))
        assert found == pytest.approx([25, 25 - margin, 25 + margin, 5])


def test_four_blocks_give_none():
    assert interval([0, 0, 1, 2, 3], [1, 2, 3, 4, 5]) == pytest.approx(
        [3, np.nan, np.nan, 4], nan_ok=True
    )


def test_it_stays_within_0_and_100():
    assert interval(range(5), [0, 0, 0, 0, 90])[1] == 0
    assert interval(range(5), [100, 100, 100, 100, 10])[2] == 100


@pytest.mark.parametrize(("half_m", "least", "most"), [(1000, 5, 25), (8000, 100, 130)])
def test_blocks_grow_with_the_area_up_to_1600_m(site, random, half_m, least, most):
    district = site.district(shapely.box(-half_m, -half_m, half_m, half_m))
    metres = random.uniform(-half_m, half_m, (4000, 2))
    captures = site.captures(metres, random.uniform(0, 50, 4000))
    assert least <= summarise(survey(captures, [district])).districts["blocks"][0] <= most


@pytest.mark.parametrize("range_m", [1, 50, 100])
def test_coverage_on_correlated_greenery(range_m, random):
    trials, count = 1500, 150
    metres = random.uniform(0, 500, (count, 2))
    cell = smallest_blocks(*HELSINKI.degrees(metres))
    metres, cell = metres[np.argsort(cell)], np.sort(cell)
    correlation = np.exp(-3 * np.linalg.norm(metres[:, None] - metres, axis=-1) / range_m)
    gvi = random.multivariate_normal(np.full(count, 40), 100 * correlation, trials)
    found = estimate(
        np.repeat(np.arange(trials), count), np.tile(cell, trials), gvi.ravel(), trials
    )
    assert 0.90 <= ((found.low <= 40) & (found.high >= 40)).mean() <= 0.98
