"""Finding what is no scenery: bars, the outside of a lens circle, or of any other outline.

Darkness alone proves nothing, since shade and dashboards are dark too. Padding is also even, and
ends at a sharp edge. It is looked for in a plane of each pixel's distance from its colour.
"""

from collections.abc import Sequence
from operator import sub
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels
from greenview.imagery.projection import is_two_to_one

Flags = NDArray[np.bool_]
Colour = tuple[int, ...]

# Levels are from 0 to 255. Video's black is 16, and stray light greys the outside of a lens.
_BLACK = 24
_LENS_BLACK = 40
_WHITE = 235
_STEP = 12
_SAME = 3
_NO_COLOUR = (0, 0, 0)
# Sides are numbered clockwise from the left.
_TOP, _BOTTOM = 1, 3

_MIN_SIDE = 32
_SAMPLES = 64
_RINGING_ROWS = 8
# The shares that may be lit of a bare row, of a bar's last row, and of a whole bar.
_BARE_ROW, _LAST_ROW, _LETTERING = 0.03, 0.1, 0.2
# Shares of a side along which a bar's edge must show: the second if it may be scenery, and the
# third once another bar is found.
_CLEAR_EDGE, _WHOLE_EDGE, _FAINT_EDGE = 0.45, 0.9, 0.1

# Shares of a picture's border that other padding takes at least, and of its outline that may fade.
_ALONG_BORDER, _SOFT_RIM = 0.2, 0.4

_SMALL_SIDE = 256
_MIN_PICTURE_SHARE = 0.15
_MIN_PADDING_SHARE = 0.002
_SQUARE = np.ones((3, 3), np.uint8)


