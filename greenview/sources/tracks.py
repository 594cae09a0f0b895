"""GPS tracks: reading GPX, dropping bad fixes, and where a camera was at a given time."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

import gpxpy
import numpy as np
from gpxpy.gpx import GPXException, GPXTrackPoint
from pyproj import Geod
from scipy.ndimage import median_filter

from greenview.errors import InputError
from greenview.geo.earth import cartesian, wrap
from greenview.geo.features import Flags, Floats
from greenview.imagery.files import walk_files

# Seconds, latitude and longitude.
Fix = tuple[float, float, float]

# Above this dilution of precision, a receiver's own estimate of its error is tens of metres.
MAX_DOP = 10.0
_NOISE_M = 10.0
_FASTEST_M_PER_S = 55.0
_SPIKE_WINDOW = 7
_SHORTEST_PIECE_S = 10.0
# Some loggers write seldom on a straight road. So a gap is a silence that is unusual for its track,
# and these bound what counts as usual.
_SILENCE_S = (5.0, 20.0)
_LONGEST_STEP_M = 300.0
# Loggers write little while they stand, but after a long silence they may have been round a block.
_STANDING_M, _STANDING_S = 15.0, 120.0
# A heading is measured over this distance to either side, so that noise does not turn it.
_HEADING_BASE_M = 4.0
_SAME_PLACE_M = 50.0
_EARTH = Geod(ellps="WGS84")


class Place(NamedTuple):
    latitude: float
    longitude: float
    heading_deg: float | None


@dataclass(frozen=True)
class Stretch:
    """Fixes with no gap between them. Longitudes run on past 180°, so that they interpolate."""

    times: Floats
    latitude: Floats
    longitude: Floats

    def xyz(self, times: Floats) -> Floats:
        """Positions in metres from the Earth's centre."""
        return cartesian(*self._degrees(times))

    def place(self, time: float) -> Place:
        behind, ahead = (self._when_away(time, side * _HEADING_BASE_M) for side in (-1, 1))
        latitude, longitude = self._degrees(np.array([time, behind, ahead]))
        bearing, _, apart_m = _EARTH.inv(longitude[1], latitude[1], longitude[2], latitude[2])
        heading = round(float(bearing), 1) % 360 if apart_m > _HEADING_BASE_M / 2 else None
        return Place(float(latitude[0]), float(longitude[0]), heading)

    def when_beyond(self, time: float, distance_m: float) -> float | None:
        """When the track first lies so far from where it was; a negative distance looks back.

        The distance is a straight line, so the wandering of a standing receiver never adds up.
        """
        origin = self.xyz(np.array([time]))
        if distance_m > 0:
            others = self.times[np.searchsorted(self.times, time, "right") :]
        else:
            others = self.times[: np.searchsorted(self.times, time)][::-1]
        for first in range(0, len(others), 256):
            times = np.r_[others[first - 1] if first else time, others[first : first + 256]]
            # The second round finds the moment between two fixes.
            for _ in range(2):
                away_m = np.linalg.norm(self.xyz(times) - origin, axis=1)
                beyond = int(np.argmax(away_m >= abs(distance_m)))
                if not beyond:
                    break
                times = np.linspace(times[beyond - 1], times[beyond], 1000)
            else:
                return float(times[-1])
        return None

    def _when_away(self, time: float, distance_m: float) -> float:
        found = self.when_beyond(time, distance_m)
        return float(self.times[-1 if distance_m > 0 else 0]) if found is None else found

    def _degrees(self, times: Floats) -> tuple[Floats, Floats]:
        longitude = np.interp(times, self.times, self.longitude)
        return np.interp(times, self.times, self.latitude), wrap(longitude)


@dataclass(frozen=True)
class Track:
    """Stretches in order of time. Outside them, nobody knows where the camera was."""

    stretches: Sequence[Stretch]

    @classmethod
    def of(cls, fixes: Sequence[Fix]) -> Self:
        """Clean one unbroken recording, and cut it at its gaps."""
        rows = np.array(fixes, float).reshape(-1, 3)
        on_earth = (abs(rows[:, 1]) <= 90) & (abs(rows[:, 2]) <= 180) & np.isfinite(rows[:, 0])
        # Receivers without a fix write (0, 0).
        rows = rows[on_earth & rows[:, 1:].any(axis=1)]
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        if len(rows) < 2:
            return cls([])
        rows = rows[~_spikes(rows)]
        rows = rows[~_strays(rows)]
        pieces = np.split(rows, np.flatnonzero(_gaps(rows)) + 1) if len(rows) > 1 else []
        return cls(
            [
                Stretch(times, latitude, np.unwrap(longitude, period=360))
                for times, latitude, longitude in (piece.T.copy() for piece in pieces)
                if len(times) > 1
            ]
        )

    def place(self, time: float) -> Place | None:
        holding = (each for each in self.stretches if each.times[0] <= time <= each.times[-1])
        return next((stretch.place(time) for stretch in holding), None)

    def seconds_within(self, start: float, end: float) -> float:
        spans = (min(end, each.times[-1]) - max(start, each.times[0]) for each in self.stretches)
        return float(sum(max(span, 0) for span in spans))


