"""Filling the templates in a lay reader's words, with the styles and scripts inside the page."""

import base64
import hashlib
import re
from collections.abc import Callable
from datetime import UTC, date, datetime
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from greenview.geo.features import MIN_CAPTURES, MIN_VIEWS, counted
from greenview.geo.intervals import MIN_BLOCKS
from greenview.reporting.report.choropleth import TILE_SERVER, draw_choropleth
from greenview.reporting.report.columns import COLUMNS, columns_of
from greenview.reporting.report.findings import (
    Area,
    Findings,
    chosen_settings,
    describe_model,
    file_name,
    is_rendered,
    uses_openstreetmap,
)
from greenview.reporting.report.samples import Samples
from greenview.sources.registry import source_of
from greenview.states import State

# The calendar module would follow the locale of whichever program calls us.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

# The stored reasons can name files and hosts, so the report explains each state instead.
STATE_MEANINGS = {
    State.PENDING: "Not processed yet.",
    State.SCORED: "Measured, and part of the figures.",
    State.NO_IMAGERY: "The source has no photo here.",
    State.TOO_FAR: "The nearest photo is too far away to stand for this place.",
    State.FILTERED: "Left out by a setting of the survey, such as months or spacing.",
    State.BLANK: "The picture shows nothing.",
    State.BLURRED: "Too blurred to measure.",
    State.DARK: "Too dark to measure.",
    State.DUPLICATE: "The same scene as another capture, which counts instead.",
    State.UNREADABLE: "The file is missing or damaged.",
    State.NO_POSITION: "Its coordinates are missing or unusable.",
    State.OUTSIDE: "Not in any district.",
    State.FAILED: "Could not be fetched or processed after several tries.",
}

_KANA = re.compile("[\u3041-\u30ff]")

_PACKAGE = "greenview.reporting.report"
_STYLES = ("vendor/leaflet/leaflet.css", "static/report.css")
_SCRIPTS = (
    "vendor/leaflet/leaflet.js",
    "static/dots.js",
    "static/map.js",
    "static/table.js",
    "static/page.js",
)


def _month(taken: str) -> str:
    return f"{MONTH_NAMES[int(taken[5:7]) - 1]} {taken[:4]}"


def _day(day: date) -> str:
    return f"{day.day} {_month(day.isoformat())}"


def _years(area: Area) -> str:
    known = filter(None, (area["first_taken"], area["last_taken"]))
    return "–".join(dict.fromkeys(taken[:4] for taken in known)) or "–"


def filters(names: str) -> dict[str, Callable[..., Any]]:
    """The templates' filters, for a report with these place names."""
    # Japan and China draw some characters differently, and only kana tell a browser which is meant.
    japanese = bool(_KANA.search(names))
    return {
        "counted": counted,
        "day": _day,
        "file_name": file_name,
        "language": lambda name: Markup(' lang="ja"' if japanese and not name.isascii() else ""),
        "month": _month,
        "tenths": "{:.1f}".format,
        "whole": "{:,.0f}".format,
        "years": _years,
    }


def render_page(findings: Findings, samples: Samples, title: str | None) -> str:
    districts = sorted(findings.districts, key=_rank)
    ranked = [district for district in districts if district["sufficient"]]
    areas = [*districts, *findings.groups, findings.city]
    highs = [area["gvi_high"] or 0 for area in areas if area and area["sufficient"]]
    columns = columns_of(districts)
    title = title or findings.settings.place or findings.job.name
    # A browser's developer tools would ask for the source map.
    script = _joined(_SCRIPTS).replace("//# sourceMappingURL=leaflet.js.map", "")
    template = _templates(title + "".join(d["name"] for d in districts)).get_template("page.html")
    return template.render(
        title=title,
        job=findings.job,
        settings=findings.settings,
        private=findings.private,
        named=findings.has_own_districts,
        city=findings.city,
        groups=sorted(findings.groups, key=_rank),
        districts=districts,
        ranked=ranked,
        columns=columns,
        coverage=COLUMNS["coverage"],
        dated=any(district["first_taken"] for district in districts),
        interval_top=max([1, *highs]),
        map=draw_choropleth(findings, districts, columns.values()) if districts else None,
        samples=samples,
        has_samples=samples != Samples(),
        point_states=findings.point_states,
        capture_states=findings.capture_states,
        months=findings.months,
        credits=findings.credits,
        source_credit=source_of(findings.settings).credit,
        rendered=is_rendered(findings.settings),
        chosen_settings=chosen_settings(findings.settings),
        openstreetmap=uses_openstreetmap(findings),
        model=describe_model(findings.settings.model, findings.job.model_hash),
        style=Markup(_joined(_STYLES)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _rank(area: Area) -> tuple[bool, bool, float]:
    """Greenest first, then those with too few photos, then those with none."""
    return area["gvi"] is None, not area["sufficient"], -(area["gvi"] or 0)


def _joined(paths: tuple[str, ...]) -> str:
    return "\n".join(files(_PACKAGE).joinpath(path).read_text(encoding="utf-8") for path in paths)


def _templates(names: str) -> Environment:
    templates = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.filters |= filters(names)
    templates.globals |= {
        "leaflet_licence": _joined(("vendor/leaflet/LICENSE",)),
        "min_blocks": MIN_BLOCKS,
        "min_captures": MIN_CAPTURES,
        "min_views": MIN_VIEWS,
        "month_names": MONTH_NAMES,
        "state_meanings": STATE_MEANINGS,
        "tile_server": TILE_SERVER,
        "today": datetime.now(UTC).astimezone().date(),
        "version": version("greenview"),
    }
    return templates
