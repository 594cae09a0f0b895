import numpy as np
import pytest
import shapely

from greenview.geo.earth import area_m2, curve_index, length_m
from greenview.geo.features import geometries_of
from tests.geo.ground import HELSINKI


def test_areas_and_lengths_are_true(site):
    ring = shapely.box(-900, -500, 1100, 500) - shapely.box(100, 100, 300, 300)
    assert area_m2(geometries_of([site.district(ring)])) == pytest.approx([1_960_000], rel=1e-4)
    street = site.street((-300, 0), (0, 400), (1000, 400))
    assert length_m(geometries_of([street])) == pytest.approx([1500], abs=0.01)


def test_the_curve_steps_from_cell_to_adjacent_cell(random):
    metres = random.uniform(0, 3000, (30_000, 2))
    index = curve_index(*HELSINKI.degrees(metres), 100)
    order = np.argsort(index)
    steps = np.linalg.norm(np.diff(metres[order], axis=0), axis=1)
    assert steps[np.diff(index[order]) == 0].max() < 145
    assert steps[np.diff(index[order]) == 1].max() < 230
    assert len(set(index)) == pytest.approx(31 * 31, rel=0.05)
