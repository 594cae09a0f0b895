import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from greenview.training.preference.learners import fit_head, held_out_error


@pytest.mark.parametrize(("rows", "columns"), [(40, 5), (20, 60)])
def test_the_shortcut_equals_fitting_again_without_each_part(rows, columns):
    rng = np.random.default_rng(rows)
    features, scores = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    parts = rng.integers(4, size=rows)
    predicted = cross_val_predict(Ridge(3), features, scores, cv=PredefinedSplit(parts))
    left, singular, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    found = held_out_error(left, singular**2 / (singular**2 + 3), scores - scores.mean(), parts)
    assert found == pytest.approx(((predicted - scores) ** 2).sum())


def test_a_telling_measure_is_found_among_noise_despite_gaps():
    rng = np.random.default_rng(0)
    features, scores = rng.normal(size=(300, 200)), rng.uniform(1, 4, 300)
    measures = np.column_stack((1000 * scores, np.full(300, np.nan), np.ones(300)))
    measures[:5, 0] = np.nan
    seen = slice(100)
    good = scores > 3.4
    head, _ = fit_head(features[seen], measures[seen], scores[seen], good[seen], np.arange(100) % 5)
    predicted = head.rate(np.hstack((features, measures)))
    assert np.corrcoef(predicted[100:], scores[100:])[0, 1] > 0.9
    assert (predicted[seen] >= head.cut).sum() == good[seen].sum()
