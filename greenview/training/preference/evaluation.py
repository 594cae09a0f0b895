"""Testing a preference model, and laying the outcome out as tables and plots."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from greenview.errors import UnreadableImageError
from greenview.imagery.pictures import Picture
from greenview.models.preference.design import Floats
from greenview.models.preference.runtime import Preference
from greenview.states import Rejection
from greenview.training.files import save_plot
from greenview.training.preference.metrics import (
    SIGNIFICANCE,
    Agreement,
    Analysis,
    RatingStatistics,
    analyse_means,
    compare,
    describe_ratings,
    spread_of,
)
from greenview.training.preference.ratings import Ratings, for_each_capture

_LONGEST_BAR = 30
_SPREAD_NAMES = ("min", "median", "mean", "max", "deviation")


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
    ratings: RatingStatistics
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


class Section(NamedTuple):
    """The first row is the header."""

    title: str
    rows: list[list[str]]


def sections(evaluation: Evaluation) -> list[Section]:
    found = [_statistics(evaluation.ratings), _histogram(evaluation.ratings)]
    if unfinished := evaluation.ratings.unfinished:
        rows = [[*map(str, each.values())] for each in unfinished]
        found.append(Section("Unfinished raters", [[*unfinished[0]], *rows]))
    if any(result.folds for result in evaluation.results):
        found.append(_folds(evaluation))
    found += map(_analysis, evaluation.analyses())
    return [*found, _agreement(evaluation)] if evaluation.results else found


def _statistics(ratings: RatingStatistics) -> Section:
    low, high = ratings.scale
    raters = f" by {ratings.raters:,} raters" if ratings.raters else ""
    title = (
        f"{ratings.ratings:,} ratings{raters} of {ratings.images:,} images, from {low:g} to "
        f"{high:g}: {ratings.good:,} good ({ratings.good_from:g} or more) and {ratings.bad:,} bad"
    )
    values = _numbers(*astuple(ratings.mean_scores), ratings.between_raters)
    return Section(title, [["", *_SPREAD_NAMES, "between raters"], ["mean score", *values]])


def _histogram(ratings: RatingStatistics) -> Section:
    edges, most = ratings.histogram_edges, max(ratings.histogram)
    rows = [
        [f"{low:.2f} to {high:.2f} {'#' * round(_LONGEST_BAR * count / most)}", f"{count:,}"]
        for low, high, count in zip(edges, edges[1:], ratings.histogram, strict=False)
    ]
    return Section("Histogram", [["mean score", "images"], *rows])


def _folds(evaluation: Evaluation) -> Section:
    columns = [[*each.fold_f1, *astuple(spread_of(each.fold_f1))] for each in evaluation.results]
    labels = [*map(str, range(1, len(evaluation.results[0].folds) + 1)), *_SPREAD_NAMES]
    rows = [[label, *_numbers(*values)] for label, *values in zip(labels, *columns, strict=True)]
    header = ["fold", *(result.method for result in evaluation.results)]
    return Section("Macro F1 of each test part", [header, *rows])


def _analysis(analysis: Analysis) -> Section:
    title = (
        f"Analysis of means at {SIGNIFICANCE:g}: "
        f"the limits are {analysis.lower:.3f} and {analysis.upper:.3f}"
    )
    rows = [
        [name, *_numbers(mean), "yes" if name in analysis.outside else "no"]
        for name, mean in analysis.means.items()
    ]
    return Section(title, [["method", "mean macro F1", "differs"], *rows])


def _agreement(evaluation: Evaluation) -> Section:
    rows = [["method", "macro F1", "F1 good", "F1 bad", "accuracy", "correlation"]]
    for result in evaluation.results:
        found = result.pooled
        f1s = found.macro_f1, found.f1_good, found.f1_bad
        rows.append([result.method, *_numbers(*f1s, found.accuracy, found.correlation)])
    share = evaluation.ratings.good / evaluation.ratings.images
    baseline = found.always_good_macro_f1, found.always_good_f1_good, 0, share, None
    return Section("Over all test images", [*rows, ['always "good"', *_numbers(*baseline)]])


def _numbers(*values: float | None) -> list[str]:
    return ["-" if value is None else f"{value:.3f}" for value in values]


def write_plots(evaluation: Evaluation, path: Path) -> None:
    with_folds = any(result.folds for result in evaluation.results)
    figure = Figure((6 + 6 * with_folds, 4.5), layout="constrained")
    _draw_histogram(figure.add_subplot(1, 1 + with_folds, 1), evaluation.ratings)
    if with_folds:
        _boxes(figure.add_subplot(1, 2, 2), evaluation)
    save_plot(figure, path, dpi=150)


def _draw_histogram(axes: Axes, ratings: RatingStatistics) -> None:
    axes.stairs(ratings.histogram, ratings.histogram_edges, fill=True, color="#6a9f58")
    axes.axvline(ratings.good_from, color="black", linestyle="--", label="good from here")
    axes.set(xlabel="Mean score", ylabel="Images")
    axes.legend()


def _boxes(axes: Axes, evaluation: Evaluation) -> None:
    results = evaluation.results
    axes.boxplot(
        [result.fold_f1 for result in results],
        tick_labels=[result.method.replace("+", "\n+") for result in results],
        showmeans=True,
        meanprops={"marker": "x", "markeredgecolor": "black"},
    )
    baseline = results[0].pooled.always_good_macro_f1
    axes.axhline(baseline, color="grey", linestyle=":", label='always "good"')
    if len(results) > 1:
        analysis = evaluation.analyses()[0]
        axes.axhspan(analysis.lower, analysis.upper, alpha=0.15, label="decision limits")
    axes.set(ylabel="Macro F1 of a test part (× is the mean)", ylim=(0, 1.02))
    axes.legend(loc="lower right")
