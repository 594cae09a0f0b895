"""Cross-validating methods, and testing a trained model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from greenview.errors import UnreadableImageError
from greenview.imagery.pictures import Picture
from greenview.models.preference.design import Floats
from greenview.models.preference.runtime import Preference
from greenview.states import Rejection
from greenview.training.preference.analysis_of_means import Analysis, analyse_means
from greenview.training.preference.figures import (
    Agreement,
    RatingFigures,
    compare,
    describe_ratings,
    spread_of,
)
from greenview.training.preference.pictures import for_each_capture
from greenview.training.preference.ratings import Ratings


@dataclass(frozen=True, slots=True)
class Result:
    """`pooled` is over every image's prediction. `chosen` is what each fold's validation chose."""

    method: str
    pooled: Agreement
    folds: Sequence[Agreement] = ()
    chosen: Sequence[dict[str, float]] = ()

    @property
    def fold_f1(self) -> list[float]:
        return [fold.macro_f1 for fold in self.folds]


@dataclass(frozen=True, slots=True)
class Evaluation:
    ratings: RatingFigures
    results: Sequence[Result]

    def analyses(self) -> list[Analysis]:
        """Compare macro F1 by fold: of all the methods, then of each with and without depth."""
        f1 = {result.method: result.fold_f1 for result in self.results}
        pairs = [(name, f"{name}+depth") for name in f1 if f"{name}+depth" in f1]
        sets = {frozenset(names): names for names in (tuple(f1), *pairs) if len(names) > 1}
        return [analyse_means({name: f1[name] for name in names}) for names in sets.values()]

    def as_json(self) -> dict[str, Any]:
        """The first method's figures also stand at the top level."""
        methods = [_as_json(result) for result in self.results]
        return {
            "method": self.results[0].method,
            **asdict(self.results[0].pooled),
            "ratings": asdict(self.ratings),
            "methods": methods,
            "analysis_of_means": [asdict(analysis) for analysis in self.analyses()],
        }


def evaluate_model(model: Preference, ratings: Ratings) -> Evaluation:
    """Test a trained model. The figures mean something only for images that it never saw."""

    def rate(pictures: list[Picture]) -> float:
        if isinstance(outcome := model.measure(pictures), Rejection):
            raise UnreadableImageError(outcome.reason)
        return outcome

    predicted: Floats = np.array(for_each_capture("rating", ratings, rate))
    pooled = compare(ratings.means, ratings.good, predicted, predicted >= model.design.head.cut)
    return Evaluation(describe_ratings(ratings), [Result(model.design.method.name, pooled)])


def _as_json(result: Result) -> dict[str, Any]:
    folds = zip(result.folds, result.chosen, strict=True)
    return {
        "method": result.method,
        **asdict(result.pooled),
        "fold_macro_f1": asdict(spread_of(result.fold_f1)) if result.folds else None,
        "folds": [asdict(agreement) | chosen for agreement, chosen in folds],
    }
