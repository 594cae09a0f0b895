"""What greenview gives for the kept data, as plain values.

The release that wrote the data recorded these, and the tests ask for them again, so this uses
only what the manual promises: the functions of `greenview` and the SQL views.
"""

import json
import os
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import psycopg2
from PIL import Image

import greenview

KEPT = Path(__file__).parent / "0.1.0"
FINISHED = {
    "own": ("district", "group", "street", "capture", "view"),
    "homes": ("district", "group", "point", "capture", "view"),
    "provider": ("district", "group", "street", "point", "capture", "view"),
}
UNFINISHED = ("killed", "capped")
# Each view, with the columns that name one of a job's rows.
VIEWS = {
    "district_gvi": ("district",),
    "group_gvi": ("level", "group"),
    "street_gvi": ("street",),
    "point_gvi": ("point",),
    "buffer_gvi": ("point", "radius_m"),
    "capture_gvi": ("capture",),
    "image_gvi": ("capture", "image", "view"),
}


def exported(job, level):
    text = greenview.export(job, "rows.geojson", level=level).read_text(encoding="utf-8")
    features = json.loads(text)["features"]
    return [feature["properties"] | {"geometry": feature["geometry"]} for feature in features]


def selected(job, view):
    url = os.environ["GREENVIEW_DATABASE_URL"]
    file = url.removeprefix("sqlite:///")
    with closing(psycopg2.connect(url) if file == url else sqlite3.connect(file)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SELECT * FROM {view} WHERE job = '{job}'")
        columns = [column[0] for column in cursor.description]
        rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
    return sorted(rows, key=lambda row: [str(row[key]) for key in VIEWS[view]])


def job_tables(job):
    """Every table of a job, by name. An unfinished job's areas are not stored, but worked out."""
    status = asdict(greenview.status(job))
    # These describe the present moment.
    del status["waiting"], status["captures_per_s"], status["seconds_left"]
    views = VIEWS if job in FINISHED else ("capture_gvi", "image_gvi")
    return {
        "status": [status],
        **{view: selected(job, view) for view in views},
        **{level: exported(job, level) for level in FINISHED.get(job, ("capture", "view"))},
    }


def picked(frame, *columns):
    return json.loads(frame[list(columns)].to_json(orient="records"))


def capture_scores(job):
    return picked(greenview.results(job, level="capture"), "capture", "status", "gvi", "sky")


def greenery(model, device):
    rows = greenview.score(KEPT / "photos", model=str(model), masks="masks", device=device)
    return picked(rows, "status", "gvi", "sky", "building")


def depth(model, device):
    """The measures, and the mean depth of each quarter of the map, from the top."""
    found = []
    # A pix2pix model takes only panoramas.
    for photo in sorted(KEPT.glob("photos/panorama*" if "pix2pix" in model.name else "photos/*")):
        rows = greenview.depth(photo, out="maps", model=str(model), device=device)
        (row,) = picked(rows, "view_distance", "visible_volume", "street_width", "enclosure")
        quarters = np.array_split(np.asarray(Image.open(f"maps/{photo.stem}.png")) / 256, 4)
        found.append(row | {f"quarter_{at}": each.mean() for at, each in enumerate(quarters)})
    return found


def preference(model, device):
    if device != "cpu":
        rows = pd.DataFrame(greenview.explain(KEPT / "photos", model=model, out="explained"))
        return picked(rows, "status", "preference")
    greenview.run(name=model.name, source=KEPT / "photos", preference=str(model), progress=False)
    return picked(greenview.results(model.name, level="capture"), "capture", "preference")


def model_rows(model, device):
    """`cpu` runs a folder's ONNX network, and `torch-cpu` the weights that a GPU would run."""
    task = model.name.partition("-")[0]
    return {"greenery": greenery, "depth": depth, "preference": preference}[task](model, device)


def recorded(name):
    return json.loads((KEPT / "recorded" / f"{name}.json").read_text(encoding="utf-8"))
