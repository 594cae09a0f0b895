"""Bringing a job's captures in line with what the user's own source lists."""

import hashlib
import math
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import batched, groupby
from operator import attrgetter

from sqlalchemy import Connection

from greenview.db import captures
from greenview.db.captures import Facts, Image, NewCapture
from greenview.errors import GreenviewError, InputError
from greenview.sources.contract import ListedPhoto, OwnPhotos

MAX_IMAGES_PER_CAPTURE = 100
# The views of one capture are taken together, so their positions differ by GPS noise at most.
MAX_CAPTURE_SPREAD_M = 25.0
_METRES_PER_DEGREE = 111_200.0
_CAPTURES_AT_ONCE = 2_000


class Listing:
    """A source's photos, grouped into captures in a scratch file so that memory stays flat."""

    def __init__(self, source: OwnPhotos, scratch: sqlite3.Connection) -> None:
        self._source = source
        self._scratch = scratch
        scratch.execute(f"CREATE TABLE listed ({', '.join(ListedPhoto._fields)})")
        marks = ", ".join("?" * len(ListedPhoto._fields))
        try:
            scratch.executemany(f"INSERT INTO listed VALUES ({marks})", source.list_photos())
        except UnicodeEncodeError as error:
            raise InputError(f"Rename {error.object!a}: its name is not valid Unicode.") from None
        scratch.execute("CREATE INDEX by_capture ON listed (capture, locator, line)")
        (count,) = scratch.execute("SELECT count(*) FROM listed").fetchone()
        source.check_listed(
            (row[0] for row in scratch.execute("SELECT locator FROM listed")), count
        )

    def __contains__(self, key: str) -> bool:
        query = "SELECT 1 FROM listed WHERE capture = ? LIMIT 1"
        return self._scratch.execute(query, (key,)).fetchone() is not None

    def __iter__(self) -> Iterator[NewCapture]:
        rows = self._scratch.execute("SELECT * FROM listed ORDER BY capture, locator, line")
        for key, photos in groupby(map(ListedPhoto._make, rows), attrgetter("capture")):
            yield self._capture(key, list(photos))

    def _capture(self, key: str, photos: Sequence[ListedPhoto]) -> NewCapture:
        placed = next((photo for photo in photos if photo.latitude is not None), photos[0])
        if len(photos) > 1:
            self._check_one_place(photos, placed)
        taken, author, licence = (
            next(filter(None, map(attrgetter(name), photos)), None)
            for name in ("taken", "author", "licence")
        )
        facts = Facts(placed.latitude, placed.longitude, taken, None, author, licence)
        stamp = self._source.stamp
        images = [
            Image(
                p.locator,
                stamp(p.locator),
                p.projection,
                p.heading_deg,
                p.fov_deg,
                pitch_deg=p.pitch_deg,
                roll_deg=p.roll_deg,
            )
            for p in photos
        ]
        cameras: list[object] = [(i.locator, _outward(i.stamp), *i[2:5]) for i in images]
        cameras += [(p.pitch_deg, p.roll_deg) for p in photos if p.pitch_deg or p.roll_deg]
        described = repr((tuple(facts), cameras)).encode()
        digest = int.from_bytes(hashlib.blake2b(described, digest_size=8).digest(), signed=True)
        return NewCapture(key, digest, facts, images)

    def still_holds(self, now: Image, stored: Image) -> bool:
        """Whether a picture of the same size and date has the same bytes. Reads it if in doubt."""
        # Windows keeps no time of change that a program cannot set back.
        if now.stamp == stored.stamp and os.name != "nt":
            return True
        if stored.sha256 is None:
            return stored.stamp in (now.stamp, _outward(now.stamp))
        try:
            data, _ = self._source.read(now.locator, None)
        except (GreenviewError, OSError):
            return False
        return hashlib.sha256(data).hexdigest() == stored.sha256

    def _check_one_place(self, photos: Sequence[ListedPhoto], first: ListedPhoto) -> None:
        advice = "A capture is one camera position; give each its own id, or remove that column."
        if len(photos) > MAX_IMAGES_PER_CAPTURE:
            raise InputError(
                f'{self._source.path}: {len(photos):,} rows have the capture "{first.capture}", '
                f"and {MAX_IMAGES_PER_CAPTURE} is the limit. {advice}"
            )
        for photo in photos:
            if photo.locator != first.locator and _apart_m(first, photo) > MAX_CAPTURE_SPREAD_M:
                raise InputError(
                    f"{self._source.path}: lines {first.line} and {photo.line} have the capture "
                    f'"{first.capture}" but lie {_apart_m(first, photo):,.0f} m apart. {advice}'
                )


def _outward(stamp: str | None) -> str | None:
    """What follows a bar in a stamp may change although the picture does not."""
    return stamp and stamp.partition("|")[0]


def _apart_m(one: ListedPhoto, other: ListedPhoto) -> float:
    if one.latitude is None or one.longitude is None:
        return 0.0
    if other.latitude is None or other.longitude is None:
        return 0.0
    east = math.remainder(one.longitude - other.longitude, 360)
    east *= math.cos(math.radians(one.latitude))
    return _METRES_PER_DEGREE * math.hypot(one.latitude - other.latitude, east)


@contextmanager
def open_listing(source: OwnPhotos) -> Iterator[Listing]:
    # The empty name makes SQLite use a temporary file.
    with closing(sqlite3.connect("")) as scratch:
        yield Listing(source, scratch)


def synchronise(connection: Connection, job_id: int, listing: Listing) -> int:
    """Add new captures, redo changed ones, drop those no longer listed, and leave the rest.

    Gives the number that were added, changed or dropped.
    """
    gone = [
        capture_id
        for rows in captures.capture_keys(connection, job_id)
        for capture_id, key in rows
        if key not in listing
    ]
    count = len(gone)
    for ids in batched(gone, _CAPTURES_AT_ONCE):
        captures.remove_captures(connection, job_id, ids)
    for listed in batched(listing, _CAPTURES_AT_ONCE):
        known = captures.find_captures(connection, job_id, [capture.key for capture in listed])
        alike = {known[c.key][0]: c for c in listed if known.get(c.key, (0, None))[1] == c.listing}
        unchanged = _unchanged(connection, listing, alike)
        new = [capture for capture in listed if capture.key not in unchanged]
        count += len(new)
        captures.remove_captures(
            connection, job_id, [known[c.key][0] for c in new if c.key in known]
        )
        captures.add_captures(connection, job_id, new)
    return count


def _unchanged(
    connection: Connection, listing: Listing, alike: Mapping[int, NewCapture]
) -> set[str]:
    """The keys of those captures, listed as before, whose pictures are the same too."""
    keys, restamped = set(), {}
    for capture_id, stored in captures.read_images(connection, alike).items():
        pairs = list(zip(alike[capture_id].images, stored, strict=True))
        if all(listing.still_holds(*pair) for pair in pairs):
            keys.add(alike[capture_id].key)
            if any(now.stamp != old.stamp for now, old in pairs):
                restamped[capture_id] = [old._replace(stamp=now.stamp) for now, old in pairs]
    captures.write_images(connection, restamped)
    return keys
