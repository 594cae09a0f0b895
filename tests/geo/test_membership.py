import numpy as np
import shapely

from greenview.geo.features import District
from greenview.geo.shapes import districts_of


def test_overlaps_holes_and_islands(site, random):
    shapes = [
        shapely.box(-400, -400, 400, 400) - shapely.box(-100, -100, 100, 100),
        shapely.box(0, 0, 500, 500) | shapely.box(-500, -500, -300, -300),
    ]
    metres = random.uniform(-600, 600, (500, 2))
    expected = np.argwhere(shapely.intersects_xy(shapes, metres[:, :1], metres[:, 1:]))
    found = districts_of(*site.degrees(metres), [site.district(shape) for shape in shapes])
    assert np.column_stack(found).tolist() == expected.tolist()


def test_a_boundary_belongs_to_both_sides():
    districts = [District("", "", None, None, shapely.box(x, 0, x + 1, 1)) for x in (0, 1)]
    assert districts_of([0.5], [1.0], districts)[1].tolist() == [0, 1]
    assert districts_of([0.5], [1.0], [])[1].tolist() == []
