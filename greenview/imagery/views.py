"""Which views a picture gives, and how to cut them from flat pictures and panoramas.

Positions in a picture are fractions of its width and height, from its top left corner.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.pictures import Camera, SphereCrop, ViewScheme

Fractions = NDArray[np.float32]
Grid = tuple[Fractions, Fractions]

WHOLE_SPHERE = SphereCrop(0.0, 0.0, 1.0, 1.0)
COMPASS_HEADINGS = (0.0, 90.0, 180.0, 270.0)

# A network halves a view five times.
SIZE_STEP = 32
_MAX_ASPECT = 3.3
_LOWEST_ELEVATION_DEG = -45
_HIGHEST_SCREENED_ELEVATION_DEG = 45
_MIN_SEEN_SHARE = 0.01


class Sight(NamedTuple):
    """Where a view of a panorama looks, in the level world.

    A compass view is turned from the picture's centre column. A whole one shows a `part` of the
    sphere, and may weigh its rows `by_area`.
    """

    turn_deg: float = 0.0
    part: SphereCrop | None = None
    by_area: bool = False


@dataclass(frozen=True, slots=True)
class View:
    """A view to cut from a picture.

    `grid` says where its pixels lie in the picture, as columns and rows that broadcast to its
    size; without one it is the whole picture. `weights` says how much each pixel counts, if not
    all alike. Screening skips the rows above `first_screened_row`. `seen` is the share of it that
    the camera saw; the rest has no weight.
    """

    size: Size
    heading_deg: float | None
    grid: Grid | None = None
    weights: Fractions | None = None
    first_screened_row: int = 0
    seen: float = 1.0
    sight: Sight | None = None

    @property
    def screened_size(self) -> Size:
        return self.size[0], self.size[1] - self.first_screened_row


def covered_part(camera: Camera, size: tuple[int, int]) -> SphereCrop:
    """Give the part of the sphere that a panorama of this width and height holds.

    Without tags, one wider than 2:1 is taken as a full circle centred on the horizon.
    """
    if camera.crop:
        return camera.crop
    height = 2 * size[1] / size[0]
    return WHOLE_SPHERE if height > 0.99 else SphereCrop(0.0, (1 - height) / 2, 1.0, height)


def row_of_elevation(elevation_deg: float, part: SphereCrop) -> float:
    """Give where an elevation lies in the picture: outside 0 to 1 if it is not in it."""
    return (0.5 - elevation_deg / 180 - part.top) / part.height


def lacks_much(part: SphereCrop) -> bool:
    """Whether a panorama misses a tenth of the horizon, or anything within 30° of it."""
    return part.width < 0.9 or row_of_elevation(30, part) < 0 or row_of_elevation(-30, part) > 1


def row_areas(rows: Fractions, part: SphereCrop) -> Fractions:
    """Give the relative solid angle of a pixel in each row: the cosine of its elevation."""
    return np.sin(np.pi * (part.top + rows * part.height)).clip(0).astype(np.float32)


def perspective_grid(side: int, turn_deg: float, part: SphereCrop) -> Grid:
    """Give where each pixel of a level, square 90° view lies in the panorama.

    The view looks `turn_deg` to the right of the centre column. Being level, each of its columns
    lies in one column of the panorama, so the shapes are [side] and [side, side]. Values outside
    0 to 1 are directions that a partial panorama does not hold.
    """
    turns = np.arctan(_image_plane(side)) / (2 * np.pi) + turn_deg / 360
    columns = 0.5 + ((turns + 0.5) % 1 - 0.5) / part.width
    return columns.astype(np.float32), _perspective_rows(side, part.top, part.height)


def tilted_grid(rays: Fractions, camera: Camera, part: SphereCrop) -> Grid:
    """Give where directions lie in a panorama that is not level.

    `rays` [3, H, W] point right, ahead and up in the world, where ahead is the camera's heading.
    """
    return _grid_of(np.tensordot(_pose(camera, part).T, rays, 1), part)


def level_grid(size: Size, camera: Camera, part: SphereCrop) -> Grid:
    """Give where each pixel of a tilted panorama lies in the whole, level one."""
    return _grid_of(np.tensordot(_pose(camera, part), sphere_rays(size, part), 1), WHOLE_SPHERE)


def sphere_rays(size: Size, part: SphereCrop = WHOLE_SPHERE) -> Fractions:
    """Give the [3, H, W] direction of each pixel of a panorama."""
    columns, rows = ((np.arange(length, dtype=np.float32) + 0.5) / length for length in size)
    azimuths = (columns - 0.5) * (2 * math.pi * part.width)
    from_zenith = (part.top + rows[:, None] * part.height) * math.pi
    level, up = np.sin(from_zenith), np.cos(from_zenith)
    return np.stack(np.broadcast_arrays(level * np.sin(azimuths), level * np.cos(azimuths), up))


def _pose(camera: Camera, part: SphereCrop) -> Fractions:
    """Give the matrix that turns the picture's directions into the world's."""
    # The pose is that of the full sphere's centre, which a partial panorama's need not be.
    aside = 360 * (part.left + part.width / 2 - 0.5)
    pitch, roll = _turn(0, camera.pitch_deg), _turn(1, camera.roll_deg)
    return np.asarray(_turn(2, aside) @ pitch @ roll @ _turn(2, -aside))


def _turn(axis: int, angle_deg: float) -> Fractions:
    return np.asarray(cv2.Rodrigues(np.eye(3)[axis] * math.radians(angle_deg))[0], np.float32)


def _grid_of(rays: Fractions, part: SphereCrop) -> Grid:
    right, ahead, up = rays
    from_zenith = np.arctan2(np.sqrt(right * right + ahead * ahead), up)
    columns = np.arctan2(right, ahead) / (2 * math.pi * part.width) + 0.5
    return columns, (from_zenith / math.pi - part.top) / part.height


@lru_cache(maxsize=8)
def _perspective_rays(side: int) -> Fractions:
    plane = _image_plane(side).astype(np.float32)
    return np.stack(np.broadcast_arrays(plane, np.float32(1), -plane[:, None]))


def _image_plane(side: int) -> NDArray[np.float64]:
    return (np.arange(side, dtype=np.float64) + 0.5) * 2 / side - 1


@lru_cache(maxsize=8)
def _perspective_rows(side: int, top: float, height: float) -> Fractions:
    plane = _image_plane(side)
    below_horizon = np.arctan2(plane[:, None], np.hypot(plane, 1))
    rows: Fractions = ((0.5 + below_horizon / np.pi - top) / height).astype(np.float32)
    rows.flags.writeable = False
    return rows


def working_size(size: Size, camera: Camera, short_side: int) -> Size:
    """Give the size at which a network sees a whole picture. Decoding needs no more."""
    width, height = size
    if camera.projection == "panorama":
        part = covered_part(camera, size)
        return _stepped(4 * short_side * part.width), _stepped(2 * short_side * part.height)
    scale = min(short_side / min(size), _MAX_ASPECT * short_side / max(size))
    return _stepped(width * scale), _stepped(height * scale)


def plan_views(size: Size, camera: Camera, scheme: ViewScheme, short_side: int) -> list[View]:
    """Give a picture's views. Only a partial panorama far from the horizon has none."""
    whole = working_size(size, camera, short_side)
    if camera.projection == "flat":
        return [View(whole, camera.heading_deg)]
    part = covered_part(camera, size)
    if scheme == "compass":
        views = [_compass_view(short_side, heading, camera, part) for heading in COMPASS_HEADINGS]
    elif camera.is_tilted:
        views = [_tilted_whole(short_side, camera, part, by_area=scheme == "sphere")]
    else:
        views = _whole(whole, part, by_area=scheme == "sphere")
    return [view for view in views if view.seen > _MIN_SEEN_SHARE]


