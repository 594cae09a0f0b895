"""Measure greenery models through the product's own scorer. Ours need no PyTorch."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.pictures import Camera, Picture
from greenview.models.contract import CLASS_CODES, Scorer
from greenview.models.folder import ModelFolder, open_model
from greenview.models.scorer import open_scorer
from greenview.options import FilePath
from greenview.training.figures import GRID, Agreement, Figures, as_cells, compare, summarise
from greenview.training.grids import read_grids
from greenview.training.labelled import Example, by_source, find_labelled, read_codes
from greenview.training.worst_cases import Case, check_sheet_path, write_sheet

ALL_SOURCES = "all"

Codes = NDArray[np.uint8]
Truths = Mapping[Example, Callable[[], Codes]]
"""Reads each photo's labels, or its rated grid."""

# Of each source. Timing every photo would double the wait for a slow model.
_TIMED_PHOTOS = 10
_WORST_CASES = 6


@dataclass(frozen=True, slots=True)
class Evaluation:
    """One model on one source's photos. `cpu_ms` is for scoring a photo, decoding included."""

    model: str
    source: str
    figures: Figures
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


def evaluate_examples(examples: Sequence[Example], model: ModelFolder) -> dict[str, Figures]:
    return evaluate_against({e: partial(read_codes, e) for e in examples}, model)


def evaluate_against(truths: Truths, model: ModelFolder) -> dict[str, Figures]:
    """Give the figures for each source, and for `ALL_SOURCES` together."""
    return _summaries(_agreements(open_scorer(model), truths))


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
    try:
        mask = scorer.mask(_picture(example))
    except UnreadableImageError as error:
        raise InputError(f"Cannot evaluate on {example.image}: {error}") from error
    if labels.shape == (GRID, GRID):
        mask = as_cells(mask == CLASS_CODES["greenery"]).astype(np.uint8)
    return mask, labels


def _picture(example: Example) -> Picture:
    try:
        # Labels belong to the picture as it is, so a 2:1 photo is not taken for a panorama.
        return Picture(example.image.read_bytes(), Camera("flat"))
    except OSError as error:
        raise InputError(f"Cannot read {example.image}: {error.strerror}.") from error


def _groups(examples: Sequence[Example]) -> dict[str, list[Example]]:
    return {**by_source(examples), ALL_SOURCES: list(examples)}


def _summaries(agreements: Mapping[Example, Agreement]) -> dict[str, Figures]:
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
