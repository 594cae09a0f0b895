"""A job's HTML report."""

import logging
from functools import cache, partial
from pathlib import Path

from greenview.api.current import open_results
from greenview.api.photos import read_photo
from greenview.db.jobs import Job
from greenview.errors import InputError, UnavailableError
from greenview.models.contract import Scorer
from greenview.options import FilePath
from greenview.reporting.destination import check_destination, replacing
from greenview.reporting.html.findings import read_findings
from greenview.reporting.html.page import render_page
from greenview.reporting.html.samples import choose_samples
from greenview.tasks.context import Context

log = logging.getLogger(__name__)


def report(name: str, file: FilePath, *, title: str | None = None) -> Path:
    """Write a job's report as one HTML file, replacing any earlier one, and give its path.

    A job that is not finished is reported as far as it is scored. `title` heads the page, in place
    of the job's `place` or name.
    """
    if Path(file).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so its name must end in .html: {file}")
    database, job = open_results(name)
    path = check_destination(file, job)
    with database.read() as connection:
        findings = read_findings(connection, job)
    context = Context(database)
    read = partial(read_photo, context, findings.settings)
    samples = choose_samples(database, findings, read, cache(partial(_scorer, context, job)))
    if samples.unreadable:
        log.warning("Left out %d of the sample photos, which cannot be read.", samples.unreadable)
    page = render_page(findings, samples, title)
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))
    return path


def _scorer(context: Context, job: Job) -> Scorer | None:
    try:
        context.check_serves(job)
    except UnavailableError:
        log.warning("The model that scored this job is not at hand, so the photos have no masks.")
        return None
    return context.scorer(job)