def leave_out_unseen(views: list[View], seen: Pixels) -> list[View]:
    """Weigh views by a mask of their picture, of any size, which is 255 where the camera saw."""
    weighed = [_weighed(view, cut_view(seen, view) > 127) for view in views]
    return [view for view in weighed if view.seen > _MIN_SEEN_SHARE]


def is_inside(grid: Grid) -> NDArray[np.bool_]:
    return (abs(grid[0] - 0.5) <= 0.5) & (abs(grid[1] - 0.5) <= 0.5)


def cut_view(pixels: Pixels, view: View) -> Pixels:
    """Give a view's pixels. Those that a partial panorama lacks mirror those that it has.

    A mirror image looks like a street to the network and to screening; black would not.
    """
    height, width = pixels.shape[:2]
    if view.grid is None:
        if (width, height) == view.size:
            return pixels
        return cast(Pixels, cv2.resize(pixels, view.size, interpolation=cv2.INTER_LINEAR))
    (x, columns), (y, rows) = _window(view.grid[0], width), _window(view.grid[1], height)
    window = pixels[rows, columns]
    if 4 * window.size < pixels.size:
        # One orderly copy is quicker than fetching each pixel from memory as the view needs it.
        window = window.copy()
    x, y = (np.ascontiguousarray(np.broadcast_to(each, view.size[::-1])) for each in (x, y))
    return cast(Pixels, cv2.remap(window, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))


