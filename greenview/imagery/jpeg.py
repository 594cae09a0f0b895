"""The structure of a JPEG file: whether it is all there, and how much a small picture needs."""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import simplejpeg

from greenview.errors import UnreadableImageError

END = b"\xff\xd9"
_SCAN, _QUANTISATION, _APP0, _APP1, _APP2, _ADOBE = 0xDA, 0xDB, 0xE0, 0xE1, 0xE2, 0xEE
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE_FRAMES = frozenset({0xC2, 0xCA})
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_EXIF, _XMP, _ICC = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"

_LOST_DATA = re.compile(r"premature end|bad \w+ code|instead of RST|Inconsistent progr", re.I)
_SPARE_SCAN_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
# Some cameras pad a scan by a few bytes. Many more mean that the decoder lost its place.
_MAX_SPARE_SCAN_BYTES = 64

_COEFFICIENTS = 64
# The last scans add the lowest bits of each coefficient, which vanish as a picture is scaled down.
# Two can be spared up to this mean step of the luminance's table, which is a quality of 75.
_FINE_STEP = 30
# One can be spared up to this step for each time that the picture is as wide as needed.
_STEP_FOR_ROOM = 16
# Each further bit takes more bytes than the one before, unless some were lost.
_LEAST_GROWTH = 1.2
_HOLE = bytes(32)
# Tables, the end, another scan, a restart interval or a comment.
_AFTER_A_SCAN = b"\xc4\xd9\xda\xdd\xfe"


class JpegHeader(NamedTuple):
    width: int
    height: int
    components: int
    progressive: bool
    exif: bytes
    xmp: bytes
    icc: bytes
    scan_offset: int


class _Scan(NamedTuple):
    """It gives its components' coefficients from `first` to `last`, but for their `bits_left`."""

    components: bytes
    first: int
    last: int
    is_refinement: bool
    bits_left: int
    start: int
    end: int


def read_jpeg_header(data: bytes) -> JpegHeader:
    """Pillow's reader takes several times as long, and gives up at segments that we do not use."""
    frame, progressive, exif, xmp, icc = None, False, b"", b"", b""
    for marker, start, end in _segments(data):
        if end > len(data):
            break
        if marker == _APP1 and data.startswith(_EXIF, start + 4):
            exif += data[start + 4 + len(_EXIF) : end]
        elif marker == _APP1 and data.startswith(_XMP, start + 4):
            xmp += data[start + 4 + len(_XMP) : end]
        elif marker == _APP2 and data.startswith(_ICC, start + 4):
            # Two bytes number the parts of a long profile.
            icc += data[start + 6 + len(_ICC) : end]
        elif marker in _FRAMES and not frame and end - start >= 10:
            frame = struct.unpack_from(">HHB", data, start + 5)
            progressive = marker in _PROGRESSIVE_FRAMES
        elif marker == _SCAN and frame and all(frame):
            return JpegHeader(frame[1], frame[0], frame[2], progressive, exif, xmp, icc, end)
    raise UnreadableImageError("the image's header is truncated or damaged")


def has_every_scan(data: bytes, header: JpegHeader) -> bool:
    """A file that is cut between two scans decodes without a warning, but is not all there."""
    return _are_complete(_read_scans(data, header), header)


def needed_scans(data: bytes, header: JpegHeader, room: float) -> bytes:
    """Leave out the scans of a progressive file that is `room` times as wide as needed.

    Damage in those cannot reach a pixel. Where they show a sign of it, libjpeg reads them all, to
    say whether data was lost. Raises UnreadableImageError if so.
    """
    scans = _read_scans(data, header)
    if not _are_complete(scans, header):
        raise UnreadableImageError("the JPEG file is truncated or damaged: it lacks some scans")
    luminance, tables = _quantisation_tables(data[: header.scan_offset])
    step = sum(data[tables[0] : tables[0] + _COEFFICIENTS]) / _COEFFICIENTS if tables else 0
    if room < 1.5 or not step:
        return data
    spare_bits = 2 if step <= _FINE_STEP else int(step <= _STEP_FOR_ROOM * room)
    skipped = [
        scan
        for scan in scans
        # A block's mean needs every bit: the missing one is never negative, which tints it green.
        if scan.first
        and (
            (scan.is_refinement and scan.bits_left < spare_bits)
            # At an eighth of the size, a block of luminance is its mean alone.
            or (room >= 8 and luminance in scan.components)
        )
    ]
    if not skipped:
        return data
    if _look_damaged(data, scans, skipped):
        check_for_loss(data)
    kept = bytearray(data)
    if tables[-1] != tables[0]:
        # libjpeg would spend a third of its time on guessing the missing bits, to no gain. It does
        # not if one of the first ten steps is 0, and colour can do without the last of those.
        kept[tables[-1] + 9] = 0
    for scan in reversed(skipped):
        del kept[scan.start : scan.end]
    return bytes(kept)


