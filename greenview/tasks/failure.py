"""Why a job has ended with nothing scored, or with no figure for any of the user's points."""

import calendar
import re

import numpy as np
from sqlalchemy import Connection

from greenview.db import inputs, jobs, summaries
from greenview.db.jobs import Job
from greenview.geo.earth import nearest
from greenview.geo.shapes import in_any
from greenview.states import State

_SAME_CITY_M = 20_000
_ADVICE = {
    State.NO_IMAGERY: "Are latitude and longitude swapped? If not, try another --source.",
    State.TOO_FAR: "Raise --max-distance, or try another --source.",
    State.NO_POSITION: (
        "The photos have no positions. Give their track with --gpx, or list them with latitude "
        "and longitude in a table. `greenview score` needs no positions."
    ),
    State.NOT_UPRIGHT: "Turn the photos or the video upright, and run the job again.",
    State.OUTSIDE: "Are the photos and the districts of the same city?",
    State.FAILED: "`greenview retry` tries them again.",
}


def why_nothing_counts(connection: Connection, job: Job) -> list[str]:
    """The counts, the commonest reason, and what is likely to help."""
    noun, outcomes = jobs.count_reasons(connection, job.id)
    if not outcomes:
        return ["Nothing was scored, because the job has no points or photos."]
    counts: dict[str, int] = {}
    for state, _, count in outcomes:
        counts[state] = counts.get(state, 0) + count
    states = sorted(counts, key=lambda state: -counts[state])
    example = next(reason for state, reason, _ in outcomes if state == states[0])
    listed = ", ".join(f"{state} {counts[state]:,}" for state in states)
    lines = [f"Nothing was scored. Its {noun}: {listed}."]
    if example:
        lines.append(f"For example, {example}.")
    advice = _dates([reason or "" for _, reason, _ in outcomes]) or _ADVICE.get(State(states[0]))
    if State.OUTSIDE in counts and _inside_if_swapped(connection, job):
        advice = "Latitude and longitude seem swapped: the other way round, photos lie inside."
    return [*lines, advice] if advice else lines


def why_no_home_counts(connection: Connection, job: Job) -> list[str]:
    homes = inputs.read_homes(connection, job.id)
    counted = summaries.counted_captures(connection, job.id, at_points=True)
    sites = counted["latitude"], counted["longitude"]
    least_m = nearest(homes.latitude, homes.longitude, *sites)[1].min()
    reach_m = max([job.settings["max_distance"], *job.settings["buffer"]])
    if nearest(homes.longitude, homes.latitude, *sites)[1].min() <= reach_m:
        advice = "Latitude and longitude seem swapped: the other way round, points are in reach."
    elif least_m > _SAME_CITY_M:
        advice = "Are the photos and the points of the same city, and in the same coordinates?"
    else:
        advice = "Raise --max-distance, or give a --buffer that reaches the photos."
    found = f"The nearest capture that counts is {least_m:,.0f} m from a point."
    notes = jobs.read_basis(connection, job.id).notes
    aside = [note for note in notes if note.startswith("Set aside")]
    return [f"No point has a figure. {found}", *aside, advice]


def _inside_if_swapped(connection: Connection, job: Job) -> bool:
    positions = jobs.capture_positions(connection, job.id).values()
    latitude, longitude = np.array([*positions]).reshape(-1, 2).T
    return bool(in_any(longitude, latitude, inputs.given_districts(connection, job.id)).any())


def _dates(reasons: list[str]) -> str | None:
    """What a filter refused is kept only as the date in each reason."""
    found = (re.search(r"from (\d{4})-(\d\d)", reason) for reason in reasons)
    dates = sorted((date[1], int(date[2])) for date in found if date)
    if not dates:
        return None
    months = sorted({month for _, month in dates})
    years = " to ".join(dict.fromkeys((dates[0][0], dates[-1][0])))
    names = ", ".join(calendar.month_name[month] for month in months)
    if any("--since" in reason or "--until" in reason for reason in reasons):
        return f"The imagery is from {names} ({years})."
    listed = ",".join(map(str, months))
    return f"The imagery is from {names} ({years}), which a job with --months {listed} would take."
