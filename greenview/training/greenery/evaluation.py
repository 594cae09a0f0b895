"""Measure greenery models through the product's own scorer, against masks or rated grids.

Our own models need no PyTorch for it.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.imagery.decoding import decode
from greenview.imagery.masks import is_mask
from greenview.imagery.pictures import Camera, Picture
from greenview.models.classes import MASK_CODES
from greenview.models.folder import ModelFolder, open_model
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.scorer import open_scorer
from greenview.models.greenery.shares import is_class
from greenview.options import FilePath
from greenview.tables import Column, number, read_table, row_error
from greenview.training.files import check_plot_path, reading, save_plot
from greenview.training.greenery.labelled import (
    IMAGE_COLUMN,
    UNLABELLED,
    VERDICTS,
    Example,
    Judgement,
    by_source,
    find_labelled,
    locate_photo,
    read_codes,
    short_name,
    source_of,
)
from greenview.training.greenery.metrics import (
    GRID,
    Agreement,
    Metrics,
    as_cells,
    compare,
    summarise,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_COLUMNS = (
    IMAGE_COLUMN,
    Column("row", number(1, GRID)),
    *(Column(f"c{at}", number(0, 1), (str(at), f"column {at}")) for at in range(1, GRID + 1)),
)

ALL_SOURCES = "all"
_PLANTS = ("tree", "grass", "dormant")

Codes = NDArray[np.uint8]
Truths = Mapping[Example, Callable[[], Codes]]
"""Reads each photo's labels, or its rated grid."""

# Of each source. Timing every photo would double the wait for a slow model.
_TIMED_PHOTOS = 10
_WORST_CASES = 6

_PANEL_WIDTH, _DOTS_PER_INCH = 480, 100
# Told apart with any colour vision, and from foliage.
_EXTRA, _MISSED = (255, 0, 200), (255, 215, 0)
_OPACITY = 0.55
_MARK = "greenview worst cases"


class Case(NamedTuple):
    """A photo with its mask and its labels, which have one shape but not always the photo's."""

    image: Path
    mask: NDArray[np.uint8]
    labels: NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Evaluation:
    """One model on one source's photos. `cpu_ms` is for scoring a photo, decoding included."""

    model: str
    source: str
    figures: Metrics
    cpu_ms: float


def evaluate_greenery(
    data: FilePath,
    model: FilePath | Iterable[FilePath] = "default",
    *,
    worst: FilePath | None = None,
) -> list[Evaluation]:
    """Measure one model or several on a labelled set, or on a CSV of rated grids.

    Gives each model's figures for each source and for `ALL_SOURCES`. `worst` is a picture to
    write, of the photos that each model gets most wrong.
    """
    names = [fspath(one) for one in ([model] if isinstance(model, str | PathLike) else model)]
    if not names:
        raise InputError("Give at least one model.")
    truths = _read_truths(Path(data))
    if worst is not None:
        check_sheet_path(Path(worst))
    scorers = {name: open_scorer(open_model(name)) for name in names}
    evaluations, cases = [], {}
    for name, scorer in scorers.items():
        agreements = _agreements(scorer, truths)
        times = _cpu_ms(scorer, list(truths))
        evaluations += [
            Evaluation(name, source, figures, times[source])
            for source, figures in _summaries(agreements).items()
        ]
        if worst is not None:
            cases[name] = _worst_cases(scorer, agreements, truths)
    if worst is not None:
        write_sheet(cases, Path(worst))
    return evaluations


def evaluate_examples(examples: Sequence[Example], model: ModelFolder) -> dict[str, Metrics]:
    return evaluate_against({e: partial(read_codes, e) for e in examples}, model)


def evaluate_against(truths: Truths, model: ModelFolder) -> dict[str, Metrics]:
    """Give the figures for each source, and for `ALL_SOURCES` together."""
    return _summaries(_agreements(open_scorer(model), truths))


def tabulate_judgements(
    judgements: Sequence[Judgement], examples: Sequence[Example], model: ModelFolder
) -> list[list[object]]:
    """Count what a model finds at the judged points of some photos, with a row for each verdict."""
    scorer, counts = open_scorer(model), Counter[tuple[str, int]]()
    for example in examples:
        if points := [point for point in judgements if point.photo == short_name(example.image)]:
            with reading(example.image, "evaluate on"):
                mask = scorer.mask(_picture(example))
            counts.update((point.verdict, int(mask[point.cell(mask.shape)])) for point in points)
    table: list[list[object]] = [["Judged", "Points", *_PLANTS, "no plant"]]
    for verdict in VERDICTS:
        found = [counts[verdict, MASK_CODES[name]] for name in _PLANTS]
        if total := sum(count for (judged, _), count in counts.items() if judged == verdict):
            table.append([verdict, total, *found, total - sum(found)])
    return table


def _read_truths(data: Path) -> Truths:
    if data.is_file():
        return {example: grid.copy for example, grid in read_grids(data).items()}
    return {example: partial(read_codes, example) for example in find_labelled(data)}


def _agreements(scorer: Scorer, truths: Truths) -> dict[Example, Agreement]:
    return {
        example: compare(*_mask_and_labels(scorer, example, truths), scorer.classes)
        for example in truths
    }


def _mask_and_labels(scorer: Scorer, example: Example, truths: Truths) -> tuple[Codes, Codes]:
    labels = truths[example]()
    with reading(example.image, "evaluate on"):
        mask = scorer.mask(_picture(example))
    if labels.shape == (GRID, GRID):
        mask = as_cells(is_class(mask, "greenery")).astype(np.uint8)
    return mask, labels


