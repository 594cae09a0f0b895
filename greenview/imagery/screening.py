"""Which views and captures are too poor to score, judged by the detail that they hold.

Measuring detail uses only operators and slices on 16-bit integers, so it runs unchanged, and gives
the same numbers, on NumPy arrays and on PyTorch tensors on a GPU.

Every rule asks for evidence of a flaw, not merely a lack of detail: a plain wall is a real zero.
Only the rule for night reads colours.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from greenview.imagery.signatures import sign_views
from greenview.states import Rejection, State

# A NumPy array or a PyTorch tensor, which have no common type.
Array = Any
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

# Half the default view's side. Blur that matters shows at this scale, while sensor noise, JPEG
# blocks and the differences between decoders do not.
_GREY_SHORT_SIDE = 160
_GREY_SIZE_STEP = 16

THUMBNAIL_REDUCTION = 4
TILE_SIDE = 8

# Levels and detail are in grey levels, 0 to 255. Shares are of a view's tiles.
_FLAT_DETAIL = 0.1
_BLANK_SHARE = 0.97
_PLACEHOLDER_LEVEL = 227
_PLACEHOLDER_SHARE = 0.7

_DARK_LEVEL = 42
_DARK_SHARE = 0.9

_DAYLIGHT_LEVEL = 130
_DAYLIGHT_SHARE = 0.15
_NIGHT_SKY_DETAIL = 4.0
_BLACK_SKY_LEVEL, _BLACK_SKY_SHARE = 50, 0.45
# Lamps light up the haze, and a phone brightens it further.
_GLOWING_SKY_LEVEL, _GLOWING_SKY_SHARE = 70, 0.3
_SODIUM_BLUE, _SODIUM_SHARE = 0.6, 0.8
_LEAFY_SHARE = 0.3

_MAX_NOISE = 3.0
_MIN_SHARPNESS = 0.16
_MIN_SHAKEN_SHARPNESS = 0.23
_SHAKEN_RATIO = 0.75
_MIN_STRUCTURE = 3.5
# Clouds are as soft as any blur, so nothing brighter counts as evidence of one.
_SKY_LEVEL = 180

_SMOOTH_DETAIL = 0.6
_SMOOTH_RATIO = 0.15
_MIN_SHADING = 4.0
_SMEARED_SHARE = 0.12

_REASONS = {
    State.BLANK: "blank or a placeholder",
    State.DARK: "too dark, or taken at night",
    State.BLURRED: "blurred",
    State.NO_COLOUR: "in black and white or sepia, so green leaves cannot be told from dry ones",
    State.NOT_UPRIGHT: "sideways or upside down",
    State.NO_STREET: "of a room or of the ground alone, not of a street",
}


class Detail(NamedTuple):
    """Sums for N views. None can pass 32,640, so they fit in 16 bits.

    `thumbnail` [N, H/4, W/4] holds sums of 16 grey pixels. `fine` and `coarse` [4, N, H/8, W/8]
    hold each tile's sum of absolute second differences, along rows, columns and both diagonals,
    of the grey picture and of the thumbnail. `colours` [N, H/8, W/8, 3] holds a pixel of each tile.
    """

    thumbnail: Array
    fine: list[Array]
    coarse: list[Array]
    colours: Array = None


class Quality(NamedTuple):
    """A view's mean grey level, its ratio of fine to coarse detail, and what is wrong with it."""

    brightness: float
    sharpness: float
    flaw: State | None
    signature: bytes


def grey_size(view_size: tuple[int, int], short_side: int) -> tuple[int, int]:
    """Give the size at which a view is screened, whatever a model's `short_side`."""
    width, height = (
        max(round(length * _GREY_SHORT_SIDE / short_side / _GREY_SIZE_STEP), 1) * _GREY_SIZE_STEP
        for length in view_size
    )
    return width, height


