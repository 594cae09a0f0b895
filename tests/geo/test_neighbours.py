import numpy as np
import pytest

from greenview.geo.earth import nearest, pair_chunks_within, thin
from tests.geo.ground import HELSINKI, distances_m


def test_pairs_are_those_that_geodesics_find(site, random):
    positions = site.degrees(random.uniform(-100, 100, (200, 2)))
    expected = np.argwhere(np.triu(distances_m(positions, positions) <= 10, 1))
    assert len(expected) > 50
    assert np.concatenate([*pair_chunks_within(*positions, 10)]).tolist() == expected.tolist()


def test_a_stuck_gps_comes_in_bounded_chunks():
    sizes = [len(chunk) for chunk in pair_chunks_within([35.0] * 2000, [135.0] * 2000, 10)]
    assert sum(sizes) == 2000 * 1999 // 2
    assert max(sizes) < 500_000


def test_thinning_is_greedy_in_the_order_given(site, random):
    positions = site.degrees(random.uniform(-100, 100, (300, 2)))
    apart = distances_m(positions, positions)
    expected = []
    for index in range(300):
        if (apart[index, expected] >= 20).all():
            expected.append(index)
    assert np.flatnonzero(thin(*positions, 20)).tolist() == expected


def test_photos_one_spacing_apart_all_stay():
    assert thin(*HELSINKI.degrees([(20 * n, 0) for n in range(30)]), 20).all()


def test_nearest_across_continents(random):
    here, there = (random.uniform((-70, -180), (70, 180), (60, 2)).T for _ in range(2))
    _, found_m = nearest(*here, *there)
    assert found_m == pytest.approx(distances_m(here, there).min(axis=1), rel=0.005)


def test_nearest_prefers_the_first_of_equals():
    index, found_m = nearest(
        *HELSINKI.degrees([0, 0]), *HELSINKI.degrees([(90, 0), *[(30, 40)] * 40])
    )
    assert (index[0], found_m[0]) == (1, pytest.approx(50, abs=1e-3))


def test_nothing_in_gives_nothing_out():
    assert sum(map(len, pair_chunks_within([], [], 10))) == 0
    assert thin([], [], 10).shape == (0,)
    assert [column.tolist() for column in nearest([1], [2], [], [])] == [[-1], [np.inf]]
