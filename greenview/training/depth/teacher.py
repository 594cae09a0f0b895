"""Give depth to photos that have none, from the features of a large, frozen network.

A small head on those features learns from LiDAR and renders. It gives each cell's nearness: how far
below the horizon level ground at that distance would lie, in heights of the picture. That is the
same whatever the lens and the camera's height. So a wrong guess at either only stretches the
labelled street, whose geometry stays true to the guess.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple, cast

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from greenview.errors import InputError
from greenview.imagery.decoding import Pixels, Size
from greenview.models.depth.contract import Segmenter
from greenview.models.depth.geometry import (
    ASSUMED_FOV_DEG,
    Canvas,
    Pinhole,
    Plane,
    Shot,
    Window,
    directions,
)
from greenview.models.depth.maps import FAR_M
from greenview.training.depth.batches import depth_loss
from greenview.training.depth.cameras import photograph, random_flat_camera
from greenview.training.depth.examples import Example, Scene, labelled_scene
from greenview.training.greenery.photos import Photo, network_input, read_views, resized
from greenview.training.greenery.teacher import Features
from greenview.training.loop import fit_random_batches, mixed_precision
from greenview.training.recipe import Recipe

# The teacher sees a photo with this short side. It learns from the measured ones whole, and from
# flat pictures of these sizes, cut from each scene that has the detail.
_SIDE = 228
_SIZES_OF_PHOTO = ((304, 228), (352, 200))
_SIZES_OF_RENDER = (*_SIZES_OF_PHOTO, (256, 256))
_LEAST_HEIGHT = 512
# Each token answers for this many cells across and down.
_CELLS = 3
_WIDTH, _DILATIONS, _BATCH_SIZE = 96, (1, 2, 4, 8, 1), 4
# The ground sets a photo's scale afterwards, so the head is spared most of an error in scale.
_SCALE_FORGIVEN = 0.6
_LEAST_GROUND, _MOST_RESCALING, _MOST_TILT_RAD = 0.04, 1.7, math.radians(20)
# A road is no true plane, so this much of the ground's scale says nothing of the teacher's.
_CAMBER = 1.04
_LEVEL_RAD = math.radians(4)


class Lesson(NamedTuple):
    """Tokens [h, w, F], and at each cell the true metres [2, 3h, 3w] and `_metres_at_one`."""

    tokens: Tensor
    true_m: Tensor
    metres_at_one: Tensor


class Taught(NamedTuple):
    """A photo, its depth [h, w, 2] in heights of its camera, and that camera's tilt."""

    shot: Shot
    depth: Plane
    tilt_rad: float


