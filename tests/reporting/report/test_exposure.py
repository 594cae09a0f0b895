import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenview.reporting.report.exposure import BAND, MIN_FOR_SPREAD, distribution


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-1000, 1000).map(lambda tenths: tenths / 10), min_size=1, max_size=30))
def test_every_figure_lies_in_its_band_and_few_points_get_no_quartiles(figures):
    found = distribution("change", None, [*figures, None], target=25)
    counts, _ = np.histogram(figures, [*found.bands, max(found.bands) + BAND])
    assert list(found.bands.values()) == counts.tolist()
    assert found.points == counts.sum() == len(figures)
    assert found.mean == pytest.approx(np.mean(figures))
    assert found.reaching == sum(figure >= 25 for figure in figures)
    assert (found.spread is None) == (len(figures) < MIN_FOR_SPREAD)
