"""The paper's figures: the histogram of ratings, and box plots of F1 by fold."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from greenview.errors import InputError
from greenview.training.preference.evaluation import Evaluation
from greenview.training.preference.figures import RatingFigures

_FORMATS = (".png", ".svg", ".pdf")


def check_plot_path(path: Path) -> None:
    """Called first, so that a long evaluation does not end on a file that cannot be written."""
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"The name of the plot must end in {', '.join(_FORMATS)}: {path}")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_plots(evaluation: Evaluation, path: Path) -> None:
    with_folds = any(result.folds for result in evaluation.results)
    figure = Figure((6 + 6 * with_folds, 4.5), layout="constrained")
    _histogram(figure.add_subplot(1, 1 + with_folds, 1), evaluation.ratings)
    if with_folds:
        _boxes(figure.add_subplot(1, 2, 2), evaluation)
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _histogram(axes: Axes, ratings: RatingFigures) -> None:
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
