"""The one way in to a job's results."""

from greenview.db import jobs
from greenview.db.database import Database, open_database
from greenview.db.jobs import Job


def open_results(name: str) -> tuple[Database, Job]:
    """Find a job and bring its figures up to what is scored so far."""
    database = open_database()
    with database.read() as connection:
        job = jobs.get_job(connection, name)
        current = jobs.summarised_revision(connection, job.id) >= job.revision
    if not current:
        from greenview.tasks.summary import summarise_job

        summarise_job(database, job)
    return database, job
