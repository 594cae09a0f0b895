"""A survey in which people rate some of a job's captures."""

import logging
import random
from collections.abc import Iterator
from pathlib import Path

from greenview.api.current import open_results
from greenview.api.photos import read_photo
from greenview.db import captures
from greenview.db.database import Database
from greenview.db.jobs import Job
from greenview.db.survey import list_counted, read_candidate
from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.pictures import Picture
from greenview.options import FilePath
from greenview.reporting.rights import is_googles
from greenview.reporting.survey.balance import assign_images
from greenview.reporting.survey.folder import Place, write_survey
from greenview.reporting.survey.stimuli import prepare
from greenview.settings import JobSettings
from greenview.tasks.context import Context

log = logging.getLogger(__name__)

_GOOGLE = "Google's terms do not allow its pictures to be copied into a survey."


def survey(
    name: str,
    folder: FilePath,
    *,
    images: int = 100,
    raters: int = 20,
    ratings_per_image: int = 10,
    seed: int = 0,
) -> Path:
    """Draw captures of a job at random, and write a page for each rater into a new folder.

    The defaults are those of Takizawa and Kinugawa, whose raters saw 50 images each.
    """
    rng = random.Random(seed)
    assignment = assign_images(images, raters, ratings_per_image, rng)
    database, job = open_results(name)
    path = Path(folder).expanduser()
    write_survey(path, _draw(database, job, images, rng), assignment)
    return path


def _draw(database: Database, job: Job, count: int, rng: random.Random) -> Iterator[Place]:
    settings, context = JobSettings.model_validate(job.settings), Context(database)
    if settings.provider == "google":
        raise InputError(f"{_GOOGLE} Use a job from Panoramax, Mapillary or your own photos.")
    with database.read() as connection:
        ids = list_counted(connection, job)
    if len(ids) < count:
        raise _too_few(job, count, len(ids), "")
    drawn = withheld = 0
    for capture_id in rng.sample(ids, len(ids)):
        with database.read() as connection:
            capture = read_candidate(connection, capture_id)
            images = captures.read_images(connection, [capture_id])[capture_id]
        if is_googles(capture.author, capture.licence):
            withheld += 1
            continue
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
    raise _too_few(job, count, drawn, f" {_GOOGLE}" if withheld else "")


def _too_few(job: Job, wanted: int, found: int, why: str) -> InputError:
    advice = f"Give --images {found} or fewer." if found else "Use another job."
    return InputError(
        f'The survey needs {wanted:,} captures, and the job "{job.name}" has {found:,} that can '
        f"be shown.{why} {advice}"
    )
