"""Matching a camera's clock to a GPX track's.

A camera may write UTC or local time, and a video's start or its end. Each reading is tried against
the hours in which the track was recorded, and one is taken only if no other fits nearly as well.
"""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from greenview.errors import InputError
from greenview.geo.features import Floats
from greenview.sources.tracks import Track, spelled

log = logging.getLogger(__name__)

# Beside whole hours, the zones that are in use and the longitudes at which they are.
_ODD_ZONES = {
    -3.5: (-60, -52),
    -2.5: (-60, -52),
    3.5: (44, 64),
    4.5: (44, 75),
    5.5: (68, 98),
    5.75: (80, 89),
    6.5: (92, 102),
    9.5: (129, 142),
    10.5: (129, 142),
}
# Civil time runs from about an hour behind the sun to three ahead, summer time included.
_BEHIND_SUN_H, _AHEAD_OF_SUN_H = 1.25, 3.25
_BETWEEN_OUTINGS_S = 600.0
_DAY_S = 86_400


class Clock(NamedTuple):
    """The time that a file carries, as Unix seconds if it were UTC, and what is known of it."""

    written: float
    camera: str
    duration_s: float = 0.0
    is_utc: bool = False
    # "usual" is the start, unless the track plainly says otherwise.
    marks: Literal["start", "usual", "either"] = "start"


class _Reading(NamedTuple):
    """One meaning of a clock. It puts `inside` of the recording on `filled` of the outings."""

    zone_h: float
    at_end: bool
    inside: float
    filled: float

    def offset_s(self, clock: Clock) -> float:
        return -self.zone_h * 3600 - self.at_end * clock.duration_s

    def __str__(self) -> str:
        zone = f"local time, UTC{self.zone_h:+g}" if self.zone_h else "UTC"
        return zone + (", at the end of the recording" if self.at_end else "")


def start_times(
    clocks: Mapping[str, Clock], track: Track, offset_s: float | None
) -> dict[str, float]:
    """When each file starts, in UTC. Those that fit the track in no way are left out."""
    if offset_s is not None:
        return {name: clock.written + offset_s for name, clock in clocks.items()}
    # A camera keeps its setting for a day, but may be reset or go over to summer time.
    groups: dict[object, dict[str, Clock]] = defaultdict(dict)
    for name, clock in clocks.items():
        groups[clock.camera, clock.is_utc, clock.marks, clock.written // _DAY_S][name] = clock
    starts: dict[str, float] = {}
    for group in groups.values():
        if reading := _settle(group, track):
            starts |= {name: c.written + reading.offset_s(c) for name, c in group.items()}
    return starts


def _settle(group: Mapping[str, Clock], track: Track) -> _Reading | None:
    clocks = list(group.values())
    first = clocks[0]
    if first.is_utc and first.marks == "start":
        return _Reading(0, False, 1, 1)
    outings, readings = _outings(track), []
    for zone_h in [0.0] if first.is_utc else _zones(track, first.written):
        start, end = (_tried(zone_h, at_end, clocks, outings) for at_end in (False, True))
        readings.append(start)
        if first.marks == "either" or (first.marks == "usual" and end.inside > start.inside):
            readings.append(end)
    best = max(readings, key=lambda reading: reading.inside)
    if not best.inside:
        return None
    # A recording that begins and ends with its track is unlikely to do so by chance.
    nearly = 0.9 if min(best.inside, best.filled) >= 0.8 else 0.5
    fitting = [reading for reading in readings if reading.inside >= nearly * best.inside]
    doubtful_end = best.at_end and first.marks == "usual" and best.filled < 0.5
    if len(fitting) > 1 or doubtful_end or max(best.inside, best.filled) < 0.5:
        choices = "".join(
            f"\n  --gpx-offset {reading.offset_s(first):.0f} if it is {reading}"
            for reading in readings
            if reading.inside
        )
        raise mismatch(group, track, "The times do not settle what the clock shows.", choices)
    log.info("The clock of %s fits the GPX track as %s.", _named(group), best)
    return best


def _zones(track: Track, time: float) -> list[float]:
    """UTC, and the zones that can be local where the track was at about this time."""
    nearest = min(track.stretches, key=lambda stretch: abs(stretch.times[0] - time))
    longitude = float(nearest.longitude[0])
    whole = (
        hours
        for hours in range(-11, 15)
        if (hours - longitude / 15 + _BEHIND_SUN_H) % 24 <= _BEHIND_SUN_H + _AHEAD_OF_SUN_H
    )
    odd = (hours for hours, (west, east) in _ODD_ZONES.items() if west <= longitude <= east)
    return sorted({0.0, *whole, *odd})


def _outings(track: Track) -> Floats:
    """The first and last time of each. A tunnel does not end one."""
    spans = np.array([stretch.times[[0, -1]] for stretch in track.stretches])
    apart = spans[1:, 0] - spans[:-1, 1] > _BETWEEN_OUTINGS_S
    return np.column_stack([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]])


def _tried(zone_h: float, at_end: bool, clocks: Sequence[Clock], outings: Floats) -> _Reading:
    reading = _Reading(zone_h, at_end, 0, 0)
    moments = np.concatenate(
        [
            clock.written + reading.offset_s(clock) + np.arange(0, clock.duration_s + 1e-3, 0.5)
            for clock in clocks
        ]
    )
    within = (outings[:, :1] <= moments) & (moments <= outings[:, 1:])
    met = within.any(axis=1)
    if not met.any():
        return reading
    filled = sum(np.ptp(moments[row]) for row in within[met]) / np.diff(outings[met]).sum()
    return reading._replace(inside=float(within.any(axis=0).mean()), filled=float(filled))


def mismatch(
    clocks: Mapping[str, Clock], track: Track, problem: str, choices: str = ""
) -> InputError:
    """The error that shows both spans of time."""
    start = min(clock.written for clock in clocks.values())
    end = max(clock.written + clock.duration_s for clock in clocks.values())
    nearest = min(_outings(track), key=lambda span: max(span[0] - end, start - span[1]))
    choices = choices or f"\n  --gpx-offset {nearest[0] - start:.0f} if both began together"
    return InputError(
        f"{problem}\n"
        f"  {_named(clocks)}: {spelled(start)} to {spelled(end)}, by the camera's clock\n"
        f"  the GPX track: {spelled(nearest[0])} to {spelled(nearest[1])} UTC\n"
        "If this is the right track, give --gpx-offset the seconds to add to the camera's time "
        f"to get UTC:{choices}"
    )


def _named(clocks: Mapping[str, Clock]) -> str:
    return next(iter(clocks)) + (f" and {len(clocks) - 1:,} more" if len(clocks) > 1 else "")
