"""The report of a comparison: where greenery changed from one job to another."""

from collections.abc import Callable, Sequence

import numpy as np

from greenview.db.jobs import Job
from greenview.geo.change import SAME_PLACE_M
from greenview.measures import ComparedLevel
from greenview.options import FilePath
from greenview.reporting.comparison import Comparison
from greenview.reporting.destination import check_destination
from greenview.reporting.report.choropleth import Choropleth, Layer, name_of
from greenview.reporting.report.columns import COLUMNS
from greenview.reporting.report.exposure import distribution
from greenview.reporting.report.findings import Area, has_own_districts
from greenview.reporting.report.methods import describe_methods
from greenview.reporting.report.page import LISTED, render_page, write_page
from greenview.reporting.report.scales import scale_of, scale_of_change, scale_of_verdicts, signed
from greenview.reporting.report.shapes import MAX_STREETS, draw_shapes, positions_of

_CERTAINTY = scale_of_verdicts("A clear loss", "No clear change", "A clear gain")


def write_change(
    jobs: Sequence[Job],
    compare: Callable[[ComparedLevel], Comparison],
    level: ComparedLevel,
    file: FilePath,
    *,
    show_points: bool,
) -> None:
    """`compare` gives the two jobs' comparison at any level. The map opens with that of `level`."""
    has_points = any(job.settings["points"] for job in jobs)
    path, private = check_destination(file), has_points and not show_points
    both = [describe_methods(job, private=private) for job in jobs]
    whole = compare("district")
    points = _placed(compare("point")) if has_points or level == "point" else []
    spread = distribution("change", None, (point["change"] for point in points if has_points))

    districts: list[Area] = []
    finer: dict[str, list[Area]] = {}
    if not private:
        districts = sorted(_placed(whole), key=_rank)
        finer = {"streets": _placed(compare(level)) if level == "street" else [], "points": points}
    page = render_page(
        "change.html",
        both[0].place or f"{jobs[0].name} to {jobs[1].name}",
        districts,
        jobs=jobs,
        both=both,
        methods=both[0]._replace(openstreetmap=any(each.openstreetmap for each in both)),
        private=private,
        named=any(has_own_districts(each.settings) for each in both),
        city=whole.city,
        same_place_m=SAME_PLACE_M,
        notes=whole.notes,
        spread=spread,
        clear=[_certainty(district) for district in districts if district["sufficient"]],
        finer={kind: _most_changed(rows) for kind, rows in finer.items()},
        map=_draw(districts, finer["streets"], finer["points"], level) if districts else None,
    )
    write_page(page, path, private=private)


def _placed(comparison: Comparison) -> list[Area]:
    return [row for row in comparison.rows(shapes=True).records() if row["geometry"] is not None]


def _rank(area: Area) -> tuple[bool, bool, float]:
    return area["change"] is None, not area["sufficient"], -(area["change"] or 0)


def _certainty(area: Area) -> int | None:
    """The place in `_CERTAINTY`. A change is clear if its whole interval lies on one side of 0."""
    if area["change"] is None:
        return None
    return 1 + int((area["change_low"] or 0) > 0) - int((area["change_high"] or 0) < 0)


def _most_changed(rows: Sequence[Area]) -> list[tuple[int, Area]]:
    """The largest losses and gains, from the worst to the best, each with its index on the map."""
    known = [(index, row) for index, row in enumerate(rows) if row["sufficient"]]
    known.sort(key=lambda pair: pair[1]["change"])
    return known if len(known) <= 2 * LISTED else [*known[:LISTED], *known[-LISTED:]]


def _draw(
    districts: list[Area], streets: list[Area], points: list[Area], level: ComparedLevel
) -> Choropleth:
    streets = streets if len(streets) <= MAX_STREETS else []
    layers = [_change("Change", "districts", districts)]
    for kind, rows, label in (
        ("streets", streets, "Change, street by street"),
        ("points", points, "Change at the points"),
    ):
        if rows:
            layers.insert(0 if kind.startswith(level) else 1, _change(label, kind, rows))
    trusted = [district["sufficient"] for district in districts]
    certainty = {"districts": _CERTAINTY.classes(map(_certainty, districts), trusted)}
    meaning = "A change is clear if its whole 95% interval lies on one side of zero."
    layers.append(Layer("Clear changes", meaning, _CERTAINTY, certainty))
    sides = {when: _rounded(districts, f"gvi_{when}") for when in ("before", "after")}
    scale = scale_of(COLUMNS["gvi"], [*sides["before"], *sides["after"]], trusted * 2)
    meaning = "The share of the view that is greenery, at the places that both surveys saw."
    layers += [
        Layer(f"Greenery {when}", meaning, scale, {"districts": scale.classes(values, trusted)})
        for when, values in sides.items()
    ]

    outlines, lines = (
        np.array([row["geometry"] for row in rows], object) for rows in (districts, streets)
    )
    none = np.empty((0, 2))
    places = draw_shapes(outlines, lines, points=positions_of(points), dots=none, photos=none)
    places["labels"] = {
        kind: [
            f"{name_of(row)}: {signed(row['change'])}" if row["sufficient"] else "" for row in rows
        ]
        for kind, rows in (("streets", streets), ("points", points))
    }
    return Choropleth(layers, places)


def _change(label: str, kind: str, rows: Sequence[Area]) -> Layer:
    changes, trusted = _rounded(rows, "change"), [row["sufficient"] for row in rows]
    scale = scale_of_change(changes, trusted)
    meaning = "Later minus earlier greenery, in percentage points of the view."
    return Layer(label, meaning, scale, {kind: scale.classes(changes, trusted)})


def _rounded(rows: Sequence[Area], name: str) -> list[float | None]:
    """As they are printed, so that a colour never disagrees with its figure."""
    return [None if row[name] is None else round(row[name], 1) for row in rows]
