"""Measuring a job's model in its own city, from people's answers."""

import logging
import math
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, overload

import numpy as np

from greenview.api.results import open_results
from greenview.db import audits, captures
from greenview.db.audits import Audit, Figure
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.report import read_candidate
from greenview.db.results import read_level
from greenview.errors import InputError, JobError, UnavailableError, UnreadableImageError
from greenview.geo.features import counted
from greenview.measures import Definition
from greenview.options import FilePath
from greenview.reporting.audit import page
from greenview.reporting.audit.answers import read_answers
from greenview.reporting.audit.captures import Population, read_population
from greenview.reporting.audit.drawing import Classified, Window, classify, draw_spots
from greenview.reporting.audit.estimates import LEAST_ANSWERED, Key, agreement, estimate
from greenview.reporting.destination import replacing
from greenview.settings import JobSettings
from greenview.sources.registry import source_of
from greenview.tasks.context import Context
from greenview.tasks.reading import read_photo

log = logging.getLogger(__name__)

_MOST_SPOTS = 10_000
_WITHHELD = "{}'s terms do not allow its pictures to be copied into an audit"


@overload
def audit(name: str, folder: FilePath, *, count: int = ..., seed: int = ...) -> Path: ...
@overload
def audit(name: str, *, answers: FilePath | Sequence[FilePath]) -> dict[str, Any]: ...
def audit(
    name: str,
    folder: FilePath | None = None,
    *,
    count: int = 400,
    seed: int = 0,
    answers: FilePath | Sequence[FilePath] | None = None,
) -> Path | dict[str, Any]:
    """Measure a job's model in its own city: write a page of spots, or read the answers to one.

    Args:
        name: The name of a job that is finished or cancelled.
        folder: A new folder for the page, on which people say what they see at each spot.
        count: How many spots to draw, from 50 to 10,000. Four times as many halve the interval.
        seed: Seeds the draw.
        answers: In place of `folder`, the files that people saved from the page, one for each
            person. The result is kept with the job, and its report then cites it.

    Returns:
        With `folder`, its path. With `answers`, a dictionary. Its `bias` is the model minus the
        answers, in GVI points over whole views, and `bias_low` and `bias_high` bound its 95%
        interval. `corrected` is the whole area's GVI without that bias. `precision`, `recall` and
        the people's `agreement` run from 0 to 1. What is not known is None.
    """
    if answers is not None and folder is None:
        files = [answers] if isinstance(answers, str | os.PathLike) else answers
        return _conclude(*open_results(name), [Path(file).expanduser() for file in files])
    if folder is None or answers is not None:
        raise InputError("Give either a new folder for an audit's page, or --answers from one.")
    if not LEAST_ANSWERED <= count <= _MOST_SPOTS:
        raise InputError(f"--count must be from {LEAST_ANSWERED} to {_MOST_SPOTS:,}, not {count}.")
    if seed < 0:
        raise InputError("--seed must be 0 or more.")
    path = Path(folder).expanduser()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} is not empty, and may hold answers. Give a new folder.")
    _begin(*open_results(name), path, count, seed)
    return path


def _begin(database: Database, job: Job, path: Path, count: int, seed: int) -> None:
    settings, context = JobSettings.model_validate(job.settings), Context(database)
    if owner := source_of(settings).withheld_by():
        raise InputError(f"{_WITHHELD.format(owner)}. Use open imagery or your own photos.")
    if job.state == "running":
        raise JobError(
            f'The job "{job.name}" is not finished, so an audit would soon be out of date. '
            f"Let it finish, or end it with `greenview cancel {job.name}`."
        )
    with database.read() as connection:
        if (figure := audits.read_figure(connection, job)) is None:
            raise JobError(f'The job "{job.name}" has no figure to audit.')
        population = read_population(connection, job, settings)
    try:
        context.check_serves(job)
    except UnavailableError as error:
        raise JobError(f"An audit needs the model that scored the job. {error}") from None

    log.info("Drawing %s...", counted(count, "spot"))
    bylines: dict[int, str] = {}
    read = partial(classify_capture, context, job, population, bylines)
    draw = draw_spots(population.parts, population.gvi, read, count, np.random.default_rng(seed))
    if draw.unusable:
        left_out = counted(len(draw.unusable), "capture")
        log.warning("Left out %s that cannot be shown, such as %s.", left_out, draw.unusable[0])
    with replacing(path.resolve()) as draft:
        key = page.write_folder(
            draft,
            draw.spots,
            partial(read_photo, context, settings),
            scheme=settings.views,
            bylines=None if settings.points else [bylines[at] for at in draw.capture],
            design=[job.name, figure, seed],
        )
        with database.write() as connection:
            audits.add_audit(connection, job, Audit(key, figure, Key.of(draw).to_json()))
        # Windows does not move one folder onto another.
        if path.exists():
            path.resolve().rmdir()
    if settings.points:
        log.warning(
            "The job's points are taken to be homes, so the page shows only what lies close round "
            "each spot. Keep points.csv to yourself: its images say where the photos were taken."
        )


