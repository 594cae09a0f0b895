"""Placing pictures along a track: the frames of videos, and photos that have a time but no GPS."""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from greenview.errors import InputError, UnreadableImageError
from greenview.geo.features import Floats, Integers, counted
from greenview.imagery.decoding import PILLOW_ERRORS, read_header
from greenview.imagery.files import is_video_name, read_picture
from greenview.imagery.tags import believable_date, read_tags
from greenview.settings import as_stored
from greenview.sources.clocks import Clock, mismatch, start_times
from greenview.sources.contract import ListedPhoto, Placing
from greenview.sources.tracks import Place, Stretch, Track, read_gpx, spelled, unix_time
from greenview.sources.video import Video, read_video
from greenview.states import Rejection

log = logging.getLogger(__name__)

NO_TRACK = "no GPS track, of its own or from --gpx, says where the video was taken"

DEFAULT_SPACING_M = 10.0
# A frame stands for a spot that is at most so far away, which is less than GPS errs by.
_REACH_M, _REACH_FRAMES = 2.0, 30
_COMPARED_FRAMES = 10
_HURRIED_S = 0.5
_DAY_S = 86_400
# Hero 5 and earlier write GOPR0042, GP010042; later ones GH010042, GH020042.
_GOPRO_CHAPTER = re.compile(r"(G[HXPS])(\d\d)(\d{4}\.\w+)$", re.IGNORECASE)
_TIME_IN_NAME = re.compile(r"(20\d{6})[-_]?(\d{6})[^/]*$")


class _Timeline(NamedTuple):
    """A track, its time at a video's first frame, and its seconds in one second of the video."""

    track: Track
    start: float
    rate: float = 1.0


def place_on_tracks(
    files: Iterable[ListedPhoto], root: Path, placing: Placing
) -> Iterator[ListedPhoto]:
    """Give each video's frames, and each photo with its position if the GPX track has one."""
    gpx = read_gpx(placing.gpx) if placing.gpx else None
    listed = list(files)
    videos, own, clocks = _read_files(listed, root)
    starts: dict[str, float] = {}
    if gpx:
        # A video with a track of its own is never placed by the camera's clock.
        clocks = {name: clock for name, clock in clocks.items() if name not in own}
        if len(listed) == 1 and any(map(_in_real_time, videos.values())) and not (own or clocks):
            clocks = {name: _from_start(name, videos[name], gpx, placing) for name in videos}
        starts = start_times(clocks, gpx, placing.offset_s)
        starts = {
            name: start
            for name, start in starts.items()
            if gpx.seconds_within(start - 1e-3, start + clocks[name].duration_s + 1e-3)
        }
        if clocks and not starts and not own:
            raise mismatch(clocks, gpx, "The GPX track has no position at the camera's times.")

    for file in listed:
        name = file.locator
        if name in own:
            timeline = _best(name, videos[name], own[name], gpx)
            yield from _frames(file, videos[name], timeline, placing)
        elif name in videos and gpx and name in starts:
            yield from _frames(file, videos[name], _Timeline(gpx, starts[name]), placing)
        elif name in videos:
            log.warning("%s is left out: %s.", name, NO_TRACK)
            yield file
        elif gpx and name in starts and (place := gpx.place(starts[name])):
            # A clock that is out by more than any time zone would give the wrong season.
            is_wrong = abs(starts[name] - clocks[name].written) > _DAY_S
            taken = file.taken or (_local_day(starts[name], place) if is_wrong else None)
            # A hand-held camera need not face the way of travel, so the track gives no heading.
            yield file._replace(latitude=place.latitude, longitude=place.longitude, taken=taken)
        else:
            yield file


def _read_files(
    listed: Iterable[ListedPhoto], root: Path
) -> tuple[dict[str, Video], dict[str, _Timeline], dict[str, Clock]]:
    videos, own = {}, {}
    clocks: dict[str, Clock] = {}
    for name in sorted({file.locator for file in listed}):
        path = Path(as_stored(str(root / name)))
        if not is_video_name(name):
            clock = _photo_clock(path)
        else:
            try:
                video = read_video(path)
            except UnreadableImageError as error:
                log.warning("%s is left out: %s.", name, error)
                continue
            clock = _video_clock(name, video, clocks)
            if timeline := _own_timeline(video):
                own[name] = timeline
            # An hour's samples take ten times the memory of the track that is made from them.
            videos[name] = replace(video, samples=[])
        if clock:
            clocks[name] = clock
    return videos, own, clocks


