"""Sets of rendered panoramas, with masks and depth, for training and evaluation."""

import csv
import math
import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from PIL import Image

from greenview.errors import InputError
from greenview.imagery.masks import write_mask
from greenview.models.depth.maps import encode_depth
from greenview.town.camera import Panorama, render_panorama
from greenview.town.plan import CAMERA_HEIGHT_M, SPLIT_SHARES, Split, TownKind, Viewpoint, plan_town
from greenview.town.scene import build_town
from greenview.town.shading import Weather
from greenview.town.tracer import Tracer

INDEX_NAME = "index.csv"
# A higher camera would stand in the crowns of street trees.
HEIGHT_LIMITS_M = (0.5, 3.5)
_LAYERS = ("images", "classes", "depth", "bare_classes", "bare_depth")
_MOST_PER_TOWN = 100
_STEEPEST_PERCENT = 20


@dataclass(frozen=True, slots=True)
class SetRecipe:
    """What to render. Without a heading, each camera faces along its lane."""

    count: int = 1000
    seed: int = 0
    width_px: int = 512
    samples: int = 1
    kinds: tuple[TownKind, ...] = get_args(TownKind)
    weathers: tuple[Weather, ...] = get_args(Weather)
    height_m: float = CAMERA_HEIGHT_M
    height_spread_m: float = 0.0
    heading_deg: float | None = None
    leaf_off: bool = False
    narrow: bool = False
    slope_percent: float = 0.0

    def __post_init__(self) -> None:
        if min(self.count, self.samples, len(self.kinds), len(self.weathers)) < 1 or self.seed < 0:
            raise InputError(
                "A set needs at least one panorama, sample, kind of town and weather, "
                "and a seed of 0 or more."
            )
        if not 32 <= self.width_px <= 8192 or self.width_px % 2:
            raise InputError(f"The width must be even, from 32 to 8192, not {self.width_px}.")
        low, high = HEIGHT_LIMITS_M
        if not 0 <= self.height_spread_m <= min(self.height_m - low, high - self.height_m):
            raise InputError(f"The camera height, with its spread, must lie in {low} to {high} m.")
        if not 0 <= self.slope_percent <= _STEEPEST_PERCENT:
            raise InputError(
                f"The slope must be from 0 to {_STEEPEST_PERCENT}%, not {self.slope_percent}."
            )
        if not math.isfinite(self.heading_deg or 0):
            raise InputError(f"The heading must be a number of degrees, not {self.heading_deg}.")

    @property
    def towns(self) -> int:
        """Every kind gets as many towns, unless there are fewer panoramas than kinds."""
        rounds = math.ceil(self.count / _MOST_PER_TOWN / len(self.kinds))
        return min(rounds * len(self.kinds), self.count)


class Shot(NamedTuple):
    """One row of a set's index."""

    name: str
    split: Split
    town: int
    kind: TownKind
    weather: Weather
    x_m: float
    y_m: float
    heading_deg: float
    height_m: float


def render_town(recipe: SetRecipe, town: int) -> Iterator[tuple[Shot, Panorama]]:
    """Render one of a recipe's towns, numbered from 0, without writing anything."""
    rng = np.random.default_rng([recipe.seed, town])
    kind = recipe.kinds[town % len(recipe.kinds)]
    seed = int(rng.integers(2**63))
    plan = plan_town(seed, kind, narrow=recipe.narrow, slope_percent=recipe.slope_percent)
    count = len(range(town, recipe.count, recipe.towns))
    cuts = np.round(count * np.cumsum([0, *SPLIT_SHARES.values()])).astype(int)
    cameras = [
        (split, _adjusted(view, recipe, rng))
        for (split, area), size in zip(plan.split_areas().items(), np.diff(cuts), strict=True)
        for view in plan.viewpoints(size, rng, area)
    ]
    views = [view for _, view in cameras]
    tracer = Tracer(build_town(plan, views, recipe.width_px, leaf_off=recipe.leaf_off))
    for index, (split, view) in enumerate(cameras):
        weather = recipe.weathers[index % len(recipe.weathers)]
        pose = view.x_m, view.y_m, view.heading_deg, view.height_m
        panorama = render_panorama(
            tracer,
            view,
            weather,
            seed=int(rng.integers(2**63)),
            width_px=recipe.width_px,
            samples=recipe.samples,
        )
        yield Shot(f"{town:03}-{index:02}", split, town, kind, weather, *pose), panorama


def write_set(
    folder: Path,
    recipe: SetRecipe,
    *,
    workers: int = 1,
    on_progress: Callable[[int], object] = lambda done: None,
) -> list[Shot]:
    """Render into an empty folder. The index is written last, so a set with one is complete."""
    shots: list[Shot] = []
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Give a new folder for the rendered set.")
        for layer in _LAYERS:
            (folder / layer).mkdir(parents=True)
        for town_shots in _write_towns(folder, recipe, min(workers, recipe.towns)):
            shots += town_shots
            on_progress(len(shots))
        with (folder / INDEX_NAME).open("w", newline="", encoding="utf-8") as index:
            csv.writer(index, lineterminator="\n").writerows([Shot._fields, *shots])
    except OSError as error:
        raise InputError(f"Cannot write a set to {folder}: {error.strerror or error}.") from error
    return shots


def _adjusted(view: Viewpoint, recipe: SetRecipe, rng: np.random.Generator) -> Viewpoint:
    heading_deg = view.heading_deg if recipe.heading_deg is None else recipe.heading_deg % 360
    height_m = recipe.height_m + rng.uniform(-1, 1) * recipe.height_spread_m
    return replace(view, heading_deg=heading_deg, height_m=height_m)


def _write_towns(folder: Path, recipe: SetRecipe, workers: int) -> Iterator[list[Shot]]:
    write = partial(_write_town, folder, recipe)
    if workers <= 1:
        yield from map(write, range(recipe.towns))
        return
    # Embree's thread pool does not survive a fork.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(write, range(recipe.towns))


def _write_town(folder: Path, recipe: SetRecipe, town: int) -> list[Shot]:
    shots = []
    for shot, panorama in render_town(recipe, town):
        Image.fromarray(panorama.picture).save(folder / "images" / f"{shot.name}.jpg", quality=93)
        png = f"{shot.name}.png"
        write_mask(panorama.classes, folder / "classes" / png)
        write_mask(panorama.bare_classes, folder / "bare_classes" / png)
        for layer, depth_m in (("depth", panorama.depth_m), ("bare_depth", panorama.bare_depth_m)):
            Image.fromarray(encode_depth(depth_m)).save(folder / layer / png, compress_level=1)
        shots.append(shot)
    return shots
