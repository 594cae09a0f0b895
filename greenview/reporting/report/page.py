"""Filling the templates in a lay reader's words, with the styles and scripts inside the page."""

import base64
import hashlib
import logging
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from importlib.metadata import version
from importlib.resources import files
from itertools import compress
from pathlib import Path
from typing import Any

import shapely
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from greenview.db.report import ScoredView
from greenview.geo.features import MIN_CAPTURES, MIN_STREET_CAPTURES, MIN_VIEWS, counted
from greenview.geo.plan import DEFAULT_SPACING_M
from greenview.reporting.destination import replacing
from greenview.reporting.report.choropleth import draw_choropleth, name_of
from greenview.reporting.report.columns import columns_of
from greenview.reporting.report.exposure import BAND, MIN_FOR_SPREAD
from greenview.reporting.report.findings import Area, Findings, has_own_districts
from greenview.reporting.report.methods import describe_methods
from greenview.reporting.report.samples import Samples
from greenview.reporting.report.scales import signed
from greenview.reporting.report.shapes import shapes_of
from greenview.reporting.report.target import tally, verdict_in_words

_log = logging.getLogger(__name__)

# The calendar module would follow the locale of whichever program calls us.
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

# The stored reasons can name files and hosts, so the report explains each state instead.
STATE_MEANINGS = {
    "pending": "Not processed yet.",
    "scored": "Measured, and part of the figures.",
    "no imagery": "The source has no photo here.",
    "too far": "The nearest photo is too far away to stand for this place.",
    "filtered": "Left out by a setting of the survey, such as months or spacing.",
    "out of season": "Not taken in the season that the figures are for.",
    "other camera": "Taken with a camera that cannot be compared with the others.",
    "excluded": "Left out by the survey\u2019s author.",
    "blank": "The picture shows nothing.",
    "blurred": "Too blurred to measure.",
    "dark": "Too dark to measure, or taken at night.",
    "no colour": "In black and white or sepia, or taken among many photos that are.",
    "not upright": "Sideways or upside down, or taken among many photos that are.",
    "no street": "It shows a room or only the ground, not a street.",
    "duplicate": "The same scene as another capture, which counts instead.",
    "unreadable": "The file is missing or damaged.",
    "no position": "Its coordinates are missing or unusable.",
    "outside": "Not in any district.",
    "failed": "Could not be fetched or processed after several tries.",
}

# How many streets or points a list of the lowest, or of the highest, names.
LISTED = 20

_TILE_SERVER = "https://tile.openstreetmap.org"
_KANA = re.compile("[\u3041-\u30ff]")

_PACKAGE = "greenview.reporting.report"
_MAP_SCRIPTS = (
    "vendor/leaflet/leaflet.js",
    "static/dots.js",
    "static/map.js",
    "static/table.js",
    "static/page.js",
)


def render_report(findings: Findings, samples: Samples, title: str | None) -> str:
    districts, city = sorted(findings.districts, key=_rank), findings.city
    areas = [*districts, *findings.groups, *filter(None, [city])]
    columns = columns_of(areas)
    if not findings.has_coverage:
        columns.pop("coverage", None)
    photos = [sample.view for sample in samples.shown]
    judged = [pair for pair in enumerate(findings.streets) if pair[1]["sufficient"]]
    mapped = [column for name, column in columns_of(districts).items() if name in columns]
    methods = describe_methods(findings.job, private=findings.private)
    return render_page(
        "report.html",
        title or methods.place or findings.job.name,
        districts,
        findings=findings,
        job=findings.job,
        settings=findings.settings,
        methods=methods,
        private=findings.private,
        named=has_own_districts(findings.settings),
        city=city,
        exposure=findings.exposure,
        groups=sorted(findings.groups, key=_rank),
        ranked=[district for district in districts if district["sufficient"]],
        columns=columns,
        target=findings.target,
        judged_streets=len(judged),
        least_green=sorted(judged, key=lambda pair: pair[1]["gvi"])[:LISTED],
        beyond=findings.captures_beyond,
        dated=any(area["first_taken"] for area in areas),
        interval_top=max([1, *(area["gvi_high"] or 0 for area in areas if area["sufficient"])]),
        map=draw_choropleth(findings, districts, mapped, photos) if districts else None,
        samples=samples,
        sample_districts=_districts_at(photos, districts),
        has_samples=samples != Samples(),
    )


