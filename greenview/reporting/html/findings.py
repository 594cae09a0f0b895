"""Everything that a report may say about a job, read once."""

import json
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from greenview.db import progress, report
from greenview.db.jobs import Job
from greenview.db.report import Credit, RankedCaptures
from greenview.db.results import read_level
from greenview.settings import JobSettings

# A row of `district_gvi` or `group_gvi`. A district also has its WKB `geometry`.
Area = dict[str, Any]

# Streets only help the reader find their way, and more than this would slow the map.
_MAX_STREETS = 50_000


@dataclass(frozen=True, slots=True)
class Findings:
    """`captures` is None where their positions are private."""

    job: Job
    settings: JobSettings
    city: Area | None
    groups: list[Area]
    districts: list[Area]
    streets: list[bytes]
    captures: RankedCaptures | None
    point_states: dict[str, int]
    capture_states: dict[str, int]
    credits: list[Credit]

    @property
    def has_own_districts(self) -> bool:
        return _has_own_districts(self.settings)

    @property
    def private(self) -> bool:
        return self.captures is None

    @property
    def months(self) -> list[int]:
        """The number of captures in each month, January first."""
        return json.loads(self.city["months"]) if self.city else [0] * 12


def _has_own_districts(settings: JobSettings) -> bool:
    """Otherwise they are hexagons, drawn wherever there are captures."""
    return bool(settings.districts or settings.place)


def read_findings(connection: Connection, job: Job) -> Findings:
    settings = JobSettings.model_validate(job.settings)
    # Captures, streets and hexagons cluster round the user's own points, and would give them away.
    private = settings.points is not None
    larger = list(read_level(connection, job, "group").records())
    districts = read_level(connection, job, "district", shapes=True).records()
    return Findings(
        job=job,
        settings=settings,
        city=next((area for area in larger if area["level"] == "city"), None),
        groups=[area for area in larger if area["level"] == "group"],
        districts=[] if private and not _has_own_districts(settings) else list(districts),
        streets=[] if private else report.read_street_shapes(connection, job, _MAX_STREETS),
        captures=None if private else report.read_captures(connection, job),
        point_states=progress.count_points(connection, job.id),
        capture_states=progress.count_captures(connection, job.id),
        credits=report.read_credits(connection, job),
    )