class Box(NamedTuple):
    """A part of a picture, in fractions of its width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def part(self, inner: "Box") -> "Box":
        """Give a box of this one as a box of the picture."""
        left, right = (self.left + self.width * each for each in inner[::2])
        top, bottom = (self.top + self.height * each for each in inner[1::2])
        return self if inner == WHOLE else Box(left, top, right, bottom)

    def within(self, shape: tuple[int, ...]) -> tuple[slice, slice]:
        """Give its rows and columns in an array of this shape: at least one of each."""
        height, width = shape[:2]
        top, left = (
            min(round(self.top * height), height - 1),
            min(round(self.left * width), width - 1),
        )
        return (
            slice(top, max(round(self.bottom * height), top + 1)),
            slice(left, max(round(self.right * width), left + 1)),
        )


WHOLE = Box()


class Padding(NamedTuple):
    """The box that holds the scenery, and a mask of the box unless all of it is scenery.

    It `blends` where scenery of its own colour hides its edge.
    """

    box: Box = WHOLE
    seen: Pixels | None = None
    lens_circle: bool = False
    blends: bool = False


NO_PADDING = Padding()


def padded_sides(pixels: Pixels) -> dict[Colour, set[int]]:
    """Give each colour that both ends of a side have, with those sides. Most photos have none.

    The two outer columns of each side are enough to rule padding out.
    """
    height, width = pixels.shape[:2]
    (a, b), (c, d) = pixels[:: height - 1, :: width - 1, :3].tolist()
    found: dict[Colour, set[int]] = {}
    for side, (one, other) in enumerate([(a, c), (a, b), (b, d), (c, d)]):
        if max(*one, *other) <= _LENS_BLACK:
            found.setdefault(_NO_COLOUR, set()).add(side)
        elif _is_same(one, other):
            colour = next((each for each in found if _is_same(each, one)), tuple(one))
            found.setdefault(colour, set()).add(side)
    for colour, sides in [*found.items()]:
        is_common = _may_be_scenery(colour, sides) and (_TOP in sides or min(colour) >= _WHITE)
        if is_common and not _ends_level(pixels, colour, *sides):
            del found[colour]
    return found


def find_padding(pixels: Pixels, transparent: bool) -> Padding:
    """Raises UnreadableImageError for a pair of fisheye pictures, or if all is transparent."""
    outer = _outer_padding(pixels, transparent)
    if outer.box == WHOLE or outer.seen is not None:
        return outer
    inside = pixels[outer.box.within(pixels.shape)]
    # A picture may have been padded twice, but a band inside a panorama is part of its sphere.
    if is_two_to_one((inside.shape[1], len(inside))):
        return outer
    inner = _outer_padding(inside, transparent=False)
    return inner._replace(box=outer.box.part(inner.box), blends=outer.blends or inner.blends)


def _outer_padding(pixels: Pixels, transparent: bool) -> Padding:
    if transparent and (opaque := pixels[..., 3] > 127).mean() < 1:
        if not opaque.any():
            raise UnreadableImageError("the picture is wholly transparent")
        _refuse_two_circles(_shrunk(opaque.view(np.uint8)) > 0)
        return _padding_around(opaque.view(np.uint8) * np.uint8(255))
    for colour, sides in padded_sides(pixels).items() if min(pixels.shape[:2]) >= _MIN_SIDE else ():
        is_black = colour == _NO_COLOUR
        if is_black and len(sides) == 4 and (circle := _lens(pixels)):
            return circle
        padding = _bars(pixels, colour, sides)
        # What lies only below is a vehicle. What lies only above is the sky, unless pure black.
        if not padding and _TOP in sides and (is_black or len(sides) > 1):
            padding = _outline(pixels, colour, _BLACK if len(sides) > 1 else 1)
        # A drawing has flat colours with sharp edges too, and no photo inside them.
        if padding and (is_black or _is_photo(pixels, padding.box)):
            return padding
    return NO_PADDING


def mirror_into_unseen(pixels: Pixels, seen: Pixels) -> Pixels:
    """Fill what was not seen with a mirror image, which a network takes for more of the street."""
    height, width = pixels.shape[:2]
    # From a little inside the edge, where no padding is mixed in.
    known = cv2.erode(_shrunk(seen), _SQUARE) == 255
    if not known.any():
        return pixels
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    rows, columns = np.indices(known.shape)
    edge_rows, edge_columns = (each[known][nearest - 1] for each in (rows, columns))
    to_rows = (2 * edge_rows - rows).clip(0, known.shape[0] - 1)
    to_columns = (2 * edge_columns - columns).clip(0, known.shape[1] - 1)
    lands = known[to_rows, to_columns]
    x, y = (
        cv2.resize((np.where(lands, to, edge) + 0.5).astype(np.float32), (width, height)) * scale
        - 0.5
        for to, edge, scale in (
            (to_columns, edge_columns, width / known.shape[1]),
            (to_rows, edge_rows, height / known.shape[0]),
        )
    )
    filled = cv2.remap(pixels, x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    mask = cv2.resize(seen, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    return cast(Pixels, cv2.copyTo(pixels, mask, filled))


def _is_same(one: Sequence[int], other: Sequence[int]) -> bool:
    return bool(max(map(abs, map(sub, one, other))) <= _SAME)


def _may_be_scenery(colour: Colour, sides: set[int]) -> bool:
    """The sky, or a car's roof, can be as even as a bar."""
    return colour != _NO_COLOUR and sides in ({_TOP}, {_BOTTOM})


