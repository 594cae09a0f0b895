"""A video file: what it holds, and the sharpest frame of a moment in it."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Discard
from av.video.reformatter import Interpolation
from numpy.typing import NDArray
from PIL import Image

from greenview.errors import UnreadableImageError
from greenview.geo.features import Floats, Integers
from greenview.imagery.colour_spaces import from_codes
from greenview.sources.telemetry import Sample, gopro_fov, read_samples

_UNSTITCHED = {".360": "GoPro Player", ".insv": "Insta360 Studio", ".osv": "DJI Studio"}
# Frames are stored at no more than the models and the raters' pages can use.
_FLAT_PIXELS, _SPHERE_PIXELS = 1920, 4096
_JPEG_QUALITY = 88
# FFmpeg's quick rounding shifts green against red and blue, which the colour rule would count.
_EXACT = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# At this width, a sensor's noise no longer passes for detail.
_SHARPNESS_WIDTH = 640
# So many frames may be stored after a key frame, yet be shown before it and need the previous one.
_REORDERED_FRAMES = 4
_UNTAGGED, _SD_ROWS = 2, 576
_INDEX_BYTES = 8 << 20
_EQUIRECTANGULAR, _RECTILINEAR = 0, 4
_XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:GPano="http://ns.google.com/photos/1.0/panorama/" '
    'GPano:ProjectionType="equirectangular" GPano:PosePitchDegrees="{:g}" '
    'GPano:PoseRollDegrees="{:g}"/></rdf:RDF></x:xmpmeta>'
)


@dataclass(frozen=True)
class Video:
    """Times are seconds from the first frame. Only frames that are there are listed."""

    frame_times: Floats
    # How many others must be decoded before each frame, counted from its key frame.
    lead_in: Integers
    duration_s: float
    is_cut: bool
    tags: dict[str, str]
    fov_deg: float | None
    samples: list[Sample]


def read_video(file: Path) -> Video:
    """Read a video's index, tags and GPS, without reading its pictures."""
    with _explained(), _open(file) as container:
        stream = container.streams.video[0]
        _sphere_pose(stream)
        tick_s = float(stream.time_base or 0)
        index = (entry for entry in stream.index_entries if not entry.is_discard)
        entries = [(e.timestamp, e.pos + e.size, e.is_keyframe) for e in index]
        if not stream.frames:
            # A file that is written in fragments has no index of the whole.
            packets = (packet for packet in container.demux(stream) if packet.size)
            entries = [(p.dts or 0, 2**62 if p.is_corrupt else 0, p.is_keyframe) for p in packets]
            container.seek(0)
        ticks, ends, is_key = np.array(entries, float).reshape(-1, 3).T
        present = np.logical_and.accumulate(ends <= file.stat().st_size)
        if not present.any():
            raise UnreadableImageError("the video is cut short before its first frame")
        # The index is in the order of decoding, which runs a few frames ahead of showing.
        times = (ticks - ticks[0]) * tick_s
        duration_s = max((stream.duration or 0) * tick_s, times[-1])
        # FFmpeg joins the values of a tag that a file has twice.
        both = {**stream.metadata, **container.metadata}
        tags = {tag: value.partition(";")[0] for tag, value in both.items()}
        fov_deg = _fov_deg(file, stream) if "firmware" in tags else None
        samples = _samples(container)
        numbers = np.arange(len(times))
        if stream.codec_context.has_b_frames:
            is_key = np.isin(numbers - _REORDERED_FRAMES, numbers[is_key > 0])
        lead_in = numbers - np.maximum.accumulate(np.where(is_key, numbers, 0))
        is_cut = not present.all()
        return Video(times[present], lead_in[present], duration_s, is_cut, tags, fov_deg, samples)


def _fov_deg(file: Path, stream: av.VideoStream) -> float | None:
    """FFmpeg passes over a GoPro's settings, which lie in the index at the end of the file."""
    decoder = stream.codec_context
    matrix = decoder.coded_side_data.get("display_matrix")
    on_its_side = matrix is not None and not any(matrix[:4])
    size = (decoder.height, decoder.width) if on_its_side else (decoder.width, decoder.height)
    with file.open("rb") as opened:
        opened.seek(max(file.stat().st_size - _INDEX_BYTES, 0))
        return gopro_fov(opened.read(), *size)


def _samples(container: InputContainer) -> list[Sample]:
    video = container.streams.video[0]
    first_s = float((video.start_time or 0) * (video.time_base or 0))
    for stream in container.streams:
        if stream.type != "data":
            stream.discard = Discard.all
    samples = []
    for packet in container.demux(*container.streams.data) if container.streams.data else ():
        if packet.pts is not None and packet.time_base and not packet.is_corrupt:
            time, lasting = packet.pts * packet.time_base, (packet.duration or 0) * packet.time_base
            samples += read_samples(bytes(packet), float(time) - first_s, float(lasting))
    return samples


