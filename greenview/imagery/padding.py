"""Finding what is no scenery: bars, the corners of a turned picture, the outside of a lens circle.

Darkness alone proves nothing, since shade and dashboards are dark too. Padding is also even, and
ends at a sharp edge that is straight or round.
"""

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from greenview.errors import UnreadableImageError
from greenview.imagery.decoding import Pixels

Flags = NDArray[np.bool_]

# Levels are from 0 to 255. Video's black is 16, and stray light greys the outside of a lens.
_BLACK = 24
_LENS_BLACK = 40
_WHITE = 248
_STEP = 12
_EVEN_WITHIN = 1.5

_MIN_SIDE = 32
_THINNEST_BAR = 0.004
# Shares of a row that are not padding: where a picture starts, and in the rows just before.
_PICTURE_ROW = 0.3
_BAR_ROW = 0.08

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
    """The box that holds the scenery, and a mask of the box unless all of it is scenery."""

    box: Box = WHOLE
    seen: Pixels | None = None
    lens_circle: bool = False


def may_be_padded(corners: Pixels) -> bool:
    """Judge by [2, 2, 3 or 4] corner pixels, so that most pictures need no closer look."""
    levels = corners[..., 1].ravel().tolist()
    return sorted(levels)[1] <= _LENS_BLACK or min(levels) >= _WHITE


def find_padding(pixels: Pixels, transparent: bool) -> Padding:
    """Raises UnreadableImageError for a pair of fisheye pictures, or if all is transparent."""
    if transparent and (opaque := pixels[..., 3] > 127).mean() < 1:
        if not opaque.any():
            raise UnreadableImageError("the picture is wholly transparent")
        _refuse_two_circles(_shrunk(opaque.view(np.uint8)) > 0)
        return _padding_around(opaque.view(np.uint8) * np.uint8(255))
    height, width = pixels.shape[:2]
    if min(height, width) < _MIN_SIDE:
        return Padding()
    corners = pixels[:: height - 1, :: width - 1]
    if not may_be_padded(corners) or not _has_even_outline(pixels, corners[..., 1]):
        return Padding()
    grey = cast(Pixels, cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY))
    if corners[..., 1].min() >= _WHITE:
        # Only with four white corners, since the sky is often white.
        grey = 255 - grey
    if grey[:: height - 1, :: width - 1].max() <= _LENS_BLACK:
        small = _shrunk(grey)
        for threshold in (int(small[0, 0]) + _STEP, _LENS_BLACK):
            _refuse_two_circles(small > threshold)
        if shaped := _shaped_padding(small, (width, height)):
            return shaped
    return Padding(_inside_bars(grey))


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


def _has_even_outline(pixels: Pixels, corners: Pixels) -> bool:
    """Many photos have a dark corner or two, but few have four, or a whole dark side."""
    if corners.max() <= _LENS_BLACK or corners.min() >= _WHITE:
        return True
    sides = pixels[0, ::16, 1], pixels[-1, ::16, 1], pixels[::16, 0, 1], pixels[::16, -1, 1]
    return any(np.count_nonzero(side > _BLACK + _STEP) * 10 <= len(side) for side in sides)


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


def _inside_bars(grey: Pixels) -> Box:
    height, width = grey.shape
    left, top, right, bottom = 0, 0, width, height
    # Twice, because a picture between wide bars fills little of a row until they are gone.
    for _ in range(2):
        columns = grey[top:bottom].T
        left, right = _bar(columns), width - _bar(columns[::-1])
        rows = grey[:, left:right]
        top, bottom = _bar(rows), height - _bar(rows[::-1])
        if not top and bottom == height:
            break
    box = Box(left / width, top / height, right / width, bottom / height)
    return box if box.width * box.height >= _MIN_PICTURE_SHARE else WHOLE


