"""Time a whole `greenview run` on an hour of 1080p video with a GPX track. Linux only.

    python -m benchmarks.video PHOTOS [--seconds 3600] [--mbps 20] [--speed 4.9]

A few seconds of travel into the street photos in PHOTOS, with a sensor's noise, are encoded as a
camera would (H.264, 30 frames a second, a key frame each second) and repeated. An hour at 20 Mbit/s
needs 9 GB in the temporary folder. A shorter video's time is also given scaled to an hour.
"""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.commands import GREENVIEW, Cost, measure

_FPS, _SIZE, _CLIP_S = 30, (1920, 1080), 3
_START = datetime(2024, 6, 1, 10, tzinfo=UTC)


def write_clip(file: Path, photos: list[Path], mbps: float) -> None:
    noise = np.random.default_rng(0).integers(0, 8, (_SIZE[1] + _FPS, _SIZE[0], 3), np.uint8)
    options = {"g": str(_FPS), "sc_threshold": "0", "bf": "0", "preset": "superfast"}
    with av.open(str(file), "w") as clip:
        stream = clip.add_stream("libx264", _FPS, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height = _SIZE
        encoder.bit_rate = round(mbps * 1e6)
        for photo in photos[:_CLIP_S]:
            street = cv2.resize(cv2.imread(str(photo)), _SIZE, interpolation=cv2.INTER_AREA)
            for step in range(_FPS):
                ahead = cv2.getRotationMatrix2D((_SIZE[0] / 2, _SIZE[1] / 2), 0, 1 + step / 100)
                pixels = cv2.add(cv2.warpAffine(street, ahead, _SIZE), noise[step:][: _SIZE[1]])
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        clip.mux(stream.encode())


def write_ride(work: Path, seconds: int, speed: float) -> None:
    with av.open(str(work / "ride.mp4"), "w") as ride, av.open(str(work / "clip.mp4")) as clip:
        ride.metadata["creation_time"] = _START.isoformat()
        stream = ride.add_stream_from_template(clip.streams.video[0])
        for first in range(0, seconds, _CLIP_S):
            clip.seek(0)
            for packet in (each for each in clip.demux() if each.size):
                packet.pts = packet.dts = packet.pts + round(first / packet.time_base)
                packet.stream = stream
                ride.mux(packet)
    points = "".join(
        f'<trkpt lat="{48 + second * speed / 111_200:.7f}" lon="2">'
        f"<time>{(_START + timedelta(seconds=second)).isoformat()}</time></trkpt>"
        for second in range(seconds + 1)
    )
    (work / "ride.gpx").write_text(f"<gpx><trk><trkseg>{points}</trkseg></trk></gpx>")


def timed(work: Path, seconds: int, speed: float) -> Cost:
    write_ride(work, seconds, speed)
    source = ("--source", "ride.mp4", "--gpx", "ride.gpx", "--gpx-offset", 0)
    return measure(*GREENVIEW, "run", "--name", seconds, *source, cwd=work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--seconds", type=int, default=3600)
    parser.add_argument("--mbps", type=float, default=20)
    parser.add_argument("--speed", type=float, default=4.9, help="metres a second")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_clip(work / "clip.mp4", sorted(given.photos.rglob("*.jp*g")), given.mbps)
        print(f"{(work / 'clip.mp4').stat().st_size * 8e-6 / _CLIP_S:.0f} Mbit/s")
        short, whole = (timed(work, seconds, given.speed) for seconds in (_CLIP_S, given.seconds))
    print(f"{whole.wall_s:.0f} s, {whole.cpu_s:.1f} s of CPU, {whole.peak_mb:.0f} MB")
    hour_s = short.cpu_s + (whole.cpu_s - short.cpu_s) * (3600 - _CLIP_S) / (
        given.seconds - _CLIP_S
    )
    print(f"for an hour, with start-up counted once: {hour_s / 60:.1f} minutes of CPU")


if __name__ == "__main__":
    main()
