"""Small videos and GPX files of a ride due north, whose frames show their own numbers."""

import io
import struct
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageFilter

from tests.jobs import EAST, METRE, NORTH
from tests.photos import street_photo

START = datetime(2024, 6, 1, 1, 0, tzinfo=UTC)
LOCAL = timedelta(hours=9)
FPS, SPEED = 10, 5.0
_BITS, _BIT_PIXELS = 12, 8


def latitude_at(seconds):
    return NORTH + seconds * SPEED * METRE


def numbered(number, size=(96, 64), *, sharp=True):
    noise = np.random.default_rng(0).integers(60, 200, (size[1], size[0], 3), np.uint8)
    pixels = np.array(Image.fromarray(noise).filter(ImageFilter.GaussianBlur(0 if sharp else 2)))
    bits = np.repeat([255 * (number >> bit & 1) for bit in range(_BITS)], _BIT_PIXELS)
    pixels[:_BIT_PIXELS, : len(bits)] = bits[:, None]
    return Image.fromarray(pixels)


def number_of(data):
    row = np.array(Image.open(io.BytesIO(data)).convert("L"))[_BIT_PIXELS // 2]
    return sum(int(row[bit * _BIT_PIXELS + 4] > 128) << bit for bit in range(_BITS))


def street(number):
    return street_photo(number // FPS, (256, 192), green=0.3)


def save_video(
    path, seconds=8, *, written=START, picture=numbered, tags=None, gps=None, fps=FPS, **more
):
    """`gps` makes each second's packet. `more` may hold `handler`, `rotation`, `mirrored`, `flags`,
    `codec` and `colours`, which are the codes of the primaries and the transfer."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    flags = "use_metadata_tags" + more.get("flags", "")
    with av.open(str(path), "w", "mp4", options={"movflags": flags}) as file:
        file.metadata.update(tags or {})
        if written:
            file.metadata["creation_time"] = written.isoformat()
        options = {"g": "15", "bf": "2", "crf": "18", "preset": "veryfast", "threads": "1"}
        stream = file.add_stream(more.get("codec", "libx264"), fps, options=options)
        stream.codec_context.width, stream.codec_context.height = picture(0).size
        stream.metadata["handler_name"] = more.get("handler", "VideoHandler")
        if "colours" in more:
            stream.codec_context.color_primaries, stream.codec_context.color_trc = more["colours"]
        if "rotation" in more:
            stream.set_display_rotation(more["rotation"], hflip=more.get("mirrored", False))
        if gps:
            data = file.add_data_stream("bin_data")
            data.time_base = Fraction(1, 1000)
        for number in range(seconds * fps):
            file.mux(stream.encode(av.VideoFrame.from_image(picture(number))))
            if gps and number % fps == 0:
                packet = av.Packet(gps(number // fps))
                packet.stream, packet.time_base, packet.duration = data, Fraction(1, 1000), 1000
                packet.pts = packet.dts = number // fps * 1000
                file.mux(packet)
        file.mux(stream.encode())
    return Path(path)


def tag_as_sphere(path, *, pitch=0, roll=0, kind=b"equi", stereo=0):
    """Add the boxes of Spherical Video V2. The index comes last, so no offset moves."""

    def box(name, body):
        return struct.pack(">I4s", len(body) + 8, name) + body

    pose = box(b"prhd", struct.pack(">4i", 0, 0, pitch << 16, roll << 16))
    added = box(b"sv3d", box(b"svhd", bytes(5)) + box(b"proj", pose + box(kind, bytes(20))))
    added = box(b"st3d", bytes([0, 0, 0, 0, stereo])) + added
    data = bytearray(path.read_bytes())
    at = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        size = int.from_bytes(data[at - 4 : at])
        data[at - 4 : at] = (size + len(added)).to_bytes(4)
    data[at - 4 + size : at - 4 + size] = added
    path.write_bytes(data)
    return path


def _entry(key, kind, size, body):
    return struct.pack(">4scBH", key, kind, size, len(body) // size) + body + bytes(-len(body) % 4)


def _device(*entries):
    return _entry(b"DEVC", b"\0", 1, _entry(b"STRM", b"\0", 1, b"".join(entries)))


def _degrees(seconds):
    return round(latitude_at(seconds) * 1e7), round(EAST * 1e7)


def gps5(second, *, fix=3, dop=1.5, rate=1):
    rows = (_degrees((second + tenth / 10) * rate) for tenth in range(10))
    utc = f"{START + timedelta(seconds=second * rate):%y%m%d%H%M%S}.000"
    return _device(
        _entry(b"GPSF", b"L", 4, fix.to_bytes(4)),
        _entry(b"GPSU", b"U", 16, utc.encode()),
        _entry(b"GPSP", b"S", 2, round(dop * 100).to_bytes(2)),
        _entry(b"SCAL", b"l", 4, struct.pack(">5i", 10**7, 10**7, 1000, 1000, 100)),
        _entry(b"GPS5", b"l", 20, b"".join(struct.pack(">5i", *row, 0, 0, 0) for row in rows)),
    )


def gps9(second):
    since = START - datetime(2000, 1, 1, tzinfo=UTC)
    rows = (
        (*_degrees(at), 0, 0, 0, since.days, round((since.seconds + at) * 1000), 150, 3)
        for at in second + np.arange(10) / 10
    )
    scales = struct.pack(">9i", 10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1)
    return _device(
        _entry(b"SCAL", b"l", 4, scales),
        _entry(b"GPS9", b"?", 32, b"".join(struct.pack(">7i2H", *row) for row in rows)),
    )


def camm(second):
    return struct.pack("<2Hdidd7f", 0, 6, 0, 3, latitude_at(second), EAST, 0, 5, *[0] * 5)


def save_gpx(path, *segments, latitude=latitude_at, east=EAST):
    """Each segment is its fixes' seconds after START."""
    point = '<trkpt lat="{:.8f}" lon="{}"><time>{:%Y-%m-%dT%H:%M:%S.%fZ}</time></trkpt>'
    text = "</trkseg><trkseg>".join(
        "".join(point.format(latitude(s), east, START + timedelta(seconds=s)) for s in seconds)
        for seconds in segments
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f'<gpx version="1.1"><trk><trkseg>{text}</trkseg></trk></gpx>')
    return Path(path)
