import h3
import numpy as np
import pytest

from greenview.geo.hexagons import hexagon_districts
from greenview.geo.shapes import districts_of
from tests.geo.ground import HELSINKI


def share_sufficient(positions, resolution):
    cells = [h3.latlng_to_cell(y, x, resolution) for y, x in zip(*positions, strict=True)]
    counts = np.unique(cells, return_counts=True)[1]
    return counts[counts >= 10].sum() / counts.sum()


def test_the_finest_resolution_at_which_most_captures_lie_in_sufficient_cells(site, random):
    positions = site.degrees(random.uniform(-4000, 4000, (600, 2)))
    districts = hexagon_districts(*positions)
    resolution = h3.get_resolution(districts[0].id)
    assert share_sufficient(positions, resolution) > 0.5
    assert share_sufficient(positions, resolution + 1) <= 0.5
    assert districts_of(*positions, districts)[0].tolist() == list(range(600))
    assert districts == hexagon_districts(positions[0][::-1], positions[1][::-1])


def test_more_views_allow_finer_cells(random):
    positions = HELSINKI.degrees(random.uniform(0, 4000, (1300, 2)))
    assert len(hexagon_districts(*positions, np.full(1300, 4))) > len(hexagon_districts(*positions))


@pytest.mark.parametrize("count", [3, 300, 3000])
def test_every_position_on_earth_is_in_one_cell(count, random):
    latitude = np.append(np.degrees(np.arcsin(random.uniform(-1, 1, count))), [-89.9999, 89.9999])
    longitude = random.uniform(-180, 180, count + 2)
    position, _ = districts_of(latitude, longitude, hexagon_districts(latitude, longitude))
    assert position.tolist() == list(range(count + 2))


def test_no_positions():
    assert hexagon_districts([], []) == []


def test_strays_on_other_continents_do_not_swallow_the_town(random):
    latitude, longitude = HELSINKI.degrees(random.uniform(0, 100, (60, 2)))
    strays = np.array([(35, 135), (-33, -70), (-34, 151), (40, -74), (-1, 37)])
    districts = hexagon_districts([*latitude, *strays[:, 0]], [*longitude, *strays[:, 1]])
    assert {h3.get_resolution(district.id) for district in districts} == {9}


def test_a_sparse_ride_is_not_swallowed_by_cells_as_large_as_a_region():
    turn = np.linspace(0, 2 * np.pi, 30)
    positions = HELSINKI.degrees(9000 * np.column_stack([np.cos(turn), np.sin(turn)]))
    assert {h3.get_resolution(district.id) for district in hexagon_districts(*positions)} == {6}