class Head(nn.Module):
    """Maps tokens [N, h, w, F] to the logarithm of nearness [N, 2, 3h, 3w], as in `Predictor`."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.read = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(features, _WIDTH, 1))
        self.place = nn.Conv2d(3, _WIDTH, 1)
        self.nearby = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(_WIDTH, _WIDTH // 2, 3, padding=gap, dilation=gap),
                nn.GELU(),
                nn.Conv2d(_WIDTH // 2, _WIDTH, 1),
            )
            for gap in _DILATIONS
        )
        self.overall = nn.ModuleList(nn.Conv2d(_WIDTH, _WIDTH, 1) for _ in _DILATIONS)
        self.predict = nn.Conv2d(_WIDTH, 2 * _CELLS**2, 3, padding=1, padding_mode="replicate")

    def forward(self, tokens: Tensor) -> Tensor:
        _, height, width, _ = tokens.shape
        down = ((torch.arange(height) + 0.5) / height - 0.5)[:, None].expand(-1, width)
        place = torch.stack([4 * down, (8 * down).tanh(), torch.full_like(down, height / width)])
        with mixed_precision(tokens.device, on_cpu=True):
            planes = self.read(tokens.permute(0, 3, 1, 2).float()) + self.place(place[None])
            for nearby, overall in zip(self.nearby, self.overall, strict=True):
                # The horizon shows in the whole picture, not in one part.
                whole = overall(functional.gelu(planes).mean((2, 3), True))
                planes = planes + nearby(planes + whole)
            cells = self.predict(planes)
        return functional.pixel_shuffle(cells.float(), _CELLS) / 2 - 2


def cut_lessons(examples: Sequence[Example], features: Features, rng: Generator) -> list[Lesson]:
    lessons = []
    for example in examples:
        scene = labelled_scene(example, _LEAST_HEIGHT)
        if scene.window.height >= _LEAST_HEIGHT:
            sizes = _SIZES_OF_RENDER if example.rendered else _SIZES_OF_PHOTO
            lessons += [_cut(scene, size, rng) for size in sizes]
        if not example.rendered:
            lessons += _whole(example)
    if not lessons:
        raise InputError(
            f"The teacher needs measured depth, or renders of --width {2 * _LEAST_HEIGHT} or more."
        )
    tokens = features.of([cut[0] for cut in lessons])
    return [_lesson(own, *cut[1:]) for own, cut in zip(tokens, lessons, strict=True)]


def _cut(scene: Scene, size: Size, rng: Generator) -> tuple[Photo, Plane, Pinhole, float]:
    lens, turn = random_flat_camera(scene, rng, size[1] / size[0])
    pixels, depth_m = (
        photograph(scene, layers, *directions(lens, size), turn)
        for layers in (scene.pixels, scene.depth_m)
    )
    return _as_seen(pixels), depth_m, lens, scene.height_m


def _whole(example: Example) -> list[tuple[Photo, Plane, Pinhole, float]]:
    """Give a measured photo and its mirror image, which teach the most about their own camera."""
    pixels, lens = _read(example)
    depth_m = example.depth_m()
    both = np.dstack([depth_m, np.full_like(depth_m, np.nan)])
    return [(_as_seen(pixels[:, ::way]), both[:, ::way], lens, example.height_m) for way in (1, -1)]


def _read(example: Example) -> tuple[Pixels, Pinhole]:
    (pixels,) = read_views(example.image, Recipe().short_side, flat=True)
    size, fov_deg = (pixels.shape[1], pixels.shape[0]), example.picture().camera.fov_deg
    return pixels[..., :3].copy(), Pinhole.of(size, fov_deg or ASSUMED_FOV_DEG)


def _as_seen(pixels: Pixels) -> Photo:
    scale = min(_SIDE / min(pixels.shape[:2]), 1)
    small = resized(pixels[..., :3], [round(scale * length) for length in pixels.shape[:2]])
    return Photo(small, np.zeros(0, np.uint8), "")


def _lesson(tokens: Tensor, depth_m: Plane, lens: Pinhole, height_m: float) -> Lesson:
    rows, columns = (_CELLS * count for count in tokens.shape[:2])
    # A scanner's points are sparse, so a cell takes the mean of those that it holds.
    logs = np.log(depth_m / np.float32(FAR_M))
    planes = np.dstack([np.nan_to_num(logs), ~np.isnan(logs)]).astype(np.float32)
    sums, counts = torch.tensor(resized(planes, (rows, columns))).permute(2, 0, 1).chunk(2)
    true_m = FAR_M * (sums / counts).exp()
    return Lesson(tokens, true_m, torch.tensor(_metres_at_one(lens, (columns, rows)) * height_m))


def _metres_at_one(lens: Pinhole, size: Size) -> Plane:
    """Give the distance along each ray that a nearness of 1 means, for a camera 1 m high."""
    return lens.ray_lengths(size) / np.float32(2 * lens.half_height)


def train_head(lessons: Sequence[Lesson], steps: int) -> Head:
    alike = defaultdict(list)
    for lesson in lessons:
        alike[lesson.tokens.shape].append(lesson)
    head = Head(lessons[0].tokens.shape[2])

    def loss(some: Sequence[Lesson]) -> Tensor:
        chosen = [some[at] for at in torch.randint(len(some), (_BATCH_SIZE,)).tolist()]
        tokens, true_m, metres_at_one = map(torch.stack, zip(*chosen, strict=True))
        log_depth = metres_at_one[:, None].log() - head(tokens)
        near = true_m < FAR_M
        error = (log_depth - true_m.nan_to_num(1.0).log()) * near
        offset = error.sum((1, 2, 3), True) / near.sum((1, 2, 3), True).clamp(min=1)
        return depth_loss(log_depth - _SCALE_FORGIVEN * offset, true_m)

    # Pictures of one size make a batch, and a size has turns in proportion to its pictures.
    fewest = min(map(len, alike.values()))
    turns = [partial(loss, some) for some in alike.values() for _ in range(len(some) // fewest)]
    fit_random_batches("teacher's head", head, 2e-3, turns, steps, epochs=4)
    return head


def teach(
    examples: Sequence[Example], head: Head, features: Features, segmenter: Segmenter
) -> Iterator[tuple[Taught, float]]:
    """Label the photos that show enough plausible ground, and give each camera's height too."""
    photos = [_read(example) for example in examples]
    described = features.of([_as_seen(pixels) for pixels, _ in photos])
    for example, (pixels, lens), tokens in zip(examples, photos, described, strict=True):
        with torch.no_grad():
            nearness = head(tokens[None])[0].exp().permute(1, 2, 0).numpy()
        cells = nearness.shape[1], nearness.shape[0]
        found = segmenter.on_picture(network_input(pixels, Recipe().short_side)[0])
        ground, other, sky = (cv2.resize(found.lead(n), cells) for n in ("ground", "other", "sky"))
        if (normal := fit_ground(nearness[..., 0], ground > 0.6, lens)) is None:
            continue
        scale = float(np.linalg.norm(normal))
        tilt_rad = math.acos(-normal[1] / scale)
        if abs(math.log(scale)) > math.log(_MOST_RESCALING) or tilt_rad > _MOST_TILT_RAD:
            continue
        scale /= np.clip(scale, 1 / _CAMBER, _CAMBER)
        depth = _metres_at_one(lens, cells)[..., None] * scale / nearness
        # Only vehicles and people hide anything.
        depth[..., 1] = np.where(other > -0.5, depth.max(2), depth[..., 0])
        depth[sky > 0.5] = np.nan
        rgba = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA), np.uint8)
        shot = Shot(rgba, (pixels.shape[1], pixels.shape[0]), lens)
        yield Taught(shot, depth, tilt_rad), example.height_m


