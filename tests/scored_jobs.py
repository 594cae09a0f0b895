"""Jobs with chosen scores, written straight into the database, with no photo and no network."""

import hashlib
import json
import math
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from greenview.api.results import open_results
from greenview.db import inputs, jobs, schema
from greenview.db.database import open_database
from greenview.db.statements import insert_many
from greenview.geo.plan import plan_job
from greenview.imagery.views import Sight
from greenview.models.greenery.contract import METHOD_VERSION
from greenview.models.greenery.window import measure_windows
from greenview.settings import FILE_OPTIONS
from greenview.tasks.job_options import check_settings
from tests.jobs import EAST, METRE, NORTH, write_boxes, write_csv

# An empty signature is never a near-duplicate.
_FEATURELESS = bytes(32)


class Shot(NamedTuple):
    """A capture: a panorama of four views, or a flat photo if it has a heading.

    A flat photo that is said to see `all_round` counts in a job of panoramas.
    """

    key: str
    latitude: float | None
    longitude: float | None
    gvi: float | None
    taken: str | None = "2024-06-15"
    heading: float | None = None
    state: str = "scored"
    author: str | None = None
    all_round: bool = False


def scored_job(
    name,
    shots,
    *,
    model_hash="a" * 64,
    definition="green plants",
    runtime="onnx",
    finished=True,
    **options,
):
    Path("photos").mkdir(exist_ok=True)
    settings = check_settings({"source": "photos", **options})
    values = {
        "runner": "local",
        "settings": settings.model_dump(mode="json"),
        "input_hashes": {option: "" for option in FILE_OPTIONS if option in options},
        "notes": [],
        "method": METHOD_VERSION,
        "model_hash": model_hash,
        "definition": definition,
        "model_files": {},
        "revision": 1,
    }
    plan = plan_job(settings, Path("cache"))
    with open_database(create=True).write() as connection:
        job = jobs.add_job(connection, name, values)
        inputs.add_plan(connection, job.id, plan, own_photos=True)
        for some in batched(shots, 5_000):
            _add_shots(connection, job, some, runtime)
        if finished:
            jobs.finish_job(connection, job.id)
        inputs.refresh_statistics(connection)
    open_results(name)
    return name


def _add_shots(connection, job, shots, runtime):
    digests = [hashlib.sha256(f"{job.name}/{shot.key}".encode()).hexdigest() for shot in shots]
    captures = [_capture(job, shot, digest) for shot, digest in zip(shots, digests, strict=True)]
    _insert(connection, schema.captures, captures)
    newest = select(schema.captures.c.id).order_by(schema.captures.c.id.desc()).limit(len(shots))
    ids = reversed(connection.scalars(newest).all())
    images, views = [], []
    for shot, digest, capture_id in zip(shots, digests, ids, strict=True):
        flat = shot.heading is not None
        image = {"capture_id": capture_id, "position": 0, "locator": shot.key, "repeated": False}
        image |= {"projection": "flat" if flat else "panorama", "heading_deg": shot.heading}
        images.append(image | {"sha256": digest, "result": digest})
        view = {"result": digest, "runtime": runtime, "signature": _FEATURELESS, **_shares(shot)}
        view |= {"brightness": 101.2345, "sharpness": 0.4567}
        view |= {"ahead": None}
        count = 0 if shot.gvi is None else 1 if flat else 4
        views += [view | {"position": n, "heading_deg": 90.0 * n} for n in range(count)]
        if count:
            views[-count]["ahead"] = _window(shot)
    _insert(connection, schema.images, images)
    _insert(connection, schema.views, views)


def _capture(job, shot, digest):
    fingerprint = int(digest[:15], 16)
    views = 4 if shot.heading is None else 1
    facts = {
        name: getattr(shot, name)
        for name in ("key", "latitude", "longitude", "taken", "state", "author")
    }
    scored = {"views": None if shot.gvi is None else views, "signature": _FEATURELESS * views}
    identity = {"job_id": job.id, "fingerprint": fingerprint, "panorama": shot.heading is None}
    identity["panorama"] |= shot.all_round
    front = {"front": digest, "heading_deg": shot.heading}
    front["aspect"] = None if shot.heading is None else 4 / 3
    front["fov_deg"] = None
    if shot.all_round:
        front |= {"aspect": 1.0, "fov_deg": 90.0}
    return facts | scored | identity | front | _shares(shot)


def _window(shot):
    """Its window ahead is as green as its views."""
    seen = np.ones((1, 8, 8), np.float32)
    areas = {name: seen * share / 100 for name, share in _shares(shot).items()}
    return measure_windows(seen, areas, [Sight() if shot.heading is None else 4 / 3])[0]


def _shares(shot):
    rest = None if shot.gvi is None else (100 - shot.gvi) / 3
    parts = {"gvi": 1, "gvi_cells": 1, "tree": 0.75, "grass": 0.25, "dormant": 0.125}
    parts["vegetation"] = 1.125
    plants = {name: shot.gvi and shot.gvi * part for name, part in parts.items()}
    return plants | {"sky": rest, "building": rest}


def _insert(connection, table, rows):
    if rows:
        insert_many(connection, table, list(rows[0]), (tuple(row.values()) for row in rows))


def at(north_m, east_m=0):
    """A position this far from the corner of `town_job`'s districts."""
    return NORTH + north_m * METRE, EAST + east_m * METRE / math.cos(math.radians(NORTH))


def town_districts():
    """Three districts of 300 by 1,200 m from west to east, with awkward ids and names."""
    keys = ("007", "010", "=1+1")
    boxes = {
        key: (*at(0, 300 * index)[::-1], *at(1200, 300 * (index + 1))[::-1])
        for index, key in enumerate(keys)
    }
    names, wards = ["紫野今宮町", "<i>$x^$, [b]\x1b</i>", "@empty"], ["01", "01", "02"]
    districts = write_boxes("districts.geojson", boxes, name=names, ward=wards)
    return {"districts": districts, "id_field": "id", "name_field": "name", "group_field": "ward"}


def town_job(name="town", **options):
    """District 007 has 12 panoramas, 010 one view without greenery, and the third nothing."""
    shots = [Shot(f"{n:03}", *at(50 + 100 * n, 150), 20.0 + n) for n in range(12)]
    shots += [
        Shot("Wall", *at(100, 450), 0.0, "2024-10", heading=90.0, author="-ada", all_round=True),
        Shot("a dark one", *at(200, 450), None, state="dark"),
        Shot("lost", None, None, None, None, state="no position"),
    ]
    homes = [("10", *at(50, 160)), ("02", *at(1000, 800)), ("9", *at(400, 150))]
    rows = [dict(zip(("id", "latitude", "longitude"), home, strict=True)) for home in homes]
    line = {"type": "LineString", "coordinates": [at(0, 152)[::-1], at(1200, 152)[::-1]]}
    street = {"type": "Feature", "properties": {"id": "01", "name": "北大路"}, "geometry": line}
    Path("streets.geojson").write_text(json.dumps(street))
    given = {"points": write_csv("homes.csv", rows), "buffer": "62.5,200"}
    return scored_job(
        name, shots, **town_districts(), **given, streets="streets.geojson", **options
    )
