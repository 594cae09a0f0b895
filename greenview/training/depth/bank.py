"""Every scene, held on the training device and photographed again by random cameras.

Each camera has its own heading, tilt, field of view and scale, so that the network cannot learn
those of the few cameras in the data. Nothing is read back, so a GPU never waits for Python.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from greenview.models.depth.geometry import MOST_ZOOM, WIDEST_SHARE, Window
from greenview.models.depth.maps import FAR_M
from greenview.training.depth.scenes import Scene
from greenview.training.photo_bank import uniform

# How often each source is drawn. Sources that a teacher labelled divide the last among them.
_SHARES = {"rendered": 0.42, "measured": 0.13}
_TAUGHT_SHARE = 0.45
# A flat view is cut more often from a sphere that has the detail for it.
_FLAT_CHANCE_IF_FINE, _FLAT_CHANCE_IF_COARSE = 0.6, 0.15
_FOUR_VIEWS_CHANCE = 0.25
_BAND_CHANCE = 0.1
_MOST_RESCALING = 0.2
_RIM_CELLS = 3


class Batch(NamedTuple):
    """Colours [N, 3, H, W] from 0 to 1, where they are `seen` [N, 1, H, W], the true metres
    [N, 2, H, W] (NaN where unknown), the network's camera [N, 2], and elevations [N, 1, H, 1]."""

    colours: Tensor
    seen: Tensor
    depth_m: Tensor
    camera: Tensor
    elevations: Tensor


class _Cameras(NamedTuple):
    """Angles in radians, each as [N, 1, 1]. A flat camera sees `across` and `up` from its axis."""

    flat: Tensor
    step: Tensor
    across: Tensor
    up: Tensor
    yaw: Tensor
    pitch: Tensor
    roll: Tensor


class SceneBank:
    """Scenes of any size in flat tensors, so that a batch is a few gathers."""

    def __init__(self, scenes: Sequence[Scene], height: int, device: torch.device) -> None:
        self.device = device
        self._window = Window.sphere(height)
        starts = np.cumsum([0, *(math.prod(scene.window.size) for scene in scenes)]).tolist()
        self._pixels = torch.empty(starts[-1], 4, dtype=torch.uint8, device=device)
        self._depth_m = torch.empty(starts[-1], 2, dtype=torch.float16, device=device)
        for scene, start, end in zip(scenes, starts, starts[1:], strict=False):
            self._pixels[start:end] = torch.from_numpy(scene.pixels).flatten(0, 1)
            self._depth_m[start:end] = torch.from_numpy(scene.depth_m).flatten(0, 1)
        self._starts = torch.tensor(starts[:-1], device=device)
        self._facts = torch.tensor([_facts(scene) for scene in scenes], device=device)
        chances = torch.tensor(_chances(scenes), device=device).cumsum(0)
        self._cumulative = chances / chances[-1]

    def draw(self, count: int) -> Batch:
        lots = uniform(0, 1, count, device=self.device)
        chosen = torch.searchsorted(self._cumulative, lots).clamp(max=len(self._starts) - 1)
        facts = self._facts[chosen].T[..., None, None]
        width, height, scene_step, height_m, across, up = facts.unbind()
        cameras = self._cameras(across, up, scene_step)
        columns, rows = (self._centred(side) for side in self._window.size)
        azimuths, elevations = columns * cameras.step, -rows[:, None] * cameras.step
        azimuths_in_scene, elevations_in_scene = _turned(azimuths, elevations, cameras)
        mirror = torch.where(_each(width, 0, 1) < 0.5, -1, 1)
        x = mirror * azimuths_in_scene / scene_step + width / 2
        y = height / 2 - elevations_in_scene / scene_step
        # A flat scene's window does not close, and the cells beside its edges are unseen.
        inside = ((x - width / 2).abs() <= width / 2) & ((y - height / 2).abs() <= height / 2)
        starts, width, height = self._starts[chosen, None, None], width.long(), height.long()

        def at(column: Tensor, row: Tensor) -> Tensor:
            return (
                starts + row.long().clamp(min=0).minimum(height - 1) * width + column.long() % width
            )

        left, top = (x - 0.5).floor(), (y - 0.5).floor()
        rightward, downward = (x - 0.5 - left)[..., None], (y - 0.5 - top)[..., None]
        upper, lower = (
            _rows(self._pixels, at(left, row)).lerp(
                _rows(self._pixels, at(left + 1, row)), rightward
            )
            for row in (top, top + 1)
        )
        pixels = upper.lerp(lower, downward).permute(0, 3, 1, 2) / 255
        room = _room_in_view(azimuths, elevations, cameras)
        seen = (room > 0) & inside & (pixels[:, 3] > 0.5)
        # The rim is taught too, because reading a map back blends it into the picture's edge.
        taught = (room > -_RIM_CELLS * cameras.step) & inside
        depth_m = _rows(self._depth_m, at(x, y)).permute(0, 3, 1, 2)
        # A larger world seen from higher up looks the same, so only the height tells them apart.
        scale = _each(height_m, -_MOST_RESCALING, _MOST_RESCALING).exp()
        depth_m = torch.where(depth_m >= FAR_M, FAR_M, (depth_m * scale[:, None]).clamp(max=FAR_M))
        return Batch(
            pixels[:, :3],
            seen[:, None],
            torch.where(taught[:, None], depth_m, math.nan),
            torch.cat([cameras.step, height_m * scale], 1)[..., 0],
            elevations[:, None],
        )

    def _centred(self, count: int) -> Tensor:
        return torch.arange(count, device=self.device) - (count - 1) / 2

    def _cameras(self, scene_across: Tensor, scene_up: Tensor, scene_step: Tensor) -> _Cameras:
        """Cut a photo's view from within its frame, whose edges would give a tilt away."""
        window, like = self._window, scene_across
        photo = scene_across < math.pi
        fine = scene_step < 0.9 * window.step_rad
        chance = torch.where(fine, _FLAT_CHANCE_IF_FINE, _FLAT_CHANCE_IF_COARSE)
        flat = photo | (_each(like, 0, 1) < chance)
        any_across = _each(like, 22, 55).deg2rad()
        any_up = (any_across.tan() * _each(like, -1.2, 0.2).exp()).atan()
        across = torch.where(photo, scene_across * (1 - 0.5 * _each(like, 0, 1) ** 2), any_across)
        # Seen from the side of a frame, its top and bottom edges lie nearer to the horizon.
        yaw = (scene_across - across) * _each(like, -1, 1)
        headroom = (scene_up.tan() * yaw.cos()).atan()
        up = torch.where(photo, headroom * (1 - 0.4 * _each(like, 0, 1) ** 2), any_up)
        finest = window.step_rad / MOST_ZOOM
        fitting = (2 * across / (window.width * WIDEST_SHARE)).maximum(2 * up / window.height)
        # Now and then a photo is as coarse as a panorama, of which there are few real ones.
        coarser = (_each(like, 0, 1) ** 6 * math.log(MOST_ZOOM) * 0.8).exp()
        step = (fitting.clamp(min=finest) * coarser).clamp(max=window.step_rad)
        unsteady = torch.where(_each(like, 0, 1) < 0.25, 3.5, 1.0)
        tilt = torch.randn_like(like) * unsteady * torch.where(flat, 2.0, 1.0)
        roll = torch.randn_like(like) * torch.where(flat, 1.0, unsteady)
        spare = headroom - up
        return _Cameras(
            flat,
            torch.where(flat, step, window.step_rad),
            across,
            up,
            torch.where(photo, yaw, _each(like, -math.pi, math.pi)),
            torch.where(photo, spare * _each(like, -1, 1), tilt.deg2rad()),
            roll.deg2rad(),
        )


