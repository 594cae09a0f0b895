"""Two jobs' districts side by side."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from greenview.db.jobs import Job
from greenview.db.results import Batch, Rows
from greenview.db.summaries import Arrays, counted_captures, runtimes, sampled_points
from greenview.errors import JobError
from greenview.geo.change import SAME_PLACE_M, Sightings, changes, pair
from greenview.geo.features import District, Integers
from greenview.geo.runs import unique_pairs
from greenview.geo.shapes import districts_of
from greenview.reporting.rows import level_rows, rounded
from greenview.settings import names_provider

_KINDS = {"f": float, "i": int, "b": bool}


class Comparison(NamedTuple):
    """A row per district, the same figures for the city, and what the reader must know of them."""

    districts: Rows
    city: dict[str, Any]
    notes: list[str]


def compare_jobs(connection: Connection, first: Job, second: Job, *, shapes: bool) -> Comparison:
    _refuse_unlike(first, second)
    drawn_by = second if _has_own_districts(second) and not _has_own_districts(first) else first
    districts = [
        District(row["district"], row["name"], row["group"], None, row["geometry"])
        for row in level_rows(connection, drawn_by, "district", shapes=True).records()
    ]
    earlier, later = (counted_captures(connection, job.id) for job in (first, second))
    before, after = (
        Sightings(**{name: values for name, values in arrays.items() if name != "id"})
        for arrays in (earlier, later)
    )
    pairing = pair(before, after)
    district, capture = _membership(connection, first, earlier, districts)
    in_city = np.unique(capture) if districts else np.arange(len(before.gvi))
    by_district = _rows(changes(before, after, pairing, district, capture, len(districts)))
    [city] = _rows(changes(before, after, pairing, np.zeros_like(in_city), in_city, 1)).records()

    labels: Batch = {
        "job_before": [first.name] * len(districts),
        "job_after": [second.name] * len(districts),
        "district": [each.id for each in districts],
        "name": [each.name for each in districts],
        "group": [each.group for each in districts],
    }
    outlines: Batch = {"geometry": [each.geometry for each in districts]} if shapes else {}
    kinds = dict.fromkeys(labels, str) | by_district.kinds | dict.fromkeys(outlines, object)
    rows = Rows(kinds, [labels | figures | outlines for figures in by_district.batches])
    notes = _notes(first, second, city)
    if len(used := runtimes(connection, first.id) | runtimes(connection, second.id)) > 1:
        notes.append(
            f"The captures were scored on different runtimes ({', '.join(sorted(used))}), whose "
            "figures differ slightly. Use one --device for both jobs to rule that out."
        )
    return Comparison(rows, city, notes)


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


def _has_own_districts(job: Job) -> bool:
    return bool(job.settings["districts"] or job.settings["place"])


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
        "other_camera": "seen with another kind of camera, or facing another way",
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