def _bar(grey: Pixels) -> int:
    """Count the first rows that are a bar. It may hold some lettering."""
    rows = grey[:, :: max(grey.shape[1] // 128, 1)]
    ordered = np.sort(rows[0])
    level = int(ordered[len(ordered) // 2])
    if level > _BLACK or ordered[len(ordered) * 9 // 10] > level + _STEP:
        return 0
    lit = (rows > level + _STEP).mean(axis=1)
    # Lettering ends within a few rows, and a picture goes on.
    lasting = sliding_window_view(lit, max(len(lit) // 12, 1)).min(axis=1)
    end = int(((lit[: len(lasting)] > _PICTURE_ROW) & (lasting > _BAR_ROW)).argmax())
    if end < max(len(rows) * _THINNEST_BAR, 2) or lit[max(end - 6, 0) : end - 1].mean() > _BAR_ROW:
        return 0
    bare = np.flatnonzero(lit[: end - 1] <= _BAR_ROW / 4)
    if not len(bare) or not _is_even(np.minimum(grey[bare], level + _STEP)):
        return 0
    # Compression rings in the last rows of a bar, and scaling mixes one with the picture.
    brightness = rows[end : end + 4].mean(axis=1)
    return end + int((brightness - level > 0.6 * (brightness[-1] - level)).argmax())


def _is_even(levels: Pixels) -> bool:
    """Noise averages out over large patches, and the shapes of dark scenery do not."""
    patches = min(levels.shape[1], 24), min(-(-len(levels) // 16), 4)
    means = cv2.resize(levels.astype(np.float32), patches, interpolation=cv2.INTER_AREA)
    low, high = np.quantile(np.asarray(means), [0.05, 0.95])
    return bool(high - low <= _EVEN_WITHIN)


def _shaped_padding(small: Pixels, size: tuple[int, int]) -> Padding | None:
    """Find padding around a picture that is round, or turned. Either shape has no dents."""
    level = int(np.median(small[:: small.shape[0] - 1, :: small.shape[1] - 1]))
    lit = cv2.morphologyEx((small > level + _STEP).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    if lit.mean() < _MIN_PICTURE_SHARE:
        return None
    hull = np.asarray(cv2.convexHull(cv2.findNonZero(lit)), np.int32).reshape(-1, 2)
    inside = cv2.fillConvexPoly(np.zeros_like(small), hull, 1)
    outside = cv2.dilate(inside, _SQUARE, iterations=2) == 0
    if outside.mean() < _MIN_PADDING_SHARE:
        return None
    scale = np.array(size) / small.shape[::-1]
    seen = np.zeros(size[::-1], np.uint8)
    if circle := _lens_circle(small, hull):
        x, y, radius = circle
        centre = round((x + 0.5) * scale[0]), round((y + 0.5) * scale[1])
        cv2.circle(seen, centre, round((radius - 1) * scale[0]), 255, cv2.FILLED)
        return _padding_around(seen, lens_circle=True)
    core = cv2.erode(inside, _SQUARE)
    rim = (core > 0) & (cv2.erode(core, _SQUARE) == 0)
    is_sharp = rim.any() and (small[rim] > level + _STEP).mean() > 0.7
    # What fills its box lies between bars, whose edges can be found more exactly.
    is_box = inside.sum() > 0.985 * np.prod(cv2.boundingRect(hull)[2:])
    if is_box or level > _BLACK or not is_sharp or not _is_even(small[outside][None]):
        return None
    cv2.resize(core * np.uint8(255), size, seen)
    return _padding_around((seen > 64).view(np.uint8) * np.uint8(255))


def _lens_circle(small: Pixels, hull: NDArray[np.int32]) -> tuple[float, float, float] | None:
    """Fit a circle, which dark scenery at its rim does not dent and the frame may cut."""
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
    return (x, y, radius) if dark <= _LENS_BLACK and np.median(rim) > dark + 2 * _STEP else None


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
    if (
        max(pair[away > 1.12].mean(), pair[between].mean()) < 0.1
        and pair[away < 0.95].mean() > 0.55
    ):
        raise UnreadableImageError(
            "the picture is two fisheye circles that were never stitched; export it from the "
            "camera's software as an equirectangular panorama"
        )