class FrameReader:
    """Decodes from the key frame before each moment, or goes on where that is shorter."""

    def __init__(self, file: Path) -> None:
        self.file = file
        with _explained():
            self._container = _open(file)
            self._stream = self._container.streams.video[0]
        for stream in self._container.streams:
            if stream is not self._stream:
                stream.discard = Discard.all
        # The pipeline runs a reader on each core.
        self._stream.codec_context.thread_count = 1
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._reached: int | None = None
        self._wanted = 0

    def sharpest(self, start_s: float, end_s: float) -> bytes:
        """The sharpest frame between two times, upright, as a JPEG file."""
        tick_s, zero = float(self._stream.time_base or 1), self._stream.start_time or 0
        start, end = (zero + round(seconds / tick_s) for seconds in (start_s, end_s))
        with _explained():
            best = max(self._between(start, end), key=_sharpness, default=None)
            if best is None:
                raise UnreadableImageError("the video is damaged or cut short at this moment")
            return self._encoded(best)

    def _between(self, start: int, end: int) -> Iterator[av.VideoFrame]:
        index, reached, self._wanted = self._stream.index_entries, self._reached, start
        # A span opens half a frame before its first frame, which is often a key frame.
        frame_ticks = 1 / float((self._stream.average_rate or 30) * (self._stream.time_base or 1))
        first = min(start + round(0.75 * frame_ticks), end)
        key = index.search_timestamp(first)
        if reached is None or reached >= start or key < 0 or index[key].timestamp > reached:
            self._frames = self._decode(self._packets_from(first, round(frame_ticks)))
        self._reached = None
        for frame in self._frames:
            if frame.pts is not None and frame.pts > end:
                self._reached = frame.pts
                return
            if frame.pts is not None and frame.pts >= start and not frame.is_corrupt:
                yield frame

    def _packets_from(self, moment: int, frame_ticks: int) -> Iterator["av.Packet[av.VideoStream]"]:
        """Start at a key frame that is shown no later than a moment."""
        # A seek may land on one that is stored before the moment but shown after it.
        for frames_back in (0, 2 * _REORDERED_FRAMES):
            self._container.seek(max(moment - frames_back * frame_ticks, 0), stream=self._stream)
            packets = self._container.demux(self._stream)
            key = list(islice(packets, 1))
            if key and (key[0].pts or 0) <= moment:
                break
        return chain(key, packets)

    def _decode(self, packets: Iterator["av.Packet[av.VideoStream]"]) -> Iterator[av.VideoFrame]:
        decoder = self._stream.codec_context
        for packet in packets:
            # On the way to a moment, only the frames that others build on are needed.
            early = packet.pts is not None and packet.pts < self._wanted
            decoder.skip_frame = "NONREF" if early else "DEFAULT"
            # The last packet of a cut file is incomplete.
            if not packet.is_corrupt:
                yield from decoder.decode(packet)

    def _encoded(self, frame: av.VideoFrame) -> bytes:
        width = frame.width * float(self._stream.sample_aspect_ratio or 1)
        pose = _sphere_pose(self._stream)
        limit = _SPHERE_PIXELS if pose or width == 2 * frame.height else _FLAT_PIXELS
        scale = min(1, limit / max(width, frame.height))
        size = round(width * scale), round(frame.height * scale)
        # As a player does: FFmpeg itself would take untagged HD for the older standard.
        space = "ITU709" if frame.colorspace == _UNTAGGED and frame.height > _SD_ROWS else None
        rgb = frame.reformat(*size, "rgb24", space, interpolation=_EXACT, threads=1)
        picture = Image.fromarray(_as_shown(rgb.to_ndarray(), self._stream))
        if to_srgb := from_codes(frame.color_primaries, frame.color_trc):
            picture = to_srgb(picture)
        file = io.BytesIO()
        xmp = _XMP.format(*pose).encode() if pose else b""
        picture.save(file, "JPEG", quality=_JPEG_QUALITY, xmp=xmp)
        return file.getvalue()


def _as_shown(pixels: NDArray[Any], stream: av.VideoStream) -> NDArray[Any]:
    """Turn and mirror a frame by its display matrix."""
    if not (matrix := stream.codec_context.coded_side_data.get("display_matrix")):
        return pixels
    across, down_from_x, _, across_from_y, down = struct.unpack_from("=5i", matrix)
    if abs(down_from_x) > abs(across):
        pixels, across, down = pixels.swapaxes(0, 1), across_from_y, down_from_x
    return pixels[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]


def _sharpness(frame: av.VideoFrame) -> float:
    width = min(frame.width, _SHARPNESS_WIDTH)
    height = max(frame.height * width // frame.width, 1)
    grey = frame.reformat(width, height, "gray", interpolation="AREA", threads=1).to_ndarray()
    return float(cv2.norm(cv2.Laplacian(grey, cv2.CV_16S)))


def _sphere_pose(stream: av.VideoStream) -> tuple[float, float] | None:
    """The pitch and roll of a video that is tagged as a sphere, in degrees."""
    side_data = stream.codec_context.coded_side_data
    if any(side_data.get("stereo_3d", b"")[:4]):
        raise UnreadableImageError("it is a 3D video; export it as monoscopic")
    if "spherical" not in side_data:
        return None
    projection, _, pitch, roll = struct.unpack_from("=4i", side_data["spherical"])
    if projection == _RECTILINEAR:
        return None
    if projection != _EQUIRECTANGULAR:
        raise UnreadableImageError("it is not a whole sphere; export it as equirectangular 360°")
    return pitch / 2**16, roll / 2**16


def _open(file: Path) -> InputContainer:
    if program := _UNSTITCHED.get(file.suffix.lower()):
        raise UnreadableImageError(
            f"a {file.suffix} file is not stitched; export it from {program} as an equirectangular "
            "360° MP4, with its GPS track as a GPX file for --gpx"
        )
    if not file.is_file():
        raise UnreadableImageError("it is not an ordinary file")
    try:
        # Naming the format keeps FFmpeg from taking a file for a playlist of other files.
        container = av.open(str(file), format="mov")
    except av.InvalidDataError:
        raise UnreadableImageError(
            "it is not an MP4 or MOV video, or was cut short before its index was written; "
            "copy it from the camera again, or let the camera repair it"
        ) from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise UnreadableImageError("it holds no pictures that can be decoded; export it as H.264")
    return container


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise UnreadableImageError(f"the video cannot be read: {error.strerror}") from None
