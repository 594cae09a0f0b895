"""The head on frozen features: ridge regression, with its penalty chosen by cross-validation."""

import numpy as np
from numpy.typing import NDArray

from greenview.models.preference.design import Floats, Head
from greenview.training.preference.pictures import Indices

# Penalties, as multiples of the number of features.
_PENALTIES = np.logspace(-2, 2, 13)
# A measure counts as this share of all the features, among which it would otherwise be lost.
_MEASURE_SHARE = 0.05
_LEAST_SPREAD = 1e-6


def fit_head(
    features: Floats, measures: Floats, scores: Floats, good: NDArray[np.bool_], parts: Indices
) -> tuple[Head, float]:
    """Give the head and its penalty: the one that best predicts each part from the others."""
    descriptions = np.hstack((features, measures))
    known = np.ma.masked_invalid(descriptions)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    gains = np.divide(1, spread, out=np.zeros_like(spread), where=spread > _LEAST_SPREAD)
    gains[features.shape[1] :] *= np.sqrt(_MEASURE_SHARE * features.shape[1])
    scaled = np.nan_to_num(descriptions - centre) * gains
    offsets = scores - scores.mean()

    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    penalty = min(
        _PENALTIES * features.shape[1],
        key=lambda tried: held_out_error(left, singular**2 / (singular**2 + tried), offsets, parts),
    )
    weights = right.T @ (singular / (singular**2 + penalty) * (left.T @ offsets))
    # The cut calls as many images good as the raters did.
    cut = scores.mean() + np.quantile(scaled @ weights, 1 - good.mean())
    head = Head(centre.tolist(), (weights * gains).tolist(), float(scores.mean()), float(cut))
    return head, float(penalty)


def held_out_error(left: Floats, shrinkage: Floats, offsets: Floats, parts: Indices) -> float:
    """Give the squared error of predicting each part from the others, without fitting again.

    For a linear smoother H, a part's held-out residuals are (I − H_pp)⁻¹ times its fitted ones.
    """
    residuals = offsets - left @ (shrinkage * (left.T @ offsets))
    error = 0.0
    for part in np.unique(parts):
        rows = left[parts == part]
        # The second term is the intercept's.
        smoother = (rows * shrinkage) @ rows.T + 1 / len(parts)
        held_out = np.linalg.solve(np.eye(len(rows)) - smoother, residuals[parts == part])
        error += float(held_out @ held_out)
    return error
