"""Where a job's data came from, in words that give away no path of this machine."""

from pathlib import Path, PureWindowsPath

import greenview
from greenview.options import flag
from greenview.reporting.html.findings import Findings
from greenview.reporting.html.model_text import model_name
from greenview.settings import FILE_OPTIONS, MODEL_OPTIONS, JobSettings

_DEMO_TOWN = Path(greenview.__file__).resolve().parent / "demo_town"
# The name of a file of homes can say whose they are.
_UNSAID = ("points", "point_id_field", "source_is_folder", "have_google_licence")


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
