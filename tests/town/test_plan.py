from itertools import combinations

import numpy as np
import pytest
import shapely

from greenview.errors import InputError
from greenview.town.plan import SPLIT_GAP_M, plan_town


@pytest.mark.parametrize("seed", range(10))
def test_cameras_stand_on_the_road_and_splits_stay_apart(seed: int) -> None:
    plan = plan_town(seed, "centre" if seed % 2 else "suburb")
    rng = np.random.default_rng(seed)
    groups = [
        shapely.MultiPoint([(view.x_m, view.y_m) for view in plan.viewpoints(25, rng, area)])
        for area in plan.split_areas().values()
    ]
    kerbs = shapely.union_all([block.outline for block in plan.blocks])
    assert all(kerbs.distance(group) > 0.5 for group in groups)
    assert all(one.distance(other) >= SPLIT_GAP_M for one, other in combinations(groups, 2))


def test_an_area_without_streets_is_refused() -> None:
    far_away = shapely.box(5000, 5000, 5100, 5100)
    with pytest.raises(InputError, match="No street"):
        plan_town(0, "centre").viewpoints(1, np.random.default_rng(0), far_away)
