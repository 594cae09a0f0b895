"""What a camera records inside a video: GoPro's GPMF, and the CAMM of 360° cameras."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from greenview.sources.tracks import MAX_DOP

_LOCKED = (2, 3)
_GPS9_EPOCH = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_CAMM_POSITION, _CAMM_GPS = b"\0\0\5\0", b"\0\0\6\0"
_MAX_ERROR_M = 30.0


class Sample(NamedTuple):
    """A good fix, some seconds into the video. `utc` is GPS's own time, in Unix seconds."""

    time: float
    latitude: float
    longitude: float
    utc: float | None = None


def read_samples(packet: bytes, time: float, duration_s: float) -> list[Sample]:
    """The good fixes in a packet of any data stream. A damaged packet has none."""
    with suppress(struct.error, ValueError, KeyError, ZeroDivisionError):
        if packet.startswith(b"DEVC"):
            return _gpmf(packet, time, duration_s)
        if packet.startswith(_CAMM_POSITION) and len(packet) == 28:
            return [Sample(time, *struct.unpack_from("<2d", packet, 4))]
        if packet.startswith(_CAMM_GPS) and len(packet) == 60:
            # Makers differ on the epoch of CAMM's own time, so it is not used.
            _, fix, latitude, longitude, _, error_m = struct.unpack_from("<didd2f", packet, 4)
            if fix in _LOCKED and error_m <= _MAX_ERROR_M:
                return [Sample(time, latitude, longitude)]
    return []


def gopro_fov(settings: bytes, width: int, height: int) -> float | None:
    """A GoPro's field of view across the picture, from the bytes that hold its settings.

    The wide lens is a fisheye, so this is of the ordinary lens that agrees with it 30° off centre.
    """
    found = dict(_entries(settings[max(settings.rfind(b"VFOVc"), 0) :][:200]))
    lens, diagonal = found.get(b"VFOV"), found.get(b"ZFOV", b"")
    if lens not in (b"W", b"L", b"N") or len(diagonal) != 4:
        return None
    half = math.radians(struct.unpack(">f", diagonal)[0]) / 2
    if not 0 < half < math.pi / 2:
        return None
    corner = half * math.tan(math.pi / 6) / (math.pi / 6) if lens == b"W" else math.tan(half)
    return round(math.degrees(2 * math.atan(corner * width / math.hypot(width, height))), 1)


def _entries(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """GPMF is a list of keys and values, each padded to four bytes. A value may be such a list."""
    at = 0
    while at + 8 <= len(data):
        key, _, size, count = struct.unpack_from(">4scBH", data, at)
        yield key, data[at + 8 : at + 8 + size * count]
        at += 8 + -(-size * count // 4) * 4


def _gpmf(packet: bytes, time: float, duration_s: float) -> list[Sample]:
    streams = [
        dict(_entries(stream))
        for outer, device in _entries(packet)
        if outer == b"DEVC"
        for key, stream in _entries(device)
        if key == b"STRM"
    ]
    # Cameras that write both give the quality of each fix only in the newer one.
    for key, read in ((b"GPS9", _gps9), (b"GPS5", _gps5)):
        for stream in streams:
            if key in stream:
                fixes = list(read(stream))
                return [
                    Sample(time + duration_s * number / len(fixes), *fix)
                    for number, fix in enumerate(fixes)
                    if fix
                ]
    return []


def _scaled(stream: dict[bytes, bytes], key: bytes, layout: str) -> Iterator[list[float]]:
    scales = [scale for (scale,) in struct.iter_unpack(">i", stream[b"SCAL"])]
    for row in struct.iter_unpack(layout, stream[key]):
        yield [value / scales[place % len(scales)] for place, value in enumerate(row)]


def _gps5(stream: dict[bytes, bytes]) -> Iterator[tuple[float, float, float | None] | None]:
    fix, dop = int.from_bytes(stream[b"GPSF"]), int.from_bytes(stream.get(b"GPSP", b"")) / 100
    utc = None
    with suppress(KeyError, ValueError):
        utc = datetime.strptime(stream[b"GPSU"].decode() + "Z", "%y%m%d%H%M%S.%f%z").timestamp()
    for number, (latitude, longitude, *_) in enumerate(_scaled(stream, b"GPS5", ">5i")):
        good = fix in _LOCKED and dop <= MAX_DOP
        yield (latitude, longitude, None if number else utc) if good else None


def _gps9(stream: dict[bytes, bytes]) -> Iterator[tuple[float, float, float | None] | None]:
    for latitude, longitude, *_, days, seconds, dop, fix in _scaled(stream, b"GPS9", ">7i2H"):
        good = fix in _LOCKED and dop <= MAX_DOP
        yield (latitude, longitude, _GPS9_EPOCH + days * 86_400 + seconds) if good else None