def _photo_clock(file: Path) -> Clock | None:
    """When a photo was taken, unless it has a position of its own."""
    picture = read_picture(file)
    if isinstance(picture, Rejection) or read_tags(picture.data).latitude is not None:
        return None
    with suppress(KeyError, *PILLOW_ERRORS):
        exif = Image.Exif()
        exif.load(read_header(picture.data).exif)
        tags = {tag: str(value).strip("\0 ") for tag, value in exif.get_ifd(IFD.Exif).items()}
        written = tags.get(Base.DateTimeOriginal) or exif[Base.DateTimeOriginal]
        moment = re.sub(r"^(\d{4})[:/](\d\d)[:/]", r"\1-\2-", written)
        if (fraction := tags.get(Base.SubsecTimeOriginal, "")).isdecimal():
            moment += f".{fraction}"
        if re.fullmatch(r"[+-]\d\d:\d\d", zone := tags.get(Base.OffsetTimeOriginal, "")):
            moment += zone
        taken = datetime.fromisoformat(moment)
        camera = f"{exif.get(Base.Model)} {tags.get(Base.BodySerialNumber)}"
        return Clock(unix_time(taken), camera, is_utc=taken.tzinfo is not None)
    return None


def _video_clock(name: str, video: Video, earlier: Mapping[str, Clock]) -> Clock | None:
    tags, duration_s = video.tags, video.duration_s
    if not _in_real_time(video):
        return None
    if start := _time_tag(tags.get("com.apple.quicktime.creationdate")):
        return Clock(start, "Apple", duration_s, is_utc=True)
    written = _time_tag(tags.get("creation_time"))
    if written is None:
        return None
    if "gopro" in f"{tags.get('handler_name')} {tags.get('encoder')}".lower():
        previous = _previous_chapter(name)
        if previous is None:
            return Clock(written, "GoPro", duration_s)
        # Every chapter of a long recording may carry the time of the first.
        clock = earlier.get(previous)
        return clock and Clock(clock.written + clock.duration_s, "GoPro", duration_s)
    if not any(tag.startswith("com.android.") for tag in tags):
        return Clock(written, tags.get("handler_name", ""), duration_s, marks="usual")
    # Android writes UTC, and mostly names the file by the local time of its start.
    if match := _TIME_IN_NAME.search(name):
        named = _time_tag("T".join(match.groups())) or math.nan
        as_end, as_start = (abs(math.remainder(written - named - s, 900)) for s in (duration_s, 0))
        if as_end <= 3 < as_start:
            return Clock(written - duration_s, "Android", duration_s, is_utc=True)
    return Clock(written, "Android", duration_s, is_utc=True, marks="either")


def _in_real_time(video: Video) -> bool:
    """False for a time-lapse or slow motion, where the tags tell."""
    with suppress(KeyError, ValueError):
        filmed = float(video.tags["com.android.capture.fps"]) * video.frame_times[-1]
        return bool(0.3 < len(video.frame_times) / max(filmed, 1) < 1.5)
    return True


def _from_start(name: str, video: Video, gpx: Track, placing: Placing) -> Clock:
    """A lone video without a time counts from the track's start, if the user says how far."""
    start, end = gpx.stretches[0].times[0], gpx.stretches[-1].times[-1]
    if placing.offset_s is None:
        raise InputError(
            f"{name} lasts {video.duration_s:,.0f} s, but does not say when it began. The track "
            f"runs from {spelled(start)} to {spelled(end)} UTC. Give --gpx-offset the seconds "
            "from the track's first fix to the video's first frame."
        )
    return Clock(float(start), "", video.duration_s)


def _time_tag(text: str | None) -> float | None:
    try:
        return unix_time(datetime.fromisoformat(text or ""))
    except ValueError:
        return None


def _previous_chapter(name: str) -> str | None:
    match = _GOPRO_CHAPTER.search(name)
    if match is None:
        return None
    kind, chapter, rest = match.groups()
    if int(chapter) > 1:
        return f"{name[: match.start()]}{kind}{int(chapter) - 1:02}{rest}"
    return f"{name[: match.start()]}GOPR{rest}" if kind.upper() == "GP" else None


def _own_timeline(video: Video) -> _Timeline | None:
    """GPS's own times give the start and tell a time-lapse. Without them, the start is 0."""
    timed = np.array([(each.time, each.utc) for each in video.samples if each.utc]).reshape(-1, 2)
    start, rate = 0.0, 1.0
    if len(timed) > 2:
        half = len(timed) // 2
        played, passed = (timed[half : 2 * half] - timed[:half]).T
        measured = float(np.median(passed / np.maximum(played, 1e-3)))
        rate = measured if measured > 1.5 else 1.0
    if len(timed):
        start = float(np.median(timed[:, 1] - rate * timed[:, 0]))
    track = Track.of([(start + rate * s.time, s.latitude, s.longitude) for s in video.samples])
    return _Timeline(track, start, rate) if track.stretches else None


