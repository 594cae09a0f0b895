"""The structure of a JPEG file: whether it is all there, and how much a small picture needs."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import simplejpeg

_SCAN, _APP0, END = 0xDA, 0xE0, b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_FRAMES = frozenset({0xC0, 0xC1, 0xC2, 0xC9, 0xCA})
_PROGRESSIVE_FRAMES = frozenset({0xC2, 0xCA})
_MARKERS_WITHOUT_LENGTH = frozenset({0x00, 0x01, 0xFF, *range(0xD0, 0xDA)})

_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|Inconsistent progr", re.I)
_SPARE_SCAN_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
# Some cameras pad a scan by a few bytes. Many more mean that the decoder lost its place.
_MAX_SPARE_SCAN_BYTES = 64

_QUANTISATION = 0xDB
_COEFFICIENTS = 64
# The lowest bits of each coefficient, which the last scans add, vanish as a picture is scaled down.
_SPARE_BITS = 2
# The mean step of the first table, at a quality of about 70. A coarser file has no bits to spare.
_COARSEST_STEP = 36
# Each further bit takes more bytes than the one before, unless some were lost.
_LEAST_GROWTH = 1.2
_HOLE = bytes(256)


class _Scan(NamedTuple):
    """Its coefficients, as pairs of a component and a number, and how many of their bits remain."""

    coefficients: frozenset[tuple[int, int]]
    bits_left: int
    start: int
    end: int


def has_every_scan(data: bytes) -> bool:
    """A file that is cut between two scans decodes without a warning, but is not all there."""
    return _last_needed(*_read_scans(data), _COEFFICIENTS, 0) is not None


def first_scans(data: bytes, dc_only: bool) -> bytes:
    """Cut a progressive file after the scans that a reduced picture needs.

    One that shows a sign of damage further on is left whole, for libjpeg to judge.
    """
    components, scans = _read_scans(data)
    needed = _last_needed(components, scans, 1 if dc_only else _COEFFICIENTS, _SPARE_BITS)
    if needed is None or _last_needed(components, scans, _COEFFICIENTS, 0) is None:
        return data
    tables = (body for marker, body, _ in _segments(data) if marker == _QUANTISATION)
    is_coarse = sum(next(tables, b"")[1 : 1 + _COEFFICIENTS]) > _COARSEST_STEP * _COEFFICIENTS
    *_, before, last = [0, 0] + [
        scan.end - scan.start for scan in scans if scan.coefficients == scans[-1].coefficients
    ]
    if (
        is_coarse
        or last < _LEAST_GROWTH * before
        or data.find(_HOLE, needed.end, scans[-1].end) > 0
    ):
        return data
    return data[: needed.end] + END


def _last_needed(components: int, scans: list[_Scan], count: int, spare_bits: int) -> _Scan | None:
    """Give the scan that completes the first `count` coefficients of every component."""
    held: set[tuple[int, int]] = set()
    for scan in scans:
        if scan.bits_left <= spare_bits:
            held.update(pair for pair in scan.coefficients if pair[1] < count)
            if len(held) == count * components:
                return scan
    return None


def _read_scans(data: bytes) -> tuple[int, list[_Scan]]:
    """Give the number of components, and the scans."""
    components, progressive, scans = 0, False, []
    for marker, body, extent in _segments(data):
        if marker in _FRAMES and len(body) > 5:
            components, progressive = body[5], marker in _PROGRESSIVE_FRAMES
        elif marker == _SCAN and len(body) > 5:
            first, last, bits = body[-3:] if progressive else (0, _COEFFICIENTS - 1, 0)
            pairs = frozenset(product(body[1:-3:2], range(first, last + 1)))
            scans.append(_Scan(pairs, bits & 0xF, *extent))
    return components, scans


def _segments(data: bytes) -> Iterator[tuple[int, bytes, tuple[int, int]]]:
    """Give each marker, its header, and where the bytes between that and the next one lie."""
    found = _MARKER.search(data, 2)
    while found and found[0] != END:
        marker, start = found[0][1], found.end()
        end = start + int.from_bytes(data[start : start + 2])
        found = _MARKER.search(data, end)
        yield marker, data[start + 2 : end], (end, found.start() if found else len(data))


def first_warning(data: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1)
    except ValueError as error:
        return str(error)
    return ""


def bare_jpeg(data: bytes) -> bytes:
    """Give a JPEG file whose header holds only what decoding needs, in standard form."""
    parts, progressive, at = [data[:2]], False, 2
    # Searching, not assuming, because some cameras leave stray bytes between segments.
    while (start := data.find(b"\xff", at, -1)) >= 0:
        marker, at = data[start + 1], start + 1
        if marker in _MARKERS_WITHOUT_LENGTH:
            continue
        at = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        progressive |= marker in _PROGRESSIVE_FRAMES
        if marker == _SCAN:
            # Some phones write zeros for these three bytes, which only progressive scans use.
            selection = data[at - 3 : at] if progressive else b"\x00\x3f\x00"
            parts += data[start : at - 3], selection, data[at:]
            break
        if marker < _APP0:
            parts.append(data[start:at])
    return b"".join(parts)


def means_lost_data(warning: str) -> bool:
    if spare := _SPARE_SCAN_BYTES.search(warning):
        return int(spare[1]) > _MAX_SPARE_SCAN_BYTES
    return bool(_LOST_DATA.search(warning))
