import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.damage import add_noise, darken, defocus, privacy_blur, shake
from greenview.imagery.screening import (
    measure_detail,
    screen_capture,
    screen_views,
)
from greenview.imagery.signatures import MAX_DIFFERING_BITS, SIGNATURE_BYTES, are_near_duplicates
from greenview.states import State
from tests.photos import encoded, street_photo

BLANK, DARK, BLURRED = State.BLANK, State.DARK, State.BLURRED
STREETS = [street_photo(seed, green=seed / 10) for seed in range(10)]
ONE_PAIR = np.array([[0, 1]])


def screen(*images):
    greys = [image.convert("L").resize((160, 160), Image.Resampling.BOX) for image in images]
    return screen_views(measure_detail(np.array(greys, np.int16)))


def wall(seed, grain, shading=0):
    levels = np.full((320, 320, 3), 170.0) + np.linspace(-1, 1, 320)[:, None, None] * shading
    return add_noise(Image.fromarray(levels.astype(np.uint8)), np.random.default_rng(seed), grain)


def test_sharp_streets_pass_however_green():
    assert {quality.flaw for quality in screen(*STREETS)} == {None}


@pytest.mark.parametrize(
    ("damage", "flaw"),
    [
        (defocus(0.012), BLURRED),
        (defocus(0.04), BLURRED),
        (shake(0.08), BLURRED),
        (privacy_blur(0.5, 0.025), BLURRED),
        (darken(0.12, 2), DARK),
        (defocus(0.002), None),
        (privacy_blur(0.05, 0.025), None),
        (darken(0.5), None),
    ],
)
def test_damage_is_rejected_once_it_matters(damage, flaw):
    rng = np.random.default_rng(0)
    flaws = [quality.flaw for quality in screen(*(damage(street, rng) for street in STREETS[:6]))]
    assert flaws == [flaw] * 6


def test_placeholders_and_empty_frames_are_blank():
    placeholder = Image.new("RGB", (320, 320), (228, 227, 223))
    ImageDraw.Draw(placeholder).text((70, 150), "There is no picture of this place.", "black")
    empty = [Image.new("RGB", (320, 320), colour) for colour in ("black", "white", "green")]
    assert {quality.flaw for quality in screen(placeholder, *empty)} == {BLANK}


@pytest.mark.parametrize(("grain", "shading"), [(1, 0), (6, 0), (2, 30), (0, 30), (0, 5)])
def test_plain_walls_and_skies_are_real_and_not_copies_of_each_other(grain, shading):
    qualities = screen(wall(0, grain, shading), wall(1, grain, shading))
    assert [quality.flaw for quality in qualities] == [None, None]
    assert not are_near_duplicates([quality.signature for quality in qualities], ONE_PAIR)


def test_one_long_soft_edge_is_not_camera_shake():
    hedge = wall(0, 3)
    hedge.paste(darken(0.25, 3)(hedge, np.random.default_rng(0)).crop((0, 0, 320, 150)), (0, 168))
    assert screen(defocus(0.004)(hedge, None))[0].flaw is None


def test_a_view_is_judged_alike_in_any_batch():
    assert screen(*STREETS) == [screen(street)[0] for street in STREETS]


def test_the_harshest_picture_does_not_overflow():
    board = np.indices((1, 160, 160)).sum(axis=0) % 2 * 255
    for grey in (board, board.repeat(4, 1).repeat(4, 2)[:, :160, :160], np.full_like(board, 255)):
        narrow, wide = measure_detail(grey.astype(np.int16)), measure_detail(grey)
        assert all(map(np.array_equal, narrow, wide))


@pytest.mark.parametrize(
    ("flaws", "state"),
    [
        ([None], None),
        ([DARK], DARK),
        ([None, DARK, None, None], None),
        ([None, DARK, DARK, None], None),
        ([DARK, DARK, DARK, None], DARK),
        ([None, None, BLANK, None], BLANK),
        ([None, BLURRED, None, None], BLURRED),
        ([None, BLURRED, DARK, BLURRED], BLURRED),
        ([BLURRED], BLURRED),
    ],
)
def test_captures_are_kept_or_dropped_whole(flaws, state):
    rejection = screen_capture(flaws)
    assert (rejection and rejection.state) == state


def test_copies_match_and_a_step_forward_does_not():
    for street in STREETS:
        copy = Image.open(io.BytesIO(encoded(street.resize((200, 200)), quality=40)))
        ahead = street.crop((16, 16, 304, 304))
        signatures = [quality.signature for quality in screen(street, copy, ahead)]
        assert are_near_duplicates(signatures, np.array([[0, 1], [0, 2]])).tolist() == [True, False]


def test_near_duplicates_agree_with_a_plain_reading_of_the_rule():
    rng = np.random.default_rng(3)
    originals = rng.random((3, 8 * SIGNATURE_BYTES)) < 0.5
    views = [np.packbits(bits ^ (rng.random(bits.size) < 0.045)) for bits in originals.repeat(4, 0)]
    views = [view.tobytes() for view in views] + [bytes(SIGNATURE_BYTES)]
    captures = [[views[i] for i in rng.integers(0, 13, rng.integers(0, 5))] for _ in range(150)]

    def is_among(view, others):
        bits = int.from_bytes(view)
        return any((bits ^ int.from_bytes(o)).bit_count() <= MAX_DIFFERING_BITS for o in others)

    def match(first, second):
        return (
            len(first) == len(second)
            and any(b"".join(first))
            and all(is_among(view, second) for view in first)
            and all(is_among(view, first) for view in second)
        )

    pairs = np.indices((150, 150)).reshape(2, -1).T
    found = are_near_duplicates([b"".join(capture) for capture in captures], pairs)
    assert found.tolist() == [match(captures[a], captures[b]) for a, b in pairs]
    assert found.sum() > 300
    assert are_near_duplicates([], np.empty((0, 2), int)).shape == (0,)
