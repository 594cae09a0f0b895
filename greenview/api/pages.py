"""The pages made from a job: its report, and those on which people rate its streets."""

import logging
import random
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from greenview.api.results import is_page, open_results
from greenview.db import captures
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.report import list_counted, read_candidate
from greenview.errors import InputError, UnavailableError, UnreadableImageError
from greenview.imagery.pictures import Picture
from greenview.models.greenery.overlays import Painter
from greenview.options import FilePath
from greenview.reporting.destination import check_destination
from greenview.reporting.ratings.pages import Place, assign_images, prepare, write_survey
from greenview.reporting.report.findings import read_findings
from greenview.reporting.report.page import render_report, write_page
from greenview.reporting.report.samples import choose_samples
from greenview.settings import JobSettings
from greenview.sources.registry import source_of
from greenview.tasks.context import Context
from greenview.tasks.reading import read_photo

log = logging.getLogger(__name__)


def report(
    name: str,
    file: FilePath,
    *,
    title: str | None = None,
    show_points: bool = False,
    target: float | None = None,
) -> Path:
    """Write one HTML file to send on, with a job's map, table, sample photos and methods.

    Args:
        name: The job's name. One that is not finished is reported as far as it is scored.
        file: The .html file to write. An earlier one is replaced.
        title: The page's heading. Default: the job's `place` if its report is not private, or
            else its name.
        show_points: The job's `points` are public, so write the full report and map them. Without
            this, the report of such a job shows nothing smaller than the whole study area.
        target: A policy's Green View Index, in percent. The report then shows which areas reach
            it, and what share of street length does.

    Returns:
        The path of the file.
    """
    if not is_page(file):
        raise InputError(f"A report is a web page, so its name must end in .html: {file}")
    if target is not None and not 0 < target <= 100:
        raise InputError(f"--target is a percentage of the view, such as 25, and not {target:g}.")
    database, job = open_results(name)
    path = check_destination(file)
    with database.read() as connection:
        findings = read_findings(connection, job, show_points=show_points, target=target)
    context = Context(database)
    read = partial(read_photo, context, findings.settings)
    samples = choose_samples(database, findings, read, cache(partial(_painter, context, job)))
    if samples.unreadable:
        log.warning("Left out %d of the sample photos, which cannot be read.", samples.unreadable)
    write_page(render_report(findings, samples, title), path, private=findings.private)
    return path


def _painter(context: Context, job: Job) -> Painter | None:
    try:
        context.check_serves(job)
    except UnavailableError:
        log.warning("The model that scored this job is not at hand, so the photos have no masks.")
        return None
    return context.painter(job)


_WITHHELD = "{}'s terms do not allow its pictures to be copied into a survey."


def survey(
    name: str,
    folder: FilePath,
    *,
    images: int = 100,
    raters: int = 20,
    ratings_per_image: int = 10,
    seed: int = 0,
    show_points: bool = False,
) -> Path:
    """Write offline pages on which people rate a random sample of a job's captures.

    The defaults are those of Takizawa and Kinugawa, whose raters saw 50 images each.

    Args:
        name: The job's name.
        folder: A new folder for the survey.
        images: How many captures to draw.
        raters: How many people rate them. Each gets a page.
        ratings_per_image: How many of those people rate each capture.
        seed: Seeds the draw and the order.
        show_points: The job's `points` are public, so raters may see the photos taken near them.
            Without this, such a job is refused.

    Returns:
        The path of the folder. Its `pages` folder is what you send to the raters.
    """
    rng = random.Random(seed)
    assignment = assign_images(images, raters, ratings_per_image, rng)
    database, job = open_results(name)
    path = Path(folder).expanduser()
    write_survey(path, _draw(database, job, images, rng, show_points), assignment)
    return path


def _draw(
    database: Database, job: Job, count: int, rng: random.Random, show_points: bool
) -> Iterator[Place]:
    settings, context = JobSettings.model_validate(job.settings), Context(database)
    source = source_of(settings)
    if owner := source.withheld_by():
        raise InputError(
            f"{_WITHHELD.format(owner)} Use a job with open imagery or your own photos."
        )
    if settings.points and not show_points:
        raise InputError(
            f'The --points of "{job.name}" are taken to be homes, which raters could find from the '
            "photos and their authors. Use a job without --points. If they are public, add "
            "--show-points."
        )
    with database.read() as connection:
        ids = list_counted(connection, job)
    if len(ids) < count:
        raise _too_few(job, count, len(ids), "")
    drawn, why = 0, ""
    for capture_id in rng.sample(ids, len(ids)):
        with database.read() as connection:
            capture = read_candidate(connection, capture_id)
            images = captures.read_images(connection, [capture_id])[capture_id]
        if owner := source.withheld_by(capture.author, capture.licence):
            why = f" {_WITHHELD.format(owner)}"
            continue
        # From north round to the right, as someone who turns on the spot would see them.
        images = sorted(images, key=lambda image: (image.camera.heading_deg or 0) % 360)
        try:
            stimuli = [
                prepare(Picture(read_photo(context, settings, image), image.camera))
                for image in images
                if not image.repeated
            ]
        except UnreadableImageError as error:
            log.warning("Drew another capture in place of %r: %s.", capture.key, error)
            continue
        yield Place(capture, stimuli)
        if (drawn := drawn + 1) == count:
            return
    raise _too_few(job, count, drawn, why)


def _too_few(job: Job, wanted: int, found: int, why: str) -> InputError:
    advice = f"Give --images {found} or fewer." if found else "Use another job."
    return InputError(
        f'The survey needs {wanted:,} captures, and the job "{job.name}" has {found:,} that can '
        f"be shown.{why} {advice}"
    )
