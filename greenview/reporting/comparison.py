"""Two jobs side by side, by district, street or point."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_array
from shapely.geometry.base import BaseGeometry
from sqlalchemy import Connection

from greenview.db.inputs import given_districts, read_streets
from greenview.db.jobs import Job, capture_positions
from greenview.db.results import Batch, Rows, has_level
from greenview.db.summaries import Arrays, counted_captures, runtimes, sampled_points
from greenview.errors import InputError, JobError
from greenview.geo.buffers import STANDPOINT_M, standpoints
from greenview.geo.change import SAME_PLACE_M, changes, pair
from greenview.geo.coverage import district_ground, street_areas, street_pieces
from greenview.geo.features import MIN_STREET_CAPTURES, District, Floats, Integers
from greenview.geo.intervals import Areas, Ground
from greenview.geo.runs import entries, incidence, unique_pairs
from greenview.geo.shapes import districts_of, smallest_of
from greenview.geo.summary import districts_of_streets
from greenview.measures import ComparedLevel
from greenview.reporting.rows import check_level, level_rows, rounded
from greenview.reporting.sightings import on_one_basis
from greenview.settings import names_provider

_KINDS = {"f": float, "i": int, "b": bool}
_WEIGHTED = ("change", "change_low", "change_high", "gvi_before", "gvi_after", "sufficient")


class Comparison(NamedTuple):
    """A row per place, the same figures for all of them, and what the reader must know of them."""

    figures: Rows
    shapes: Sequence[BaseGeometry]
    city: dict[str, Any]
    notes: list[str]

    def rows(self, *, shapes: bool = False) -> Rows:
        if not shapes:
            return self.figures
        [batch] = self.figures.batches
        return Rows(self.figures.kinds | {"geometry": object}, [batch | {"geometry": self.shapes}])


class _Places(NamedTuple):
    """What is compared, with the first job's captures in each, and each capture's district."""

    labels: Batch
    shapes: Sequence[BaseGeometry]
    areas: Areas
    district: Integers | None = None
    weights: Floats | None = None


def compare_jobs(
    connection: Connection, first: Job, second: Job, level: ComparedLevel
) -> Comparison:
    if level not in _PLACES:
        raise InputError(f'Jobs cannot be compared by "{level}". Choose {", ".join(_PLACES)}.')
    _refuse_unlike(first, second)
    earlier, later = (
        counted_captures(connection, job.id, at_points=level == "point") for job in (first, second)
    )
    (before, after), cameras = on_one_basis(connection, (first, second), (earlier, later))
    has = [_has_own(connection, job, level) for job in (first, second)]
    drawn_by = second if has == [False, True] else first
    check_level(connection, drawn_by, level)
    places = _PLACES[level](connection, drawn_by, first, earlier)
    count = len(places.shapes)
    everything = incidence(np.zeros(count, np.int64), np.arange(count), (1, count))
    pairing, weights = pair(before, after), places.weights
    areas = places.areas.and_unions(everything)
    figures = changes(before, after, pairing, areas, places.district)
    if weights is not None:
        # The city is weighted as in each job, so a district's pairs share all of its weight.
        pairs = csr_array(places.areas.sample * (pairing.partner >= 0))
        areas = places.areas._replace(sample=pairs).and_unions(everything, weights)
        weighted = changes(before, after, pairing, areas, places.district)
        for name in _WEIGHTED:
            figures[name][-1] = weighted[name][-1]
    if level == "street":
        has_interval = ~np.isnan(figures["change_low"])
        figures["sufficient"] = (figures["pairs"] >= MIN_STREET_CAPTURES) & has_interval
    elif level == "point":
        figures["sufficient"] = figures["pairs"] > 0
    by_place = _rows({name: values[:-1] for name, values in figures.items()})
    [city] = _rows({name: values[-1:] for name, values in figures.items()}).records()

    labels: Batch = {"job_before": [first.name] * count, "job_after": [second.name] * count}
    labels = labels | places.labels
    kinds = {name: float if name in ("latitude", "longitude") else str for name in labels}
    rows = Rows(
        kinds | by_place.kinds,
        [labels | batch for batch in by_place.batches],
    )
    notes = _notes(first, second, city) + cameras
    if len(used := runtimes(connection, first.id) | runtimes(connection, second.id)) > 1:
        notes.append(
            f"The captures were scored on different runtimes ({', '.join(sorted(used))}), whose "
            "figures differ slightly. Use one --device for both jobs to rule that out."
        )
    return Comparison(rows, places.shapes, city, notes)


def _refuse_unlike(first: Job, second: Job) -> None:
    recipes = {
        "definitions of greenery": (first.definition, second.definition),
        "models": (first.model_hash[:12], second.model_hash[:12]),
        "view schemes": (first.settings["views"], second.settings["views"]),
        "--projection": (first.settings["projection"], second.settings["projection"]),
        "versions of the scoring method": (first.method, second.method),
    }
    for what, (one, other) in recipes.items():
        if one != other:
            raise JobError(
                f'The jobs "{first.name}" and "{second.name}" used different {what} ({one} and '
                f"{other}), which would pass for change. Run one again under a new name with the "
                "other's --model, --views and --projection; its downloads are reused."
            )


def _has_own(connection: Connection, job: Job, level: ComparedLevel) -> bool:
    if level == "street":
        return has_level(connection, job, level)
    return any(
        job.settings[name] for name in (["points"] if level == "point" else ["districts", "place"])
    )


def _read_districts(connection: Connection, job: Job) -> list[District]:
    rows = level_rows(connection, job, "district", shapes=True).records()
    return [
        District(row["district"], row["name"], row["group"], None, row["geometry"]) for row in rows
    ]


def _districts(connection: Connection, drawn_by: Job, first: Job, captures: Arrays) -> _Places:
    districts = _read_districts(connection, drawn_by)
    # With buffers, a job keeps only the streets near its homes.
    streets = [] if drawn_by.settings["buffer"] else read_streets(connection, drawn_by.id)
    district, capture = _membership(connection, first, captures, districts)
    sample = incidence(district, capture, (len(districts), len(captures["id"])))
    its_district = smallest_of(capture, district, districts, len(captures["id"]))
    labels: Batch = {
        "district": [each.id for each in districts],
        "name": [each.name for each in districts],
        "group": [each.group for each in districts],
    }
    areas = Areas.owning(sample, district_ground(districts, streets))
    weights = None
    if drawn_by.settings["weight_field"]:
        weight_of = {each.id: each.weight for each in given_districts(connection, drawn_by.id)}
        weights = np.array([weight_of[each.id] or 0.0 for each in districts])
    return _Places(labels, [each.geometry for each in districts], areas, its_district, weights)


def _streets(connection: Connection, drawn_by: Job, first: Job, captures: Arrays) -> _Places:
    streets = read_streets(connection, drawn_by.id)
    labels: Batch = {
        "street": [each.id for each in streets],
        "name": [each.name for each in streets],
        "district": districts_of_streets(streets, _read_districts(connection, drawn_by)),
    }
    positions, reach_m = (
        (captures["latitude"], captures["longitude"]),
        first.settings["max_distance"],
    )
    areas = street_areas(positions, streets, street_pieces(streets), reach_m)
    return _Places(labels, [each.geometry for each in streets], areas)


def _points(connection: Connection, drawn_by: Job, first: Job, captures: Arrays) -> _Places:
    rows = list(level_rows(connection, drawn_by, "point").records())
    labels: Batch = {
        name: [row[name] for row in rows] for name in ("point", "latitude", "longitude")
    }
    latitude, longitude = (np.array(labels[name], float) for name in ("latitude", "longitude"))
    # A point stands where the capture does that its own figure is of, which may not be the nearest.
    position_of = capture_positions(connection, drawn_by.id)
    placed = np.flatnonzero([row["gvi"] is not None for row in rows])
    north, east = np.array([position_of[rows[at]["capture"]] for at in placed]).reshape(-1, 2).T
    positions = captures["latitude"], captures["longitude"]
    spread_m = 0 if names_provider(first.settings["source"]) else STANDPOINT_M
    nearest, _, near = standpoints((north, east), positions, SAME_PLACE_M, spread_m)
    point, capture = entries(near)
    sample = incidence(placed[point], capture, (len(rows), len(captures["id"])))
    # A point's own change is that of its standpoint, so only the captures' noise is in doubt.
    seen = np.unique(point)
    centres = positions[0][nearest[seen]], positions[1][nearest[seen]]
    ground = Ground.around(centres, np.full(len(seen), STANDPOINT_M), placed[seen])
    shapes = np.asarray(shapely.points(longitude, latitude))
    shapes[np.isnan(latitude)] = None
    return _Places(labels, shapes.tolist(), Areas.owning(sample, ground))


_PLACES = {"district": _districts, "street": _streets, "point": _points}


def _membership(
    connection: Connection, job: Job, captures: Arrays, districts: list[District]
) -> tuple[Integers, Integers]:
    """(District, capture) pairs: by the points that snapped to a capture, if the job has any."""
    sampled = names_provider(job.settings["source"])
    places = sampled_points(connection, job.id) if sampled else captures
    place, district = districts_of(places["latitude"], places["longitude"], districts)
    ids = places["id"][place]
    counted = np.isin(ids, captures["id"])
    by_id = np.argsort(captures["id"])
    capture = by_id[np.searchsorted(captures["id"], ids[counted], sorter=by_id)]
    return unique_pairs(district[counted], capture)


def _rows(figures: dict[str, NDArray[Any]]) -> Rows:
    kinds = {name: _KINDS[values.dtype.kind] for name, values in figures.items()}
    batch: Batch = {
        name: np.where(np.isnan(values), np.array(None), values).tolist()
        for name, values in figures.items()
    }
    return rounded(Rows(kinds, [batch]))


def _notes(first: Job, second: Job, city: dict[str, Any]) -> list[str]:
    reasons = {
        "other_season": "seen in another season, or with a date in only one job",
        "other_camera": "facing another way, or with a lens too narrow or not known to match",
        "unmatched": f"with no capture to spare within {SAME_PLACE_M:g} m",
    }
    total = city["pairs"] + sum(city[reason] for reason in reasons)
    notes = [
        f'{city["pairs"]:,} of the {total:,} captures of "{first.name}" have a partner in '
        f'"{second.name}".'
    ]
    notes += [f"Left out: {city[key]:,} {why}." for key, why in reasons.items() if city[key]]
    if city["undated"]:
        notes.append(
            f"Pairs without dates: {city['undated']:,}. Their change is real only if you know "
            "that both photos are from the same season."
        )
    if city["same_photo"]:
        notes.append(
            f"Pairs that are one photo in both jobs: {city['same_photo']:,}. They pull the change "
            "towards zero; --since and --until keep the jobs apart."
        )
    return notes