def _steps(rows: Floats) -> tuple[Floats, Floats]:
    """Seconds and metres from each fix to the next."""
    xyz = cartesian(rows[:, 1], rows[:, 2])
    return np.diff(rows[:, 0]), np.linalg.norm(np.diff(xyz, axis=0), axis=1)


def _spikes(rows: Floats) -> Flags:
    """Fixes that leap away from their neighbours and come back."""
    xyz, (_, metres) = cartesian(rows[:, 1], rows[:, 2]), _steps(rows)
    middle = median_filter(xyz, size=(_SPIKE_WINDOW, 1), mode="nearest")
    step_m = median_filter(np.r_[metres, metres[-1]], size=2 * _SPIKE_WINDOW + 1, mode="reflect")
    return np.asarray(np.linalg.norm(xyz - middle, axis=1) > _NOISE_M + 3 * step_m)


def _jumps(seconds: Floats, metres: Floats) -> Flags:
    return metres > _NOISE_M + _FASTEST_M_PER_S * seconds


def _strays(rows: Floats) -> Flags:
    """Short pieces that no vehicle could have reached, such as a receiver's first guesses."""
    pieces = np.split(rows[:, 0], np.flatnonzero(_jumps(*_steps(rows))) + 1)
    lasting_s = np.array([np.ptp(times) for times in pieces])
    stray = lasting_s < min(_SHORTEST_PIECE_S, lasting_s.max())
    return np.repeat(stray, [len(times) for times in pieces])


def _gaps(rows: Floats) -> Flags:
    seconds, metres = _steps(rows)
    usual = seconds <= np.clip(1.5 * np.quantile(seconds, 0.9, method="lower"), *_SILENCE_S)
    usual &= metres <= _LONGEST_STEP_M
    standing = (metres <= _STANDING_M) & (seconds <= _STANDING_S)
    return _jumps(seconds, metres) | ~(usual | standing)


def read_gpx(path: Path) -> Track:
    """The tracks of a GPX file, or of every one in a folder, with times in Unix seconds."""
    files = [path]
    if path.is_dir():
        files = [file for file in walk_files(path) if file.suffix.lower() == ".gpx"]
    found = [
        (stretch, file)
        for file in files
        for segment in _segments(file)
        for stretch in Track.of(segment).stretches
    ]
    if not found:
        raise InputError(
            f"--gpx: {path} has no GPX track with a time and a position every few seconds. "
            "A planned route has no times; export the recorded activity."
        )
    found.sort(key=lambda each: each[0].times[0])
    kept = found[:1]
    for stretch, file in found[1:]:
        earlier, its_file = kept[-1]
        shared = stretch.times[stretch.times < earlier.times[-1]]
        apart_m = np.linalg.norm(stretch.xyz(shared) - earlier.xyz(shared), axis=1)
        if len(shared) and np.median(apart_m) > _SAME_PLACE_M:
            raise InputError(
                f"--gpx: tracks in {its_file} and {file} are {np.median(apart_m):,.0f} m apart at "
                f"the same time, {spelled(shared[0])} UTC. Give only this camera's tracks."
            )
        if len(stretch.times) - len(shared) > 1:
            rest = slice(len(shared), None)
            kept.append(
                (
                    Stretch(stretch.times[rest], stretch.latitude[rest], stretch.longitude[rest]),
                    file,
                )
            )
    return Track([stretch for stretch, _ in kept])


def _segments(file: Path) -> list[list[Fix]]:
    """A logger starts a new segment after a pause or a loss of signal."""
    try:
        # Only names and notes can hold other letters, and those are not used.
        gpx = gpxpy.parse(file.read_text(encoding="utf-8-sig", errors="replace").lstrip())
    except OSError as error:
        raise InputError(f"--gpx: cannot read {file}: {error.strerror}") from None
    except (GPXException, ValueError) as error:
        raise InputError(f"--gpx: {file} is not a whole GPX file ({error}).") from None
    return [
        [
            (unix_time(point.time), point.latitude, point.longitude)
            for point in segment.points
            if point.time and _has_fix(point)
        ]
        for segment in itertools.chain.from_iterable(track.segments for track in gpx.tracks)
    ]


def _has_fix(point: GPXTrackPoint) -> bool:
    return point.type_of_gpx_fix != "none" and (point.horizontal_dilution or 0) <= MAX_DOP


def unix_time(moment: datetime) -> float:
    """A time without a zone is read as UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def spelled(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"
