"""Filling the templates, with the styles and scripts inside the page."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from greenview.geo.intervals import MIN_BLOCKS
from greenview.geo.survey import MIN_CAPTURES, MIN_VIEWS
from greenview.reporting.html import provenance, wording
from greenview.reporting.html.choropleth import TILE_SERVER, draw_choropleth
from greenview.reporting.html.findings import Area, Findings
from greenview.reporting.html.measures import COVERAGE, measures_of
from greenview.reporting.html.model_text import describe_model
from greenview.reporting.html.samples import Samples

_PACKAGE = "greenview.reporting.html"
_STYLES = ("vendor/leaflet/leaflet.css", "static/report.css")
_SCRIPTS = (
    "vendor/leaflet/leaflet.js",
    "static/dots.js",
    "static/map.js",
    "static/table.js",
    "static/page.js",
)


def render_page(findings: Findings, samples: Samples, title: str | None) -> str:
    districts = sorted(findings.districts, key=_rank)
    ranked = [district for district in districts if district["sufficient"]]
    areas = [*districts, *findings.groups, findings.city]
    highs = [area["gvi_high"] or 0 for area in areas if area and area["sufficient"]]
    measures = measures_of(districts)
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
        measures=measures,
        coverage=COVERAGE,
        dated=any(district["first_taken"] for district in districts),
        interval_top=max([1, *highs]),
        map=draw_choropleth(findings, districts, measures) if districts else None,
        samples=samples,
        has_samples=samples != Samples(),
        point_states=findings.point_states,
        capture_states=findings.capture_states,
        months=findings.months,
        credits=findings.credits,
        rendered=provenance.is_rendered(findings.settings),
        chosen_settings=provenance.chosen_settings(findings.settings),
        openstreetmap=provenance.uses_openstreetmap(findings),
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
    templates.filters |= wording.filters(names)
    templates.globals |= {
        "leaflet_licence": _joined(("vendor/leaflet/LICENSE",)),
        "min_blocks": MIN_BLOCKS,
        "min_captures": MIN_CAPTURES,
        "min_views": MIN_VIEWS,
        "month_names": wording.MONTH_NAMES,
        "state_meanings": wording.STATE_MEANINGS,
        "tile_server": TILE_SERVER,
        "today": datetime.now(UTC).astimezone().date(),
        "version": version("greenview"),
    }
    return templates