def first_warning(data: bytes) -> str:
    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1)
    except ValueError as error:
        return str(error)
    return ""


def check_for_loss(data: bytes, fault: str = "damaged") -> None:
    """Raise UnreadableImageError if libjpeg finds that data is missing."""
    # It tells only its first warning, so an odd header would hide any loss after it.
    warning = first_warning(bare_jpeg(data))
    spare = _SPARE_SCAN_BYTES.search(warning)
    if int(spare[1]) > _MAX_SPARE_SCAN_BYTES if spare else _LOST_DATA.search(warning):
        raise UnreadableImageError(f"the JPEG file is {fault}: {warning}")


def bare_jpeg(data: bytes, *, colour_space: bool = False) -> bytes:
    """Give a JPEG file whose header holds only what decoding needs, in standard form."""
    parts, progressive = [data[:2]], False
    for marker, start, end in _segments(data):
        progressive |= marker in _PROGRESSIVE_FRAMES
        if marker == _SCAN:
            # Some phones write zeros for these three bytes, which only progressive scans use.
            selection = data[end - 3 : end] if progressive else b"\x00\x3f\x00"
            parts += data[start : end - 3], selection, data[end:]
            break
        if marker < _APP0 or (colour_space and marker == _ADOBE):
            parts.append(data[start:end])
    return b"".join(parts)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Give each marker, where it starts and where its header ends, up to the end marker."""
    end = 2
    # Searching, not assuming, because some cameras leave stray bytes between segments.
    while found := _MARKER.search(data, end):
        start = found.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield data[start + 1], start, end
        if found[0] == END:
            break


def _read_scans(data: bytes, header: JpegHeader) -> list[_Scan]:
    scans = []
    for (marker, start, end), (_, following, _) in pairwise(_segments(data)):
        if marker == _SCAN and end - start >= 10:
            first, last, bits = data[end - 3 : end] if header.progressive else (0, 63, 0)
            components = data[start + 5 : end - 3 : 2]
            scans.append(_Scan(components, first, last, bits > 0xF, bits & 0xF, start, following))
    return scans


def _are_complete(scans: list[_Scan], header: JpegHeader) -> bool:
    whole = (len(s.components) * (s.last - s.first + 1) for s in scans if not s.bits_left)
    return sum(whole) >= header.components * _COEFFICIENTS


def _quantisation_tables(head: bytes) -> tuple[int, list[int]]:
    """Give the first component's number, and where each component's table of 8-bit steps lies."""
    places: dict[int, int] = {}
    frame = b""
    for marker, start, end in _segments(head):
        if marker == _QUANTISATION:
            places |= {head[at]: at + 1 for at in range(start + 4, end - 64, 1 + _COEFFICIENTS)}
        elif marker in _FRAMES:
            frame = head[start + 10 : end]
    if not frame[2::3] or max(places, default=0) > 3 or not places.keys() >= set(frame[2::3]):
        return 0, []
    return frame[0], [places[number] for number in frame[2::3]]


def _look_damaged(data: bytes, scans: list[_Scan], skipped: list[_Scan]) -> bool:
    """Lost bytes shorten a scan, or leave zeros. Foreign ones end it at a false marker."""
    last = skipped[-1]
    before = [s.end - s.start for s in scans if s[:4] == last[:4] and s.start < last.start]
    return last.end - last.start < _LEAST_GROWTH * max(before, default=0) or any(
        data[scan.end + 1] not in _AFTER_A_SCAN or data.find(_HOLE, scan.start, scan.end) > 0
        for scan in skipped
    )
