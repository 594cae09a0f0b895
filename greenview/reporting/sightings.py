"""Two jobs' captures on one basis, so that a change of camera does not pass for change."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from greenview.db.basis import read_windows
from greenview.db.jobs import Job
from greenview.db.summaries import Arrays
from greenview.geo.basis import Cameras, all_alike, kinds_of_camera
from greenview.geo.change import Sightings

_AS_STORED = ("latitude", "longitude", "views", "taken", "fingerprint")
# Photos that hold only part of the window must hold about the same part.
_PARTS_OF_WINDOW = 20
_LENSES_ALIKE_DEG = 5
# The street photos that are not from a phone's main lens are mostly about this wide.
_WIDE_LENS_DEG = 90.0


def on_one_basis(
    connection: Connection, jobs: Sequence[Job], captures: Sequence[Arrays]
) -> tuple[list[Sightings], list[str]]:
    """Give each job's sightings, and what the reader must know of their cameras."""
    cameras = [
        Cameras.of(its, job.settings.get("fov"), job.settings["views"])
        for job, its in zip(jobs, captures, strict=True)
    ]
    has_windows = jobs[0].method > 1
    ahead = has_windows and not all_alike(*cameras)
    sightings: list[Sightings] = []
    for job, its, camera in zip(jobs, captures, cameras, strict=True):
        gvi, heading_deg = its["gvi"], its["heading_deg"]
        untold = camera.assumed & ~camera.device.astype(bool)
        doubt = np.zeros(len(gvi))
        if ahead or untold.any():
            lenses = np.stack([camera.fov_deg, np.full(len(gvi), _WIDE_LENS_DEG)])
            shares, (seen, _) = read_windows(connection, job.id, its["id"], lenses)
            in_window, if_wide = shares["gvi"]
            # How much each figure would move if a lens that nothing tells were a wide one.
            doubt[untold] = np.nan_to_num(if_wide - in_window)[untold]
        if ahead:
            gvi = in_window
            # A capture without a window is like none in the other job.
            extent = np.where(np.isnan(gvi), -2 - len(sightings), np.rint(seen * _PARTS_OF_WINDOW))
        else:
            heading_deg = np.where(its["panorama"] & ~its["partial"], np.nan, heading_deg)
            lens = 0 if has_windows else np.nan_to_num(np.rint(its["fov_deg"] / _LENSES_ALIKE_DEG))
            extent = np.where(camera.all_round, 0, 1000 * its["views"] + lens)
        kinds = kinds_of_camera(camera, extent)
        stored = {name: its[name] for name in _AS_STORED}
        sightings.append(
            Sightings(gvi=gvi, camera=kinds, heading_deg=heading_deg, lens_doubt=doubt, **stored)
        )
    notes = ["The cameras differ, so the figures are of the window straight ahead."] * ahead
    if all(each.lens_doubt.any() for each in sightings):
        notes.append(
            "Some photos tell neither their lens nor their camera, so the intervals allow for a "
            "change of lens. To narrow them, run each job again with its --fov."
        )
    return sightings, notes