def fit_ground(nearness: Plane, ground: np.typing.NDArray[np.bool_], lens: Pinhole) -> Plane | None:
    """Give the ground's normal (right, up, ahead), whose length is 1 if the scale is right."""
    if ground.mean() < _LEAST_GROUND:
        return None
    right, up = lens.image_plane(ground.shape[::-1])
    rays = np.stack(np.broadcast_arrays(right, up, np.float32(1)), -1)[ground]
    drops = nearness[ground] * 2 * lens.half_height
    misses = np.zeros_like(drops)
    # Reweighted, so that a bonnet or a kerb does not tip the plane.
    for _ in range(6):
        weights = 1 / (drops + 0.05) / np.sqrt(1 + (misses / 0.05) ** 2)
        normal: Plane = np.linalg.lstsq(rays * weights[:, None], drops * weights)[0]
        misses = (rays @ normal - drops) / (drops + 0.05)
    return normal


def taught_scene(photos: Sequence[Taught], height_m: float, height: int) -> Scene:
    """Draw one photo on its own window, or several around a sphere."""
    lens = cast(Pinhole, photos[0].shot.lens)
    window = lens.window(height) if len(photos) == 1 else Window.sphere(height)
    canvas = Canvas(window, [photo.shot for photo in photos])
    logs = canvas.project([np.log(photo.depth * height_m) for photo in photos], window)
    depth_m = np.minimum(np.exp(logs), FAR_M).astype(np.float16)
    return Scene(
        canvas.paint(window), depth_m, window, lens if len(photos) == 1 else None, height_m
    )


def collages(photos: Sequence[Taught], height: int, rng: Generator) -> Iterator[Scene]:
    """Set level photos side by side all round, or every panorama in training would be a render."""
    level = [photo for photo in photos if photo.tilt_rad < _LEVEL_RAD]
    drawn = (level[at] for at in cycle(rng.permutation(len(level))))
    for _ in range(len(level) // 3):
        ring, turned = [], 0.0
        while turned < 2 * math.pi:
            photo = next(drawn)
            lens = cast(Pinhole, photo.shot.lens)
            half = 0.95 * math.atan(lens.half_width)
            shot = photo.shot._replace(lens=lens._replace(turn_rad=turned + half))
            ring.append(photo._replace(shot=shot))
            turned += 2 * half
        yield taught_scene(ring, rng.uniform(1.5, 2.2), height)