def _window(fractions: Fractions, length: int) -> tuple[Fractions, slice]:
    """Give positions in pixels, within the stretch of a picture that holds them all."""
    positions = fractions * length
    first, last = math.floor(positions.min()) - 1, math.ceil(positions.max()) + 1
    if first < 0 or last > length:
        first, last = 0, length
    positions -= first + 0.5
    return positions, slice(first, last)


def _stepped(length: float) -> int:
    return max(round(length / SIZE_STEP), 1) * SIZE_STEP


def _compass_view(side: int, heading_deg: float, camera: Camera, part: SphereCrop) -> View:
    turn_deg = heading_deg - (camera.heading_deg or 0.0)
    if camera.is_tilted:
        rays = np.tensordot(_turn(2, -turn_deg), _perspective_rays(side), 1)
        grid = tilted_grid(rays, camera, part)
    else:
        grid = perspective_grid(side, turn_deg, part)
    return _held(View((side, side), heading_deg, grid, sight=Sight(turn_deg)), part)


def _held(view: View, part: SphereCrop) -> View:
    """Leave out the directions that a partial panorama lacks."""
    if part == WHOLE_SPHERE or view.grid is None:
        return view
    if all(each.min() >= 0 and each.max() <= 1 for each in view.grid):
        return view
    return _weighed(view, is_inside(view.grid))


def _weighed(view: View, seen: NDArray[np.bool_]) -> View:
    if seen.all():
        return view
    before = np.broadcast_to(np.float32(1) if view.weights is None else view.weights, seen.shape)
    weights = before * seen
    return replace(view, weights=weights, seen=view.seen * float(weights.sum() / before.sum()))


def _tilted_whole(side: int, camera: Camera, part: SphereCrop, *, by_area: bool) -> View:
    (level,) = _whole((_stepped(4 * side), _stepped(2 * side)), WHOLE_SPHERE, by_area=by_area)
    shown = WHOLE_SPHERE._replace(height=_last_row(WHOLE_SPHERE, by_area=by_area))
    grid = tilted_grid(sphere_rays(level.size, shown), camera, part)
    return _held(replace(level, grid=grid), part)


def _last_row(part: SphereCrop, *, by_area: bool) -> float:
    return min(row_of_elevation(_LOWEST_ELEVATION_DEG, part), 1) if by_area else 1


def _whole(whole: Size, part: SphereCrop, *, by_area: bool) -> list[View]:
    """`by_area` weighs pixels by solid angle, and stops above the vehicle. Else all count alike."""
    bottom = _last_row(part, by_area=by_area)
    if bottom <= 0:
        return []
    width, height = whole[0], _stepped(whole[1] * bottom)
    columns = (np.arange(width, dtype=np.float32) + 0.5) / width
    rows = (np.arange(height, dtype=np.float32)[:, None] + 0.5) * (bottom / height)
    # Rows near the zenith are stretched so far that any tree there would look smeared.
    stretched = height * row_of_elevation(_HIGHEST_SCREENED_ELEVATION_DEG, part) / bottom
    first_screened = min(max(math.floor(stretched / SIZE_STEP), 0) * SIZE_STEP, height - SIZE_STEP)
    weights = row_areas(rows, part) if by_area else None
    sight = Sight(part=part._replace(height=part.height * bottom), by_area=by_area)
    return [View((width, height), None, (columns, rows), weights, first_screened, sight=sight)]