def measure_detail(grey: Array, colours: Array = None) -> Detail:
    """Measure contiguous int16 [N, H, W] grey levels of `grey_size`."""
    thumbnail = sum_blocks(grey, THUMBNAIL_REDUCTION)
    return Detail(
        thumbnail,
        _second_differences(grey, TILE_SIDE),
        _second_differences(thumbnail, TILE_SIDE // THUMBNAIL_REDUCTION),
        colours,
    )


def sum_blocks(values: Array, side: int) -> Array:
    """Sum square blocks of the last two axes. `side` is a power of two."""
    halvings = range(side.bit_length() - 1)
    for _ in halvings:
        values = values[..., 0::2, :] + values[..., 1::2, :]
    for _ in halvings:
        values = values[..., 0::2] + values[..., 1::2]
    return values


def _second_differences(grey: Array, tile_side: int) -> list[Array]:
    # Along one flat array, each direction is a fixed offset and every operation is contiguous.
    # That joins each row to the next, so the borders are cleared afterwards.
    width = grey.shape[-1]
    flat = grey.reshape(-1)
    sums = []
    for offset in (1, width, width + 1, width - 1):
        curvature = flat + flat
        curvature[offset:] -= flat[:-offset]
        curvature[:-offset] -= flat[offset:]
        curvature = abs(curvature).reshape(grey.shape)
        curvature[:, :: grey.shape[1] - 1] = 0
        curvature[:, :, :: width - 1] = 0
        sums.append(sum_blocks(curvature, tile_side))
    return sums


def screen_views(detail: Detail) -> list[Quality]:
    """Judge each view of a batch on its own."""
    thumbnails = detail.thumbnail.astype(np.float32) / THUMBNAIL_REDUCTION**2
    levels = sum_blocks(detail.thumbnail, TILE_SIDE // THUMBNAIL_REDUCTION)
    levels, fine, coarse = (
        np.asarray(sums, np.float32) / np.float32(TILE_SIDE**2)
        for sums in (levels, detail.fine, detail.coarse)
    )
    mean_fine, mean_coarse = (np.asarray(each.mean(axis=0)) for each in (fine, coarse))
    sharpness = _sharpness(fine, coarse)
    soft = _is_soft(sharpness, coarse)
    has_structure = _per_view(mean_coarse * (levels < _SKY_LEVEL)) >= _MIN_STRUCTURE
    verdicts = zip(
        _is_blank(levels, mean_fine),
        (_per_view(levels < _DARK_LEVEL) >= _DARK_SHARE)
        | _is_night(levels, mean_fine, detail.colours),
        (has_structure & soft) | (_smeared_share(levels, mean_fine, mean_coarse) >= _SMEARED_SHARE),
        strict=True,
    )
    flaws = [
        State.BLANK if blank else State.DARK if dark else State.BLURRED if blurred else None
        for blank, dark, blurred in verdicts
    ]
    brightness = _per_view(levels).tolist()
    return list(
        map(Quality, brightness, sharpness.min(axis=0).tolist(), flaws, sign_views(thumbnails))
    )


def screen_capture(flaws: Sequence[State | None]) -> Rejection | None:
    """Keep or drop a whole capture, given the flaw of each of its views.

    A blank view spoils it. So does a blurred one, whose number is wrong by an unknown amount.
    Dark views do so only as a majority: one of them is usually the view under a tree, and losing
    such captures would lower the index. So do the other flaws, which one odd view can feign.
    """
    counts = Counter(flaws)
    usual = next((flaw for flaw in _REASONS if 2 * counts[flaw] > len(flaws)), State.BLURRED)
    flaw = State.BLANK if counts[State.BLANK] else usual
    if not counts[flaw]:
        return None
    if len(flaws) == 1:
        return Rejection(flaw, f"the picture is {_REASONS[flaw]}")
    verb = "is" if counts[flaw] == 1 else "are"
    return Rejection(flaw, f"{counts[flaw]} of {len(flaws)} views {verb} {_REASONS[flaw]}")


def _is_blank(levels: Floats, fine: Floats) -> Flags:
    """Nearly all of it is one level, without even a sensor's noise.

    Less will do at the grey of Google's placeholder, whose lettering can fill much of a small one.
    """
    ordered = np.sort(levels.reshape(len(levels), -1))
    usual = ordered[:, ordered.shape[1] // 2]
    flat = _per_view((fine < _FLAT_DETAIL) & (abs(levels - usual[:, None, None]) <= 1))
    is_placeholder_grey = abs(usual - _PLACEHOLDER_LEVEL) <= 8
    return flat >= np.where(is_placeholder_grey, _PLACEHOLDER_SHARE, _BLANK_SHARE)


def _is_night(levels: Floats, fine: Floats, colours: NDArray[np.uint8] | None) -> Flags:
    """A dark, smooth sky over a street that lamps light, however bright they make it.

    Dusk still has a sky that is brighter, and a dark crown is rough or green.
    """
    third, half = (max(levels.shape[1] // parts, 1) for parts in (3, 2))
    above, smooth = levels[:, :third], fine[:, :third] < _NIGHT_SKY_DETAIL
    may_be = _per_view(smooth & (above < _GLOWING_SKY_LEVEL)) >= _GLOWING_SKY_SHARE
    if colours is None or not may_be.any():
        return np.zeros_like(may_be)
    red, green, blue = np.moveaxis(colours[..., :3], -1, 0)
    # A clear sky at noon can be as dark in grey, but not in blue.
    unlit = (above < _BLACK_SKY_LEVEL) & (blue[:, :third] < _GLOWING_SKY_LEVEL)
    black = _per_view(smooth & unlit) >= _BLACK_SKY_SHARE
    leafy = _per_view(((green > red) & (green > blue))[:, :third]) >= _LEAFY_SHARE
    sodium = _per_view(((blue < _SODIUM_BLUE * red) & (green < red))[:, -half:]) >= _SODIUM_SHARE
    daylight = _per_view(levels[:, :half] > _DAYLIGHT_LEVEL) > _DAYLIGHT_SHARE
    return may_be & (black | sodium) & ~leafy & ~daylight


def _sharpness(fine: Floats, coarse: Floats) -> Floats:
    """The ratio of fine to coarse detail at the view's edges, in each direction.

    A ratio does not depend on contrast, and camera shake lowers it in one direction only. Noise
    would pass for fine detail, so the level of the quietest tenth of the tiles is taken off.
    """
    fine, coarse = (tiles.reshape(*tiles.shape[:2], -1) for tiles in (fine, coarse))
    noise = np.minimum(np.sort(fine)[..., fine.shape[2] // 10, None], _MAX_NOISE)
    # The small constant makes a direction without any edges count as sharp.
    at_edges = (np.maximum(fine - noise, 0) * coarse).mean(axis=2) + 0.1
    sharpness: Floats = at_edges / ((coarse * coarse).mean(axis=2) + 0.1)
    return sharpness


def _is_soft(sharpness: Floats, coarse: Floats) -> Flags:
    """Some direction lacks fine detail, with a stricter limit if it looks shaken.

    Shake wipes out coarse detail along its direction too. That tells it from a sharp view of one
    long edge, such as a hedge's top, whose least sharp direction has the most coarse detail.
    """
    structure = coarse.reshape(*sharpness.shape, -1).mean(axis=2)
    shaken = sharpness < _SHAKEN_RATIO * sharpness.max(axis=0)
    shaken &= structure < _SHAKEN_RATIO * structure.max(axis=0)
    limits = np.where(shaken, _MIN_SHAKEN_SHARPNESS, _MIN_SHARPNESS)
    return np.asarray((sharpness < limits).any(axis=0))


def _smeared_share(levels: Floats, fine: Floats, coarse: Floats) -> Floats:
    """The share, below the top quarter, that is smooth and yet unevenly shaded.

    That is what privacy blur, or a finger on the lens, leaves. Walls and roads are smooth too, but
    their shading is even.
    """
    if min(levels.shape[1:]) < 3:
        return np.zeros(len(levels), np.float32)
    smooth = fine < _SMOOTH_DETAIL + _SMOOTH_RATIO * coarse
    smooth = smooth[:, :-2] & smooth[:, 1:-1] & smooth[:, 2:]
    smooth = smooth[:, :, :-2] & smooth[:, :, 1:-1] & smooth[:, :, 2:]
    centre = levels[:, 1:-1, 1:-1]
    shading = abs(levels[:, :-2, 1:-1] + levels[:, 2:, 1:-1] - 2 * centre)
    shading += abs(levels[:, 1:-1, :-2] + levels[:, 1:-1, 2:] - 2 * centre)
    smeared = smooth & (shading > _MIN_SHADING) & (centre < _SKY_LEVEL)
    return _per_view(smeared[:, smeared.shape[1] // 4 :])


def _per_view(tiles: Floats | Flags) -> Floats:
    means: Floats = tiles.reshape(len(tiles), -1).mean(axis=1, dtype=np.float32)
    return means
