"""What a report says of a job's models and settings."""

from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from greenview.db.jobs import Job
from greenview.errors import ModelError
from greenview.models.folder import (
    COLOUR,
    HUB,
    HUB_PREFIX,
    PATCH,
    SHIPPED_NAMES,
    ModelFolder,
    open_model_of_job,
    read_accuracy,
    read_terms,
)
from greenview.models.greenery.hub import greenery_labels
from greenview.options import flag
from greenview.settings import FILE_OPTIONS, MODEL_OPTIONS, JobSettings
from greenview.sources.registry import source_of

_BY_PIXEL = "labels the pixels of each view"
_METHOD_OF_KIND = {
    PATCH: (
        "scales each view to 640 pixels wide and calls each 32-pixel cell greenery or not, "
        "which is the chopped picture method of Kameoka et al. (2022)"
    ),
    COLOUR: (
        "is the colour rule of Li et al. (2015), which also counts green paint and some shadows, "
        "and misses leaves that are not green"
    ),
}

_DEMO_TOWN = Path(__file__).resolve().parents[2] / "town/demo_data"
# The name of a file of homes can say whose they are.
_UNSAID = ("points", "point_id_field", "source_is_folder", "have_google_licence")
# Any other text is a name that the user chose, and might be that of a street or a person. Even
# `--place` can be less than the study area: beside `--districts`, or where buffers reach beyond it.
_TEXTS_SAID_IN_PRIVATE = ("network", "views", "projection")


class ModelText(NamedTuple):
    """`method` completes "The model". What is not at hand, or may not be said, is None."""

    name: str | None
    method: str | None = None
    terms: str | None = None
    accuracy: dict[str, Any] | None = None


class Methods(NamedTuple):
    """`chosen` is the flags that differ from their defaults, and `files` the inputs to credit.

    `draw` is the sentence that says how many districts `--fraction` drew.
    """

    job: Job
    settings: JobSettings
    place: str | None
    source: str | None
    model: ModelText
    depth_model: ModelText | None
    chosen: list[tuple[str, str]]
    files: dict[str, str]
    draw: str | None
    rendered: bool
    openstreetmap: bool


def describe_methods(job: Job, *, private: bool) -> Methods:
    settings = JobSettings.model_validate(job.settings)
    credit = source_of(settings).credit
    models = {
        task: _describe_model(getattr(settings, MODEL_OPTIONS[task]), task, its_hash, private)
        for task, its_hash in job.model_hashes.items()
        if task != "preference"
    }
    inputs = {
        "Boundaries": settings.districts,
        "Streets": settings.streets,
        "Buildings": settings.buildings,
    }
    return Methods(
        job=job,
        settings=settings,
        place=None if private else settings.place,
        source=credit.full if credit else None,
        model=models["greenery"],
        depth_model=models.get("depth"),
        chosen=_chosen_settings(settings, private),
        files={label: _file_name(path) for label, path in inputs.items() if path and not private},
        draw=next((note for note in job.notes if note.startswith("Drew ")), None),
        rendered=Path(settings.source).is_relative_to(_DEMO_TOWN),
        openstreetmap=_uses_openstreetmap(job, settings),
    )


def _describe_model(model: str, task: str, its_hash: str, private: bool) -> ModelText:
    """Describe a job's model as far as it is still at hand."""
    withheld = private and _is_folder(model)
    name = None if withheld else _model_name(model)
    try:
        folder = open_model_of_job(model, task, its_hash)
    except ModelError:
        return ModelText(name)
    if folder.hash != its_hash:
        return ModelText(name)
    method = _method(folder) if task == "greenery" else None
    if folder.kind == HUB:
        return ModelText(name, method, "Under its publisher\u2019s terms.")
    if withheld:
        return ModelText(name, method, "Under the terms on its card.")
    return ModelText(name, method, read_terms(folder), read_accuracy(folder))


def _is_folder(model: str) -> bool:
    return bool(PureWindowsPath(model.removeprefix(HUB_PREFIX)).root)


def _model_name(model: str) -> str:
    """A model's name without the path to it. A hub model keeps its owner and revision."""
    if not _is_folder(model):
        return model
    name = _file_name(model.removeprefix(HUB_PREFIX))
    if model.startswith(HUB_PREFIX):
        return HUB_PREFIX + name
    # A folder of the user's must not pass for the shipped model of the same name.
    return f"./{name}" if name in SHIPPED_NAMES else name


def _method(folder: ModelFolder) -> str:
    if folder.kind == HUB:
        return f"{_BY_PIXEL}, and these of its labels count: {'; '.join(greenery_labels(folder))}"
    return _METHOD_OF_KIND.get(folder.kind, _BY_PIXEL)


def _file_name(path: object) -> str:
    # This class splits at either slash, and the job may have come from another system.
    return PureWindowsPath(str(path)).name


def _chosen_settings(settings: JobSettings, private: bool) -> list[tuple[str, str]]:
    chosen = []
    for option, value in settings.model_dump(exclude_defaults=True).items():
        is_name = isinstance(value, str | Path) and option not in _TEXTS_SAID_IN_PRIVATE
        if option in _UNSAID or (private and is_name and value != settings.provider):
            continue
        if option in MODEL_OPTIONS.values():
            value = _model_name(value)
        elif isinstance(value, Path) or option == "source":
            value = _file_name(value)
        values = value if isinstance(value, tuple) else () if value is True else (value,)
        texts = (f"{one:g}" if isinstance(one, float) else str(one) for one in values)
        chosen.append((flag(option), ",".join(texts)))
    return chosen


def _uses_openstreetmap(job: Job, settings: JobSettings) -> bool:
    names = (_file_name(getattr(settings, option) or "").lower() for option in FILE_OPTIONS)
    # Streets in any format are noted so when they carry OpenStreetMap's highway tags.
    tagged = any(f"are in the {settings.network} network" in note for note in job.notes)
    return bool(settings.place) or tagged or any(n.endswith((".pbf", ".osm")) for n in names)
