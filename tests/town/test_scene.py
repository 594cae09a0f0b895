from dataclasses import replace

import numpy as np
import pytest
import shapely

from greenview.town.camera import exact_gvi, render_panorama
from greenview.town.mesh import IS_TRAFFIC, Mesh
from greenview.town.plan import TownKind, Viewpoint, plan_town
from greenview.town.plants import grow_leaves
from greenview.town.scene import build_town
from greenview.town.tracer import Tracer


def corner_of_town(kind: TownKind, greenness: float, **options) -> tuple[Mesh, Viewpoint]:
    """A camera and just the blocks beside it, which is quick to build."""
    plan = plan_town(3, kind, greenness)
    (view,) = plan.viewpoints(1, np.random.default_rng(1))
    here = shapely.Point(view.x_m, view.y_m)
    near = tuple(block for block in plan.blocks if block.outline.distance(here) < 15)
    return build_town(replace(plan, blocks=near), [view], width_px=128, **options), view


def test_a_seed_gives_the_same_town() -> None:
    first, second = (corner_of_town("suburb", 0.5)[0] for _ in range(2))
    assert np.array_equal(first.triangles, second.triangles)
    assert np.array_equal(first.paints, second.paints)


@pytest.mark.parametrize("kind", ["centre", "suburb"])
def test_greenness_sets_the_index(kind: TownKind) -> None:
    bare, leafy = (corner_of_town(kind, greenness) for greenness in (0.0, 1.0))
    assert exact_gvi(Tracer(bare[0]), bare[1], 32) == 0
    assert exact_gvi(Tracer(leafy[0]), leafy[1], 32) > 10


def test_out_of_leaf_the_same_town_has_dormant_crowns_and_still_its_lawns() -> None:
    summer, winter = (
        render_panorama(Tracer(town), view, width_px=128).classes
        for town, view in (corner_of_town("suburb", 1.0, leaf_off=off) for off in (False, True))
    )
    assert set(np.unique(summer)) == {0, 1, 2, 3, 4, 5}
    assert 0 < (winter == 1).sum() < (summer == 1).sum()
    assert (summer[winter == 6] == 1).mean() > 0.8
    no_crown = ~np.isin(summer, (1, 6)) & ~np.isin(winter, (1, 6))
    assert np.array_equal(summer[no_crown], winter[no_crown])


def test_bare_maps_equal_those_of_the_town_without_traffic() -> None:
    town, view = corner_of_town("centre", 0.5)
    stays = ~IS_TRAFFIC[town.paints[:, 3]]
    busy = render_panorama(Tracer(town), view, width_px=128)
    empty = render_panorama(
        Tracer(Mesh(town.triangles[stays], town.paints[stays])), view, width_px=128
    )
    assert set(np.unique(busy.classes)) >= {0, 1, 3, 4, 5}
    assert (busy.bare_depth_m > busy.depth_m).any()
    assert np.array_equal(busy.bare_classes, empty.classes)
    np.testing.assert_allclose(busy.bare_depth_m, empty.depth_m, rtol=1e-3)


def test_coarse_leaves_cover_about_as_much_as_fine_ones() -> None:
    rng = np.random.default_rng(0)
    clumps = np.array(
        [(x, 10, z, 0.8, 60, 110, 50) for x in (-6, -2, 2, 6) for z in (2, 6)], np.float32
    )
    fine, coarse = (
        grow_leaves(clumps, np.zeros((1, 2), np.float32), pixel, rng) for pixel in (0.003, 0.012)
    )
    assert len(fine.triangles) > 5 * len(coarse.triangles)
    fine_gvi, coarse_gvi = (
        exact_gvi(Tracer(mesh), Viewpoint(0, 0), 128) for mesh in (fine, coarse)
    )
    assert coarse_gvi == pytest.approx(fine_gvi, rel=0.15)
