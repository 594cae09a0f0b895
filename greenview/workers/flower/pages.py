"""The pages that greenview adds to Flower. Each asks for the password."""

import asyncio
from datetime import timedelta
from pathlib import Path
from typing import Any

from flower.views import BaseHandler
from flower.views.tasks import TasksView
from flower.views.workers import WorkersView
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from tornado.web import HTTPError

from greenview.db.failures import Failure, list_failures
from greenview.errors import GreenviewError
from greenview.workers.flower.figures import JobFigures, reading

_TEMPLATES = Path(__file__).parent / "templates"
_FAILURES_PER_PAGE = 200
_COLOURS = {"running": "primary", "done": "success", "failed": "danger", "cancelled": "secondary"}


def routes(figures: JobFigures) -> list[tuple[str, type, dict[str, Any]]]:
    pages = {
        "/(?:workers)?": _FirstPage,
        "/jobs": _JobsTable,
        r"/job/([0-9]{1,9})": _JobPage,
        "/tasks": _TaskList,
        "/metrics": _Metrics,
    }
    return [(path, page, {"figures": figures}) for path, page in pages.items()]


class _Page(BaseHandler):  # type: ignore[misc]
    def initialize(self, figures: JobFigures) -> None:
        self.figures = figures

    def prepare(self) -> None:
        if not self.current_user:
            raise HTTPError(401)

    async def jobs_table(self, job_id: int | None = None) -> bytes:
        listed, trouble = await asyncio.to_thread(self.figures.overview)
        table: bytes = self.render_string(
            str(_TEMPLATES / "jobs.html"),
            jobs=[each for each in listed if job_id in (None, each.job.id)],
            trouble=trouble,
            colours=_COLOURS,
            timedelta=timedelta,
        )
        return table


class _JobsTable(_Page):
    async def get(self) -> None:
        self.write(await self.jobs_table())


class _FirstPage(_Page, WorkersView):  # type: ignore[misc]
    """Flower's page of workers, with the jobs above them."""

    async def get(self) -> None:
        # The page asks the same address for its workers every second.
        self._table = b"" if self.get_argument("json") else await self.jobs_table()
        await super().get()

    def render(self, _: str, **values: Any) -> None:
        super().render(str(_TEMPLATES / "first.html"), jobs_table=self._table, **values)


class _TaskList(_Page, TasksView):  # type: ignore[misc]
    def render(self, _: str, **values: Any) -> None:
        super().render(str(_TEMPLATES / "task_list.html"), **values)


class _JobPage(_Page):
    async def get(self, job_id: str) -> None:
        listed, trouble = await asyncio.to_thread(self.figures.overview)
        figures = next((each for each in listed if each.job.id == int(job_id)), None)
        if figures is None:
            raise HTTPError(404, trouble or "There is no such job.")
        start = min(max(self.get_argument("start", 0, type=int), 0), 2**31)
        try:
            failures = await asyncio.to_thread(_failures, figures.job.id, start)
        except GreenviewError as error:
            raise HTTPError(503, str(error)) from None
        self.render(
            str(_TEMPLATES / "job.html"),
            figures=figures,
            jobs_table=await self.jobs_table(figures.job.id),
            failures=failures[:_FAILURES_PER_PAGE],
            further=start + _FAILURES_PER_PAGE if len(failures) > _FAILURES_PER_PAGE else None,
        )


def _failures(job_id: int, start: int) -> list[Failure]:
    with reading() as connection:
        return list_failures(connection, job_id, start, _FAILURES_PER_PAGE + 1)


class _Metrics(_Page):
    async def get(self) -> None:
        self.set_header("Content-Type", CONTENT_TYPE_LATEST)
        self.write(generate_latest() + await asyncio.to_thread(generate_latest, self.figures))
