"""Everything that a report may say about a job, read once.

A private report is private because its findings hold nothing smaller than the whole study area.
No template can then give a home away.
"""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from greenview.db import audits, jobs, report
from greenview.db.jobs import Basis, Job
from greenview.db.report import Credit, RankedCaptures
from greenview.db.results import has_level, read_level
from greenview.geo.features import District
from greenview.geo.shapes import districts_of
from greenview.reporting.report.exposure import Distribution, exposure_of
from greenview.reporting.report.shapes import MAX_STREETS, shapes_of
from greenview.settings import JobSettings
from greenview.states import Stage, State

# A row of one of the results' levels. A district also has its WKB `geometry`.
Area = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Findings:
    """`given_states` counts the user's own points, and `point_states` those laid out by the job.

    `measured` counts, for each optional stage, the scored captures in each of its states.
    """

    job: Job
    settings: JobSettings
    basis: Basis
    private: bool
    target: float | None
    has_streets: bool
    projections: set[str]
    city: Area | None
    exposure: list[Distribution]
    given_states: dict[str, int]
    point_states: dict[str, int]
    capture_states: dict[str, int]
    measured: dict[Stage, dict[str, int]]
    audit: dict[str, Any] | None
    # These say where things are, and stay empty in a private report.
    groups: list[Area] = field(default_factory=list)
    districts: list[Area] = field(default_factory=list)
    # The ids of the districts where a photo may yet be scored.
    awaited: set[str] = field(default_factory=set)
    streets: list[Area] = field(default_factory=list)
    # In the order of `streets`, or none if there are too many to draw.
    street_shapes: list[bytes] = field(default_factory=list)
    points: list[Area] = field(default_factory=list)
    captures: RankedCaptures = field(default_factory=RankedCaptures.none)
    credits: list[Credit] = field(default_factory=list)

    @property
    def months(self) -> list[int]:
        """The number of captures in each month, January first."""
        return json.loads(self.city["months"]) if self.city else [0] * 12

    @property
    def first_release(self) -> bool:
        """Whether greenview 0.1.0 scored the job. Its figures stay as they were worked out then."""
        return self.job.method == 1

    @property
    def has_coverage(self) -> bool:
        # 0.1.0 gave the share of a provider's `--points` that had a photo, which is not coverage.
        of_points = self.first_release and self.settings.points and self.settings.provider
        return not (self.private or of_points)

    @property
    def captures_beyond(self) -> int:
        """The captures outside every district, which count for the points near their edge."""
        if not (self.settings.points and self.city):
            return 0
        return max(self.capture_states.get(State.SCORED, 0) - int(self.city["captures"]), 0)

    @property
    def headline_shares(self) -> dict[str, float]:
        """The known shares of the headline's view: that of the points if there are any."""
        if self.settings.points:
            first = (each for each in self.exposure if each.radius_m == self.exposure[0].radius_m)
            return {each.measure: each.mean for each in first}
        return {name: value for name, value in (self.city or {}).items() if value is not None}

    @property
    def waiting(self) -> bool:
        """Whether photos remain to be found or scored."""
        return State.PENDING in self.point_states | self.given_states | self.capture_states


def has_own_districts(settings: JobSettings) -> bool:
    """Otherwise they are hexagons, drawn wherever there are captures."""
    return bool(settings.districts or settings.place)


def read_findings(
    connection: Connection, job: Job, *, show_points: bool, target: float | None
) -> Findings:
    settings = JobSettings.model_validate(job.settings)
    larger = list(read_level(connection, job, "group").records())
    points = list(read_level(connection, job, "point").records()) if settings.points else []
    given = Counter(point["status"] for point in points)
    lays_out_points = settings.buffer or not settings.points
    whole = Findings(
        job=job,
        settings=settings,
        basis=jobs.read_basis(connection, job.id),
        private=settings.points is not None and not show_points,
        target=target,
        has_streets=has_level(connection, job, "street"),
        projections=report.read_projections(connection, job),
        city=next((area for area in larger if area["level"] == "city"), None),
        exposure=exposure_of(points, settings.buffer, target),
        given_states={state.value: given[state] for state in State if given[state]},
        point_states=jobs.count_points(connection, job.id) if lays_out_points else {},
        capture_states=jobs.count_captures(connection, job.id),
        audit=audits.current_result(connection, job),
        measured={
            stage: jobs.count_measured(connection, job.id, stage) for stage in job.optional_stages
        },
    )
    if whole.private:
        return whole
    districts = list(read_level(connection, job, "district", shapes=True).records())
    return replace(
        whole,
        groups=[area for area in larger if area["level"] == "group"],
        districts=districts,
        awaited=_awaited(connection, whole, districts) if whole.waiting and districts else set(),
        streets=list(read_level(connection, job, "street").records()),
        street_shapes=report.read_street_shapes(connection, job, MAX_STREETS),
        points=[point for point in points if point["latitude"] is not None],
        captures=report.read_captures(connection, job),
        # An author's public uploads show where they took their photos.
        credits=report.read_credits(connection, job),
    )


def _awaited(connection: Connection, whole: Findings, districts: list[Area]) -> set[str]:
    waiting = report.read_waiting(connection, whole.job, of_points=bool(whole.settings.provider))
    # A file whose tags have not been read yet may turn out to be anywhere.
    if np.isnan(waiting).any():
        return {district["district"] for district in districts}
    outlines = [District("", "", None, None, shape) for shape in shapes_of(districts)]
    _, reached = districts_of(waiting[:, 0], waiting[:, 1], outlines)
    return {districts[index]["district"] for index in np.unique(reached)}