def classify_capture(
    context: Context, job: Job, population: Population, bylines: dict[int, str], at: int
) -> Classified:
    """Run the model over one capture, and note its credit."""
    settings, capture_id = JobSettings.model_validate(job.settings), int(population.ids[at])
    with context.database.read() as connection:
        capture = read_candidate(connection, capture_id)
        images = captures.read_images(connection, [capture_id])[capture_id]
        front = audits.read_front(connection, capture_id)
    bylines[at] = ", ".join(filter(None, (capture.author, capture.licence)))
    window = None if population.fov_deg is None else Window(front, population.fov_deg[at])
    try:
        if owner := source_of(settings).withheld_by(capture.author, capture.licence):
            raise UnreadableImageError(_WITHHELD.format(owner))
        files = [
            (each, read_photo(context, settings, each)) for each in images if not each.repeated
        ]
        return classify(context.scorer(job), settings.views, files, window)
    except UnreadableImageError as error:
        raise UnreadableImageError(f"{capture.key!r}: {error}") from None


def _conclude(database: Database, job: Job, files: Sequence[Path]) -> dict[str, Any]:
    answers = read_answers(files)
    with database.read() as connection:
        found = audits.read_audit(connection, job, answers.audit)
        figure = audits.read_figure(connection, job)
        areas = list(read_level(connection, job, "group").records())
    if found is None:
        raise InputError(
            f'The answers are from another audit: the job "{job.name}" has none whose points '
            f"begin with {answers.audit[:80]}. Give the job for which that page was written."
        )
    # Green paint is no greenery to a person, whatever the model was taught.
    in_any_state = job.definition == Definition.ALL_VEGETATION
    definition = Definition.ALL_VEGETATION if in_any_state else Definition.GREEN_PLANTS
    key = Key.from_json(found.draw)
    votes = answers.votes(len(key.green), definition)
    estimates, (agreed, kappa) = estimate(key, votes), agreement(votes)
    bias, margin = estimates.whole
    result = {
        "job": job.name,
        "audit": found.key,
        "definition": definition.value,
        "spots": len(key.green),
        "answered": estimates.answered,
        "unsure": len({number for own in answers.people for number in own}) - estimates.answered,
        "people": len(answers.people),
        "agreement": agreed,
        "kappa": kappa,
        "bias": bias,
        "bias_low": bias - margin,
        "bias_high": bias + margin,
        "precision": estimates.precision,
        "recall": estimates.recall,
        "basis": found.figure.basis,
        "basis_bias": estimates.on_basis.value,
        "gvi": found.figure.gvi,
        **dict.fromkeys(("corrected", "corrected_low", "corrected_high")),
    }
    if figure == found.figure:
        city = next(area for area in areas if area["level"] == "city")
        result |= _corrected(found.figure, city, *estimates.on_basis)
    else:
        log.warning(
            "The job has changed since these spots were drawn. This is the bias of the job as it "
            "was, so it corrects no figure and the report does not cite it. Draw a new audit."
        )
    with database.write() as connection:
        audits.write_result(connection, job, found.key, result)
    return result


def _corrected(
    figure: Figure, city: dict[str, Any], bias: float, margin: float
) -> dict[str, float]:
    """The audit's error and that of the job's own sample are independent."""
    gvi = figure.gvi - bias
    values = {"corrected": gvi}
    if city["gvi_low"] is not None:
        values["corrected_low"] = gvi - math.hypot(figure.gvi - city["gvi_low"], margin)
        values["corrected_high"] = gvi + math.hypot(city["gvi_high"] - figure.gvi, margin)
    return {name: min(max(value, 0.0), 100.0) for name, value in values.items()}