def _best(name: str, video: Video, own: _Timeline, gpx: Track | None) -> _Timeline:
    """The track that the user gave, if GPS's time ties the video to it and it covers as much."""
    if gpx is None:
        return own
    span = own.start, own.start + video.duration_s
    if own.rate == 1 and gpx.seconds_within(*span) >= 0.9 * own.track.seconds_within(*span):
        log.info("%s is matched to the GPX track by the time of its own GPS.", name)
        return own._replace(track=gpx)
    log.info("%s is placed by its own GPS, since the GPX track does not cover it.", name)
    return own


def _frames(
    file: ListedPhoto, video: Video, timeline: _Timeline, placing: Placing
) -> Iterator[ListedPhoto]:
    name, times = file.locator, video.frame_times
    track, start, rate = timeline
    clock = start + rate * times
    # Each frame stands for the time up to halfway to its neighbours.
    edges = np.r_[0, (times[1:] + times[:-1]) / 2, times[-1] + 0.01]
    spacing_m, count = placing.spacing_m or DEFAULT_SPACING_M, 0
    for stretch in track.stretches:
        for time, first, last in _spots(stretch, clock, video.lead_in, spacing_m):
            place = stretch.place(time)
            count += 1
            yield file._replace(
                locator=frames_locator(name, edges[first], edges[last + 1]),
                capture=frames_locator(name, (time - start) / rate),
                latitude=place.latitude,
                longitude=place.longitude,
                heading_deg=place.heading_deg,
                fov_deg=file.fov_deg or video.fov_deg,
                taken=_local_day(time, place) if start else file.taken or _written_day(video),
            )
    log.info("%s gives %s, one every %g m.", name, counted(count, "frame"), spacing_m)
    unplaced_s = times[-1] - track.seconds_within(clock[0], clock[-1]) / rate
    if unplaced_s >= 1:
        log.warning(
            "%s: %.0f of its %.0f seconds are left out, since the track has no good fix then.",
            *(name, unplaced_s, times[-1]),
        )
    if video.is_cut:
        log.warning("%s is cut short: only its first %.0f seconds are there.", name, times[-1])
    if video.is_cut or not count:
        # This row keeps the loss in the job's results.
        yield file


def _spots(
    stretch: Stretch, clock: Floats, lead_in: Integers, spacing_m: float
) -> Iterator[tuple[float, int, int]]:
    """The time at each spot, and the first and last frame that may stand for it."""
    begin = int(np.searchsorted(clock, stretch.times[0]))
    end = int(np.searchsorted(clock, stretch.times[-1], "right"))
    time = float(clock[begin]) if begin < end else None
    while time is not None and time <= clock[end - 1]:
        following = int(np.searchsorted(clock, time))
        frames = np.arange(max(following - _REACH_FRAMES, begin), following + _REACH_FRAMES)
        frames = frames[frames < end]
        away_m = np.linalg.norm(stretch.xyz(clock[frames]) - stretch.xyz(np.array([time])), axis=1)
        near = frames[away_m <= min(_REACH_M, spacing_m / 4)]
        if not len(near):
            # Frames are far apart, so the spot moves on to the next one.
            time, near = float(clock[following]), np.array([following])
        # Decoding takes most of the time, so compare the run of frames that needs the least.
        # At a car's speed, comparing all that are in reach would mean decoding most of the video.
        hurried = np.ptp(clock[near]) < _HURRIED_S
        count = min(math.ceil(len(near) / 2) if hurried else len(near), _COMPARED_FRAMES)
        firsts = near[: len(near) - count + 1]
        first = int(firsts[np.lexsort((abs(firsts + count / 2 - following), lead_in[firsts]))[0]])
        yield time, first, first + count - 1
        time = stretch.when_beyond(time, spacing_m)


def _local_day(time: float, place: Place) -> str | None:
    return believable_date(spelled(time + place.longitude / 15 * 3600))


def _written_day(video: Video) -> str | None:
    return believable_date(video.tags.get("creation_time"))


def frames_locator(video: str, *seconds: float) -> str:
    # Padded, so that frames sort in the order in which they are cheapest to decode.
    return f"{video}#t=" + ",".join(f"{each:010.4f}" for each in seconds)
