"""An evaluation as tables of text, for the terminal and for a model's card."""

from dataclasses import astuple
from typing import NamedTuple

from greenview.training.preference.analysis_of_means import SIGNIFICANCE, Analysis
from greenview.training.preference.evaluation import Evaluation
from greenview.training.preference.figures import RatingFigures, spread_of

_LONGEST_BAR = 30
_SPREAD_NAMES = ("min", "median", "mean", "max", "deviation")


class Section(NamedTuple):
    """The first row is the header."""

    title: str
    rows: list[list[str]]


def sections(evaluation: Evaluation) -> list[Section]:
    found = [_statistics(evaluation.ratings), _histogram(evaluation.ratings)]
    if any(result.folds for result in evaluation.results):
        found.append(_folds(evaluation))
    found += map(_analysis, evaluation.analyses())
    return [*found, _agreement(evaluation)] if evaluation.results else found


def _statistics(ratings: RatingFigures) -> Section:
    low, high = ratings.scale
    raters = f" by {ratings.raters:,} raters" if ratings.raters else ""
    title = (
        f"{ratings.ratings:,} ratings{raters} of {ratings.images:,} images, from {low:g} to "
        f"{high:g}: {ratings.good:,} good ({ratings.good_from:g} or more) and {ratings.bad:,} bad"
    )
    values = _numbers(*astuple(ratings.mean_scores), ratings.between_raters)
    return Section(title, [["", *_SPREAD_NAMES, "between raters"], ["mean score", *values]])


def _histogram(ratings: RatingFigures) -> Section:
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
