from pathlib import Path

import numpy as np
import pytest

from greenview.errors import InputError
from greenview.sources.tracks import Track, read_gpx
from tests.jobs import EAST, METRE, NORTH
from tests.videos import START, latitude_at, save_gpx

ZERO = START.timestamp()


def ride(seconds):
    return [[second, latitude_at(second), EAST] for second in seconds]


@pytest.mark.parametrize("seed", range(20))
def test_bad_fixes_never_move_a_place(seed):
    rng = np.random.default_rng(seed)
    fixes = ride(range(100))
    for at in rng.choice(range(0, 98, 14), 4, replace=False):
        away_m = rng.choice([40, 500, 1e5]) if at else 500
        for fix in fixes[at : at + rng.integers(1, 3)]:
            fix[1:] = (0, 0) if rng.random() < 0.2 else (fix[1], EAST + 1.3 * away_m * METRE)
    track = Track.of(rng.permutation(fixes))
    places = {time: track.place(time) for time in np.arange(2, 99, 0.5)}
    for time, place in places.items():
        assert place[:2] == pytest.approx((latitude_at(time), EAST), abs=METRE)


def test_a_standing_receiver_goes_nowhere():
    noise = np.random.default_rng(0).normal(0, 1.2 * METRE, (600, 2))
    (stretch,) = Track.of([(s, NORTH + a, EAST + b) for s, (a, b) in enumerate(noise)]).stretches
    assert stretch.when_beyond(0, 10) is None


@pytest.mark.parametrize(
    ("step", "silence", "known"), [(1, 4, True), (1, 8, False), (10, 10, True)]
)
def test_a_silence_is_a_gap_unless_it_is_usual(step, silence, known):
    seconds = [*range(0, 101, step), *range(100 + silence, 200, step)]
    assert (Track.of(ride(seconds)).place(102) is not None) == known


def test_a_track_crosses_the_date_line():
    fixes = [(0, -17, 179.99995), (1, -17, -179.99995)]
    assert Track.of(fixes).place(0.75) == pytest.approx((-17, -179.999975, 90))


def test_a_new_segment_is_a_gap_and_a_copy_changes_nothing():
    for name in ("a.gpx", "a copy.GPX"):
        save_gpx(f"tracks/{name}", range(10), range(12, 20))
    track = read_gpx(Path("tracks"))
    assert track.place(ZERO + 10.5) is None
    assert track.seconds_within(ZERO, ZERO + 60) == 9 + 7


def test_two_riders_at_once_are_refused():
    save_gpx("tracks/a.gpx", range(60))
    save_gpx("tracks/b.gpx", range(30, 90), east=EAST + 0.01)
    with pytest.raises(InputError, match=r"a\.gpx and .*b\.gpx are 91\d m apart at the same time"):
        read_gpx(Path("tracks"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<gpx><trk><trkseg><trkpt lat="1" lon="1"/></trkseg></trk></gpx>', "route has no times"),
        ("<gpx><trk>", "not a whole GPX file"),
    ],
)
def test_a_file_without_a_timed_track_is_refused(text, message):
    Path("a.gpx").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gpx(Path("a.gpx"))