def _rank(area: Area) -> tuple[bool, bool, float]:
    """Greenest first, then those with too few photos, then those with none."""
    return area["gvi"] is None, not area["sufficient"], -(area["gvi"] or 0)


def _districts_at(photos: Sequence[ScoredView], districts: Sequence[Area]) -> list[Area | None]:
    shapes = shapes_of(districts)
    inside = (shapely.intersects_xy(shapes, one.longitude, one.latitude) for one in photos)
    return [next(compress(districts, flags), None) for flags in inside]


def render_page(template: str, title: str, districts: Sequence[Area], **values: Any) -> str:
    """Fill a template that extends page.html. Without districts the page has no map."""
    script, style = _read("static/scrollers.js"), _read("static/report.css")
    if districts:
        # Leaflet's licence must go with every copy, but no reader needs to see it.
        script += f"/*\n{_read('vendor/leaflet/LICENSE')}*/\n"
        script += "\n".join(map(_read, _MAP_SCRIPTS))
        # A browser's developer tools would ask for the source map.
        script = script.replace("//# sourceMappingURL=leaflet.js.map", "")
        style = _read("vendor/leaflet/leaflet.css") + style
    templates = _templates(title + "".join(district["name"] for district in districts))
    return templates.get_template(template).render(
        district_names={district["district"]: district["name"] for district in districts},
        title=title,
        districts=districts,
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **values,
    )


def write_page(page: str, path: Path, *, private: bool) -> None:
    if private:
        _log.warning(
            "The --points are taken to be homes, so the report has no map, districts or photos. "
            "If they are public, add --show-points."
        )
    with replacing(path) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _read(path: str) -> str:
    return files(_PACKAGE).joinpath(path).read_text(encoding="utf-8")


def _month(taken: str) -> str:
    return f"{MONTH_NAMES[int(taken[5:7]) - 1]} {taken[:4]}"


def _day(day: date) -> str:
    return f"{day.day} {_month(day.isoformat())}"


def _years(area: Area) -> str:
    known = filter(None, (area["first_taken"], area["last_taken"]))
    return "–".join(dict.fromkeys(taken[:4] for taken in known)) or "–"


def _templates(names: str) -> Environment:
    """The templates of a report with these place names."""
    templates = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    # Japan and China draw some characters differently, and only kana tell a browser which is meant.
    japanese = bool(_KANA.search(names))
    templates.filters |= {
        "counted": counted,
        "day": _day,
        "language": lambda name: Markup(' lang="ja"' if japanese and not name.isascii() else ""),
        "metres": "{:,g}\N{NO-BREAK SPACE}m".format,
        "month": _month,
        "name_of": name_of,
        "signed": signed,
        "tally": tally,
        "tenths": "{:.1f}".format,
        "verdict": verdict_in_words,
        "whole": "{:,.0f}".format,
        "years": _years,
    }
    templates.globals |= {
        "band": BAND,
        "default_spacing_m": DEFAULT_SPACING_M,
        "min_captures": MIN_CAPTURES,
        "min_for_spread": MIN_FOR_SPREAD,
        "min_street_captures": MIN_STREET_CAPTURES,
        "min_views": MIN_VIEWS,
        "month_names": MONTH_NAMES,
        "state_meanings": STATE_MEANINGS,
        "tile_server": _TILE_SERVER,
        "today": datetime.now(UTC).astimezone().date(),
        "version": version("greenview"),
    }
    return templates