def _picture(example: Example) -> Picture:
    try:
        # Labels belong to the picture as it is, so a 2:1 photo is not taken for a panorama.
        return Picture(example.image.read_bytes(), Camera("flat"))
    except OSError as error:
        raise InputError(f"Cannot read {example.image}: {error.strerror}.") from error


def _groups(examples: Sequence[Example]) -> dict[str, list[Example]]:
    return {**by_source(examples), ALL_SOURCES: list(examples)}


def _summaries(agreements: Mapping[Example, Agreement]) -> dict[str, Metrics]:
    return {
        source: summarise([agreements[example] for example in group])
        for source, group in _groups(list(agreements)).items()
    }


def _cpu_ms(scorer: Scorer, examples: Sequence[Example]) -> dict[str, float]:
    typical = {}
    for source, group in by_source(examples).items():
        pictures = [_picture(example) for example in group[:_TIMED_PHOTOS]]
        began = time.thread_time()
        scorer.score(pictures, "compass")
        typical[source] = 1000 * (time.thread_time() - began) / len(pictures)
    return typical | {ALL_SOURCES: fmean(typical[example.source] for example in examples)}


def _worst_cases(
    scorer: Scorer, agreements: Mapping[Example, Agreement], truths: Truths
) -> list[Case]:
    ranked = sorted(agreements, key=lambda example: -agreements[example].wrong_share)
    return [Case(e.image, *_mask_and_labels(scorer, e, truths)) for e in ranked[:_WORST_CASES]]


def read_grids(file: Path) -> dict[Example, NDArray[np.uint8]]:
    """Give each photo's [20, 20] grid, with 1 for greenery and 0 for the rest."""
    rows: dict[Path, dict[int, list[float]]] = defaultdict(dict)
    for line, (image, row, *cells) in read_table(file, _COLUMNS):
        if image is None or row is None or row % 1:
            raise row_error(file, line, f"give an image, and a row from 1 to {GRID}")
        # An empty cell could mean "not greenery" or "not rated".
        if wrong := [at for at, cell in enumerate(cells, 1) if cell not in (0, 1)]:
            raise row_error(file, line, f"cell {wrong[0]} must be 1 for greenery or else 0")
        grid = rows[locate_photo(file, image)]
        if row in grid:
            raise row_error(file, line, f"row {row:g} of {image} is rated twice")
        grid[int(row)] = cells
    if not rows:
        raise InputError(f"{file} rates no photo.")
    for photo, grid in rows.items():
        if missing := set(range(1, GRID + 1)) - set(grid):
            raise InputError(f"{file} lacks row {min(missing)} of {photo.name}.")
    return {
        Example(photo, source_of(photo, file.stem)): np.array(
            [grid[row] for row in sorted(grid)], np.uint8
        )
        for photo, grid in sorted(rows.items())
    }


def check_sheet_path(path: Path) -> None:
    """Checked before the long part. An earlier sheet is replaced, but never a photo or a mask."""
    if path.suffix.lower() != ".png":
        raise InputError(f"The sheet of worst cases is a picture, so {path} must end in .png.")
    check_plot_path(path)
    if path.exists() and not is_mask(path, _MARK):
        raise InputError(f"{path} exists and is not a sheet of worst cases. Give another name.")


def write_sheet(cases: Mapping[str, Sequence[Case]], path: Path) -> None:
    """Draw a column for each model, worst first."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    columns = [[_marked_up(case) for case in column] for column in cases.values()]
    heights = [max(len(p) for p in row) + 45 for row in zip(*columns, strict=True)]
    inches = np.array([len(columns) * (_PANEL_WIDTH + 15), sum(heights) + 70]) / _DOTS_PER_INCH
    figure = Figure((inches[0], inches[1]), _DOTS_PER_INCH, layout="constrained")
    grid = figure.subplots(len(heights), len(columns), squeeze=False, height_ratios=heights)
    for axes, pictures, (model, column) in zip(grid.T, columns, cases.items(), strict=True):
        for panel, picture, case in zip(axes, pictures, column, strict=True):
            _draw(panel, picture, f"{model[-40:]}: {case.image.name[-40:]}\n{_caption(case)}")
    meanings = {"wrongly called greenery": _EXTRA, "greenery missed": _MISSED}
    keys = [Patch(color=tuple(np.divide(c, 255)), label=label) for label, c in meanings.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False)
    save_plot(figure, path, format="png", metadata={"Software": _MARK})


def _draw(panel: "Axes", picture: NDArray[np.uint8], title: str) -> None:
    panel.imshow(picture)
    panel.set_title(title, fontsize=9, loc="left", parse_math=False)
    panel.set_anchor("N")
    panel.set_axis_off()


def _greenery(case: Case) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    found = is_class(case.mask, "greenery") & (case.labels != UNLABELLED)
    return found, is_class(case.labels, "greenery")


def _caption(case: Case) -> str:
    found, wanted = _greenery(case)
    known = np.count_nonzero(case.labels != UNLABELLED) or 1
    model, labels, wrong = (100 * flags.sum() / known for flags in (found, wanted, found != wanted))
    return f"GVI {model:.1f}, labelled {labels:.1f}; {wrong:.1f}% of the photo is wrong"


def _marked_up(case: Case) -> NDArray[np.uint8]:
    pixels, (width, height) = decode(case.image.read_bytes(), lambda _: (_PANEL_WIDTH, 1))
    scale = _PANEL_WIDTH / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)[..., :3].astype(np.float32)
    found, wanted = _greenery(case)
    for wrong, colour in ((found & ~wanted, _EXTRA), (wanted & ~found, _MISSED)):
        where = cv2.resize(wrong.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        picture[where] += _OPACITY * (colour - picture[where])
    return picture.astype(np.uint8)
