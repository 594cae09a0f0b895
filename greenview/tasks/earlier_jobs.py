"""Jobs that an earlier release began, whose scores must not be mixed with this release's."""

import shlex

from greenview.db.jobs import Job
from greenview.errors import JobError
from greenview.models.greenery.contract import METHOD_VERSION
from greenview.options import flag
from greenview.settings import JobSettings


def how_to_go_on(job: Job) -> str | None:
    """Say how to go on with an earlier release's job. One of this release's gives None."""
    if job.method >= METHOD_VERSION:
        return None
    return (
        f'An earlier release of greenview began the job "{job.name}". This one scores by a newer '
        "method, and cannot add to it. Start it under a new name, which reuses every image that "
        f"was downloaded: `{_same_job(job)}`"
    )


def refuse_if_earlier(job: Job) -> None:
    if advice := how_to_go_on(job):
        raise JobError(advice)


def _same_job(job: Job) -> str:
    settings = JobSettings.model_validate(job.settings)
    options = settings.model_dump(mode="json", exclude_defaults=True, exclude={"source_is_folder"})
    if settings.provider:
        # It took captures of any month, and a new job would download others in their place.
        options.setdefault("months", "1-12")
    if job.max_images is not None:
        # A new job counts its requests from 0, and the two together must keep to the cap.
        options["max_images"] = max(job.max_images - job.billed, 0)
    words = ["greenview", "run" if job.runner == "local" else "submit", "--name", f"{job.name}-2"]
    for option, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        words += [flag(option)] if value is True else [flag(option), text]
    return shlex.join(words)
