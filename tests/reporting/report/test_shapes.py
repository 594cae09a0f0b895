import numpy as np
import pytest
import shapely

from greenview.geo.shapes import cut_at_antimeridian
from greenview.reporting.report import shapes

NO_STREETS = np.empty(0, object)


def decoded(steps):
    return np.reshape(steps, (-1, 2)).cumsum(axis=0)[:, ::-1] / shapes.STEPS_PER_DEGREE


def outlines(*districts):
    return shapes.draw_shapes(np.array(districts), NO_STREETS)["districts"]


def test_holes_islands_and_specks_all_keep_a_ring():
    holed = shapely.box(0, 0, 1, 1) - shapely.box(0.2, 0.2, 0.4, 0.4) | shapely.box(2, 0, 3, 1)
    rings, speck = outlines(holed, shapely.box(5, 5, 5 + 1e-7, 5 + 1e-7))
    areas = sorted(shapely.Polygon(decoded(ring)).area for ring in rings)
    assert areas == pytest.approx([0.04, 1, 1])
    assert len(speck) == 1


def test_halves_at_the_antimeridian_are_joined_and_dots_follow():
    halves = cut_at_antimeridian(shapely.box(179.9, 0, 180.1, 1))
    drawn = shapes.draw_shapes(np.array([halves]), NO_STREETS, dots=np.array([[-179.95, 0.5]]))
    ((ring,),) = drawn["districts"]
    assert shapely.Polygon(decoded(ring)).bounds == pytest.approx((179.9, 0, 180.1, 1))
    assert decoded(drawn["dots"])[0] == pytest.approx([180.05, 0.5])


@pytest.mark.parametrize("west", [-71.1, -0.1])
def test_other_places_stay_where_they_are(west):
    ((ring,),) = outlines(shapely.box(west, 50, west + 0.2, 51))
    assert decoded(ring)[:, 0].min() == pytest.approx(west)


def test_detail_is_thinned_to_the_budget(monkeypatch):
    monkeypatch.setattr(shapes, "MAX_DISTRICT_VERTICES", 100)
    disc = shapely.Point(10, 10).buffer(0.05, quad_segs=500)
    ((ring,),) = outlines(disc)
    assert len(decoded(ring)) <= 100
    assert shapely.Polygon(decoded(ring)).area == pytest.approx(disc.area, rel=0.01)