def _ends_level(pixels: Pixels, colour: Colour, side: int) -> bool:
    """Take a quick look at a few columns. Lettering may end some of them early."""
    columns = pixels[:: 1 if side == _TOP else -1, :: max((pixels.shape[1] - 1) // 8, 1)]
    first, *ends, last = (_distance(columns, colour) > _STEP).argmax(axis=0).tolist()
    return bool(abs(first - last) <= _SAME and sum(end > first + _SAME for end in ends) < 3)


def _distance(pixels: Pixels, colour: Colour) -> Pixels:
    """Give how far each pixel lies from a colour."""
    apart = pixels if colour == _NO_COLOUR else cv2.absdiff(pixels, np.array([*colour, 0.0]))
    return cast(Pixels, cv2.cvtColor(apart, cv2.COLOR_RGBA2GRAY))


def _ringing(colour: Colour) -> int:
    """Compression disturbs a strong colour further from an edge, since it keeps less of colours."""
    return (max(colour) - min(colour)) // 48


def _is_photo(pixels: Pixels, box: Box) -> bool:
    inside = pixels[box.within(pixels.shape)]
    grey = inside[:: max(len(inside) // _SAMPLES, 1), :: max(inside.shape[1] // _SAMPLES, 1), 1]
    return bool((abs(np.diff(grey.astype(np.int16), axis=0)) > _SAME).sum() > 0.2 * grey.size)


def _shrunk(plane: Pixels) -> Pixels:
    scale = min(_SMALL_SIDE / max(plane.shape), 1)
    size = [max(round(length * scale), 1) for length in plane.shape[::-1]]
    return cast(Pixels, cv2.resize(plane, size, interpolation=cv2.INTER_AREA))


def _padding_around(seen: Pixels, lens_circle: bool = False) -> Padding:
    left, top, width, height = cv2.boundingRect(seen)
    rows, columns = seen.shape
    box = Box(left / columns, top / rows, (left + width) / columns, (top + height) / rows)
    inside = seen[box.within(seen.shape)]
    return Padding(box, None if inside.all() else inside, lens_circle)


def _bars(pixels: Pixels, colour: Colour, sides: set[int]) -> Padding | None:
    height, width = pixels.shape[:2]
    turned = pixels.swapaxes(0, 1), pixels, pixels.swapaxes(0, 1)[::-1], pixels[::-1]
    bars = (_bar(turned[side], colour) if side in sides else (0, 0.0) for side in range(4))
    depths, edges = zip(*bars, strict=True)
    clear = {side for side in sides if edges[side] >= _CLEAR_EDGE}
    if not clear or (_may_be_scenery(colour, clear) and max(edges) < _WHOLE_EDGE):
        return None
    found = [edge >= _FAINT_EDGE for edge in edges]
    if colour != _NO_COLOUR and edges[_TOP] < _WHOLE_EDGE:
        found[_TOP] &= found[_BOTTOM] and abs(depths[_TOP] - depths[_BOTTOM]) <= _SAME
    left, top, right, bottom = (depth * cut for depth, cut in zip(depths, found, strict=True))
    box = Box(left / width, top / height, 1 - right / width, 1 - bottom / height)
    # Bars often come in pairs, so one may be hidden in what is even across from another.
    blends = any(
        found[side - 2] and not found[side] and depths[side] > 0.04 * len(turned[side])
        for side in range(4)
    )
    is_large = box.width > 0 and box.width * box.height >= _MIN_PICTURE_SHARE
    return Padding(box, blends=blends) if is_large else None


def _bar(pixels: Pixels, colour: Colour) -> tuple[int, float]:
    """Count the first rows that are even, but for some lettering.

    Also give the share of the picture's width along which they end at one sharp edge.
    """
    samples = pixels[:, :: max(pixels.shape[1] // _SAMPLES, 1)]
    first = np.sort(_distance(samples[:1], colour)[0])
    low, level, high, highest = (int(first[len(first) * n // 100]) for n in (25, 50, 75, 90))
    # Only black comes from a camera, with noise.
    limit = min(level, _BLACK) + _STEP if colour == _NO_COLOUR else 1 + _ringing(colour)
    if highest > limit or level > _BLACK:
        return 0, 0
    # As whole pixels, which NumPy copies much faster than their four bytes.
    plane = _distance(np.array(samples.view(np.uint32), order="C").view(np.uint8), colour)
    noise = high - low + _ringing(colour)
    step = min(_SAME + 1 + 2 * noise, _STEP)
    # Not the columns that lie in the bars of other sides.
    plane = plane[:, (plane > level + _STEP).mean(axis=0) > 0.15]
    if plane.shape[1] < 2:
        return 0, 0
    lit = (plane > level + step).mean(axis=1)
    # Lettering leaves most of a bar unlit, and its last rows nearly so.
    is_bar = (lit <= _LAST_ROW) & (lit.cumsum() < _LETTERING * np.arange(1, len(lit) + 1))
    rows = np.flatnonzero(is_bar[: round(len(lit) * (1 - _MIN_PICTURE_SHARE))])
    bare = rows[lit[rows] <= _BARE_ROW]
    outer = plane[bare[: max(len(bare) - _RINGING_ROWS, len(bare) // 2 + 1)]]
    if not len(bare) or not _is_even(np.minimum(outer, level + step), level, colour):
        return 0, 0
    # Compression rings in the last rows of a bar, and scaling mixes one with the picture.
    before = max(int(rows[-1]) - 1, 0)
    near = plane[before : before + _RINGING_ROWS + 4].astype(np.int16) - level
    edges = (near[2:] > 2 * near[:-2].clip(0) + step).mean(axis=1)
    edge = int((edges * near[2:].mean(axis=1)).argmax())
    is_mixed = near[edge + 1].mean() < 0.6 * near[edge + 2].mean()
    return before + edge + 1 + int(is_mixed), float(edges[edge])


def _is_even(levels: Pixels, level: int, colour: Colour) -> bool:
    """Noise averages out over large patches, and the shapes of dark scenery do not."""
    patches = min(levels.shape[1], 16), min(-(-len(levels) // 16), 4)
    means = cv2.resize(levels.astype(np.float32), patches, interpolation=cv2.INTER_AREA)
    ordered = np.sort(means, axis=None)
    spare = len(ordered) // 16
    noise = abs(np.diff(levels.astype(np.int16), axis=1)).mean() + _ringing(colour)
    # Compression leaves little of the shapes in what is nearly black.
    least = 0.3 if level > 1 and colour == _NO_COLOUR else 1.5
    return bool(ordered[-1 - spare] - ordered[spare] <= min(least + noise, 2.5))


def _outline(pixels: Pixels, colour: Colour, lightest: int) -> Padding | None:
    """Find padding around a picture that is turned, or ragged as a stitched one may be."""
    height, width = pixels.shape[:2]
    level = int(_distance(pixels[:1, :: width - 1], colour).min())
    border = np.concatenate(
        [*pixels[:: height - 1, ::8], *pixels[::8, :: width - 1].swapaxes(0, 1)]
    )
    spread = 2 + _ringing(colour)
    along = (abs(_distance(border[None], colour) - np.int16(level)) <= spread).mean()
    if level > lightest or along < _ALONG_BORDER:
        return None
    apart = abs(_shrunk(_distance(pixels, colour)) - np.int16(level))
    even = cv2.morphologyEx((apart <= spread).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    _, areas = cv2.connectedComponents(even)
    at_border = np.concatenate([areas[0], areas[-1], areas[:, 0], areas[:, -1]])
    outside = core = np.isin(areas, at_border[at_border > 0]).view(np.uint8)
    middle = len(core) // 2
    if not _MIN_PADDING_SHARE < core.mean() < 1 - _MIN_PICTURE_SHARE or (
        colour != _NO_COLOUR and core[middle:].mean() < 0.1 * core[:middle].mean()
    ):
        return None
    # Compression rings around the outline. Scenery that is as dark fades more slowly.
    dim = (apart <= _STEP + 2 * spread).view(np.uint8)
    for _ in range(2):
        outside = cast(Pixels, cv2.dilate(outside, _SQUARE)) & dim
    rim = cv2.dilate(outside, _SQUARE) > outside
    soft = [dim[:end][rim[:end]].sum() > _SOFT_RIM * rim[:end].sum() for end in (middle, None)]
    if (any(soft) if colour == _NO_COLOUR else all(soft)) or np.median(apart[core > 0]) >= spread:
        return None
    inside, is_white = (1 - outside) * np.uint8(255), min(colour) >= _WHITE
    if is_white and along < 0.85 and _is_over_a_roof(inside[middle:]):
        return None
    seen = (cv2.resize(inside, (width, height)) > 127).view(np.uint8) * np.uint8(255)
    return _padding_around(seen)._replace(blends=is_white and _is_dented(inside))


def _is_over_a_roof(lower_half: Pixels) -> bool:
    """White above and below is often the sky and a car's roof, which rises in one curve."""
    heights = np.count_nonzero(lower_half, axis=0).astype(np.float32)[None]
    waves = heights - np.asarray(cv2.blur(heights, (lower_half.shape[1] // 4 | 1, 1)), np.float32)
    is_ragged = np.count_nonzero(np.diff(waves[abs(waves) > 1] > 0)) > 4
    return not is_ragged and (not lower_half[-2].any() or _is_dented(lower_half))


def _is_dented(mask: Pixels) -> bool:
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), 1)
    return cv2.countNonZero(mask) < 0.96 * cv2.countNonZero(hull)


def _lens(pixels: Pixels) -> Padding | None:
    height, width = pixels.shape[:2]
    small = _shrunk(_distance(pixels, _NO_COLOUR))
    level = int(np.median(small[:: small.shape[0] - 1, :: small.shape[1] - 1]))
    for threshold in (level + _STEP, _LENS_BLACK):
        _refuse_two_circles(small > threshold)
    if not (circle := _lens_circle(small, level)):
        return None
    x, y, radius = (round(length * width / small.shape[1]) for length in circle)
    seen = np.zeros((height, width), np.uint8)
    cv2.circle(seen, (x, y), radius, 255, cv2.FILLED)
    return _padding_around(seen, lens_circle=True)


def _lens_circle(small: Pixels, level: int) -> tuple[float, float, float] | None:
    """Fit a circle, which dark scenery at its rim does not dent and the frame may cut."""
    lit = cv2.morphologyEx((small > level + _STEP).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    if lit.mean() < _MIN_PICTURE_SHARE:
        return None
    hull = cv2.convexHull(cv2.findNonZero(lit)).reshape(-1, 2)
    height, width = small.shape
    points = hull[((hull > 0) & (hull < (width - 1, height - 1))).all(axis=1)].astype(float)
    if len(points) < 10:
        return None
    for _ in range(2):
        terms = np.column_stack([2 * points, np.ones(len(points))])
        x, y, rest = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0]
        radius = float(np.sqrt(rest + x * x + y * y))
        errors = abs(np.hypot(*(points - (x, y)).T) - radius)
        points = points[errors <= np.quantile(errors, 0.8)]
    if np.median(errors) > 0.012 * radius or np.hypot(x / width - 0.5, y / height - 0.5) > 0.1:
        return None
    rows, columns = np.indices(small.shape)
    away = np.hypot(columns - x, rows - y) / radius
    rim, beyond = small[(away > 0.93) & (away < 0.97)], small[away > 1.02]
    if not rim.size or not beyond.size:
        return None
    dark = np.quantile(beyond, 0.97)
    is_lens = dark <= _LENS_BLACK and np.median(rim) > dark + 2 * _STEP
    return (x + 0.5, y + 0.5, radius - 1) if is_lens else None


def _refuse_two_circles(lit: Flags) -> None:
    opened = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    left, top, width, height = cv2.boundingRect(opened)
    pair = opened[top : top + height, left : left + width]
    if height > width:
        pair, width, height = pair.T, height, width
    if height < _MIN_SIDE or not 1.7 < width / height < 2.5:
        return
    rows, columns = np.indices(pair.shape) + 0.5
    away = np.hypot(columns * 2 / width % 1 - 0.5, rows / height - 0.5) * 2
    between = (away > 1.12) & (abs(columns / width - 0.5) < 0.25)
    # A wide picture that was turned has dark corners too, but lies along one diagonal.
    slant = np.mean(pair * np.sign((rows - height / 2) * (columns - width / 2)))
    if (
        max(pair[away > 1.12].mean(), pair[between].mean()) < 0.1
        and pair[away < 0.95].mean() > 0.55
        and abs(slant) < 0.12
    ):
        raise UnreadableImageError(
            "the picture is two fisheye circles that were never stitched; export it from the "
            "camera's software as an equirectangular panorama"
        )