def _rows(table: Tensor, indices: Tensor) -> Tensor:
    """Gather rows of four bytes, each as one word."""
    return table.view(torch.int32).take(indices)[..., None].view(table.dtype).float()


def _turned(azimuths: Tensor, elevations: Tensor, cameras: _Cameras) -> tuple[Tensor, Tensor]:
    right, ahead = azimuths.sin() * elevations.cos(), azimuths.cos() * elevations.cos()
    right, up = _rotated(right, elevations.sin(), cameras.roll)
    ahead, up = _rotated(ahead, up, cameras.pitch)
    ahead, right = _rotated(ahead, right, cameras.yaw)
    return torch.atan2(right, ahead), up.clamp(-1, 1).asin()


def _rotated(first: Tensor, second: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return first * angle.cos() - second * angle.sin(), first * angle.sin() + second * angle.cos()


def _room_in_view(azimuths: Tensor, elevations: Tensor, cameras: _Cameras) -> Tensor:
    """Give how far each direction lies inside its picture's edge, in radians.

    A panorama is whole, or lacks its poles, or is stitched from four views.
    """
    like, quarter = cameras.step, math.pi / 2
    lot = _each(like, 0, 1)
    off_axis = (azimuths + _each(like, 0, quarter)) % quarter - quarter / 2
    top = torch.where(lot < _FOUR_VIEWS_CHANCE + _BAND_CHANCE, _each(like, 0.5, 1.3), math.pi)
    top = torch.where(lot < _FOUR_VIEWS_CHANCE, off_axis.cos().atan(), top)
    top = torch.where(cameras.flat, (cameras.up.tan() * azimuths.cos()).atan(), top)
    side = torch.where(cameras.flat, cameras.across - azimuths.abs(), math.pi)
    return side.minimum(top - elevations.abs())


def _each(like: Tensor, low: float, high: float) -> Tensor:
    return uniform(low, high, *like.shape, device=like.device)


def _facts(scene: Scene) -> list[float]:
    reach = map(math.atan, scene.lens[:2]) if scene.lens else (2 * math.pi, 1.0)
    return [*scene.window, scene.height_m, *reach]


def _chances(scenes: Sequence[Scene]) -> list[float]:
    counts = Counter(scene.source for scene in scenes)
    # One real panorama shows as much as several photos.
    shown = Counter[str]()
    for scene in scenes:
        if scene.source not in _SHARES:
            shown[scene.source] += 1 if scene.lens else 8
    total = sum(map(math.sqrt, shown.values()))
    shares = {name: _TAUGHT_SHARE * math.sqrt(n) / total for name, n in shown.items()} | _SHARES
    return [shares[scene.source] / counts[scene.source] for scene in scenes]
