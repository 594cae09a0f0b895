"""Every scene, photographed again by random cameras and made into a network's input.

Each camera has its own heading, tilt, field of view and zoom, so that the network cannot learn
those of the few cameras in the data.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from greenview.models.classes import Classes, channels_of
from greenview.models.depth.contract import Inputs, Segmentation, Segmenter
from greenview.models.depth.geometry import MOST_ZOOM, WIDEST_SHARE, Window
from greenview.models.depth.maps import FAR_M
from greenview.models.depth.networks import DepthNetwork, seen_classes
from greenview.models.folder import OUTPUT_STRIDE
from greenview.models.torch_runtime import sum_channels
from greenview.training.augment import as_rgbx, change_colour_response, change_optics, uniform
from greenview.training.depth.examples import Scene

_MEASURED_SHARE = 0.36
# A flat view is cut more often from a sphere that has the detail for it.
_FLAT_CHANCE_IF_FINE, _FLAT_CHANCE_IF_COARSE = 0.65, 0.15
_FOUR_VIEWS_CHANCE = 0.25
_BAND_CHANCE = 0.1
_RIM_CELLS = 3

_MOUNT_CHANCE = 0.5

_MOST_RESCALING = 0.12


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
    """Scenes, of which measured ones are drawn at a fixed rate, however many are rendered."""

    def __init__(self, scenes: Sequence[Scene], height: int) -> None:
        self._scenes, self._window = scenes, Window.sphere(height)
        self._chances = torch.tensor(_chances(scenes))

    def draw(self) -> Batch:
        """Give a batch of one view."""
        scene = self._scenes[int(self._chances.multinomial(1))]
        facts = torch.tensor(_facts(scene)).view(-1, 1, 1, 1)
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
        grid = torch.stack([2 * (x % width) / width - 1, 2 * y / height - 1], -1)
        pixels = _sampled(scene.pixels, grid, "bilinear") / 255
        room = _room_in_view(azimuths, elevations, cameras)
        seen = (room > 0) & inside & (pixels[:, 3] > 0.5)
        # The rim is taught too, because reading a map back blends it into the picture's edge.
        taught = (room > -_RIM_CELLS * cameras.step) & inside
        depth_m = _sampled(scene.depth_m, grid, "nearest")
        return Batch(
            pixels[:, :3],
            seen[:, None],
            torch.where(taught[:, None], depth_m, math.nan),
            torch.cat([cameras.step, height_m], 1)[..., 0],
            elevations[:, None],
        )

    def _centred(self, count: int) -> Tensor:
        return torch.arange(count) - (count - 1) / 2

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
        # A render has no finer detail to give. A photo is now and then as coarse as a panorama.
        fitting = fitting.maximum(0.55 * scene_step)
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


def _sampled(layers: NDArray[Any], grid: Tensor, mode: str) -> Tensor:
    planes = torch.from_numpy(layers).permute(2, 0, 1)[None].float()
    return functional.grid_sample(planes, grid, mode, "border", align_corners=False)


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
    photos = sum(scene.lens is not None for scene in scenes)
    return [
        _MEASURED_SHARE / photos if scene.lens else (1 - _MEASURED_SHARE) / (len(scenes) - photos)
        for scene in scenes
    ]


def augmented_inputs(batch: Batch, segmenter: Segmenter, classes: Classes) -> Inputs[Tensor]:
    """The classes are the greenery network's, so that depth learns to live with their mistakes."""
    pixels = as_rgbx(change_optics(change_colour_response(_with_mounts(batch))))
    pixels[..., 3] = batch.seen[:, 0] * 255
    (chances,) = torch.from_numpy(segmenter.network(pixels.numpy())).softmax(1).numpy()
    regrouped = Segmentation(chances, segmenter.classes).regrouped(classes)
    return Inputs(pixels, torch.from_numpy(regrouped)[None], batch.camera)


def found_sky(inputs: Inputs[Tensor], classes: Classes) -> Tensor:
    """Give [N, 1, H, W], true where the product would put the sky at the far limit."""
    sky = sum_channels(inputs.classes, channels_of("sky", classes))
    return functional.interpolate(sky, inputs.pixels.shape[1:3], mode="bilinear") > 0.5


def _with_mounts(batch: Batch) -> Tensor:
    """Hide the ground below the camera, as a car's roof, a helmet or a logo does."""
    colours = batch.colours
    count, _, height, width = colours.shape

    def each(low: float, high: float, *shape: int) -> Tensor:
        return uniform(low, high, count, *(shape or (1, 1, 1)), device=colours.device)

    turns = torch.linspace(0, 4 * math.pi, width, device=colours.device) + each(0, 2 * math.pi)
    edge = each(-1.2, -0.5) + each(-0.1, 0.25).relu() * turns.sin()
    hidden = (batch.elevations < edge) & (each(0, 1) < _MOUNT_CHANCE)
    patches = functional.interpolate(each(0, 1, 1, 8, 12), (height, width), mode="bilinear")
    paint = (each(-0.3, 1.2) + each(-0.25, 0.25, 3, 1, 1) + each(0, 1) * (patches - 0.5)).clamp(
        0, 1
    )
    # Paint mirrors the street above it.
    return torch.where(hidden, paint.lerp(colours.flip(2), each(-0.5, 0.7).relu()), colours)


class EncodedViews(NamedTuple):
    """The decoder's inputs, and the true metres [N, 2, H/4, W/4], NaN where unknown."""

    stride8: Tensor
    stride16: Tensor
    stride32: Tensor
    classes: Tensor
    camera: Tensor
    depth_m: Tensor


@torch.no_grad()
def encode_view(
    bank: SceneBank, segmenter: Segmenter, network: DepthNetwork
) -> tuple[EncodedViews, Inputs[Tensor]]:
    """Draw one view, and give it in half precision, with the inputs that it was made from."""
    batch = bank.draw()
    inputs = augmented_inputs(batch, segmenter, network.classes)
    # The product overwrites the sky that it finds, and a skyline stays sharper without it.
    sky = found_sky(inputs, network.classes)
    depth_m = torch.where(sky & (batch.depth_m >= FAR_M), math.nan, batch.depth_m)
    cells = depth_m.unfold(2, OUTPUT_STRIDE, OUTPUT_STRIDE).unfold(3, OUTPUT_STRIDE, OUTPUT_STRIDE)
    parts = (
        *network.encoder(inputs.pixels),
        seen_classes(inputs.pixels, inputs.classes),
        inputs.camera,
        cells.flatten(4).nanmedian(4).values,
    )
    return EncodedViews(*(part.half() for part in parts)), inputs


def draw_views(views: Sequence[EncodedViews], count: int) -> EncodedViews:
    chosen = [views[index] for index in torch.randint(len(views), (count,)).tolist()]
    batch = EncodedViews(*(torch.cat(parts).float() for parts in zip(*chosen, strict=True)))
    # A larger world seen from higher up looks the same, so only the height tells them apart.
    scale = uniform(-_MOST_RESCALING, _MOST_RESCALING, count, device=batch.camera.device).exp()
    batch.camera[:, 1] *= scale
    scaled_m = (batch.depth_m * scale.view(-1, 1, 1, 1)).clamp(max=FAR_M)
    return batch._replace(depth_m=torch.where(batch.depth_m >= FAR_M, FAR_M, scaled_m))
