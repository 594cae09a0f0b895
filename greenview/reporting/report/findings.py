"""Everything that a report may say about a job, its model and its data, read once."""

import json
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from sqlalchemy import Connection

from greenview.db import jobs, report
from greenview.db.jobs import Job
from greenview.db.report import Credit, RankedCaptures
from greenview.db.results import read_level
from greenview.errors import ModelError
from greenview.models.folder import (
    COLOUR,
    HUB,
    HUB_PREFIX,
    PATCH,
    SHIPPED_NAMES,
    ModelFolder,
    open_model,
    read_terms,
)
from greenview.models.greenery.hub import greenery_labels
from greenview.options import flag
from greenview.settings import FILE_OPTIONS, MODEL_OPTIONS, JobSettings

# A row of `district_gvi` or `group_gvi`. A district also has its WKB `geometry`.
Area = dict[str, Any]

# Streets only help the reader find their way, and more than this would slow the map.
_MAX_STREETS = 50_000

_VEGETATION = "vegetation: trees, shrubs, hedges and grass."
_OWN_DEFINITION = (
    "greenery, as marked in the examples that this survey\u2019s own model learned from."
)
_BY_PIXEL = "A model labels the pixels of each view."
_BY_CELL = (
    "Each view is scaled to 640 pixels wide, and a model calls each 32-pixel cell greenery or not: "
    "the chopped picture method of Kameoka et al. (2022)."
)
_BY_COLOUR = (
    "green, by the colour rule of Li et al. (2015). The rule also counts green paint and "
    "some shadows, and misses leaves that are not green."
)

_DEMO_TOWN = Path(__file__).resolve().parents[2] / "town/demo_data"
# The name of a file of homes can say whose they are.
_UNSAID = ("points", "point_id_field", "source_is_folder", "have_google_licence")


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
        point_states=jobs.count_points(connection, job.id),
        capture_states=jobs.count_captures(connection, job.id),
        credits=report.read_credits(connection, job),
    )


class ModelText(NamedTuple):
    """`method` ends the sentence "The index is the percentage of a view that is"."""

    name: str
    method: str
    terms: str | None


def describe_model(model: str, its_hash: str) -> ModelText:
    """Describe a job's model as far as it is still at hand."""
    name = model_name(model)
    try:
        folder = open_model(model)
    except ModelError:
        folder = None
    if folder is None or folder.hash != its_hash:
        return ModelText(name, "greenery, as the model named below defines it.", None)
    terms = "Under its publisher\u2019s terms." if folder.kind == HUB else read_terms(folder)
    return ModelText(name, _method(folder), terms)


def model_name(model: str) -> str:
    """A model's name without the path to it. A hub model keeps its owner and revision."""
    # This class splits at either slash, and the job may have come from another system.
    path = PureWindowsPath(model.removeprefix(HUB_PREFIX))
    if model.startswith(HUB_PREFIX):
        return f"{HUB_PREFIX}{path.name}" if path.root else model
    # A folder of the user's must not pass for the shipped model of the same name.
    return f"./{path.name}" if path.root and path.name in SHIPPED_NAMES else path.name


def _method(folder: ModelFolder) -> str:
    if folder.kind == COLOUR:
        return _BY_COLOUR
    if folder.kind == HUB:
        labels = "; ".join(greenery_labels(folder))
        return f"greenery. {_BY_PIXEL} These of its labels count: {labels}."
    definition = _VEGETATION if folder.is_shipped else _OWN_DEFINITION
    return f"{definition} {_BY_CELL if folder.kind == PATCH else _BY_PIXEL}"


def file_name(path: object) -> str:
    # This class splits at either slash, and the job may have come from another system.
    return PureWindowsPath(str(path)).name


def is_rendered(settings: JobSettings) -> bool:
    return Path(settings.source).is_relative_to(_DEMO_TOWN)


def chosen_settings(settings: JobSettings) -> list[tuple[str, str]]:
    """The flags that differ from their defaults, with their values."""
    chosen = []
    for option, value in settings.model_dump(mode="json", exclude_defaults=True).items():
        if option in _UNSAID:
            continue
        if option in (*FILE_OPTIONS, "source"):
            value = file_name(value)
        elif option in MODEL_OPTIONS.values():
            value = model_name(value)
        values = value if isinstance(value, list) else [] if value is True else [value]
        texts = (f"{one:g}" if isinstance(one, float) else str(one) for one in values)
        chosen.append((flag(option), ",".join(texts)))
    return chosen


def uses_openstreetmap(findings: Findings) -> bool:
    settings = findings.settings
    names = (file_name(getattr(settings, option) or "").lower() for option in FILE_OPTIONS)
    # Streets in any format are noted so when they carry OpenStreetMap's highway tags.
    tagged = any(f"are in the {settings.network} network" in note for note in findings.job.notes)
    return bool(settings.place) or tagged or any(n.endswith((".pbf", ".osm")) for n in names)
