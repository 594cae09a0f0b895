"""Depth maps of loose photos, and the training and evaluation of depth models."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from greenview.api.score import PathLike, list_files
from greenview.environment import usable_cores
from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.files import is_photo_name, read_picture
from greenview.imagery.masks import name_masks, write_mask
from greenview.imagery.pictures import Camera, Picture, Projection
from greenview.models.depth import DEPTH_MEASURES, DepthEstimator, open_depth, open_depth_model
from greenview.models.depth.contract import COMPACT
from greenview.models.depth.estimator import check_camera_height
from greenview.models.depth.geometry import ASSUMED_FOV_DEG, FOV_LIMITS_DEG
from greenview.models.depth.maps import coloured, encode_depth, grey_levels
from greenview.models.folder import open_model
from greenview.options import FilePath, Paths, listed_paths
from greenview.states import Rejection, State
from greenview.training.depth.evaluation import DepthFigures, evaluate_examples
from greenview.training.depth.examples import read_test_examples
from greenview.training.recipe import CompactRecipe, Pix2PixRecipe

if TYPE_CHECKING:
    import pandas as pd


_MARK = "greenview depth"
_SUBFOLDERS = {"map": "", "preview": "preview", "rgbd": "rgbd"}
# Each holds a full-size map, which for a camera's panorama is half a gigabyte.
_MOST_THREADS = 8


class FileDepth(NamedTuple):
    """A file's state, what was written for it, the camera that was used, and its measures."""

    path: str
    status: str
    map: str | None = None
    preview: str | None = None
    rgbd: str | None = None
    projection: str | None = None
    fov: float | None = None
    camera_height: float | None = None
    view_distance: float | None = None
    visible_volume: float | None = None
    street_width: float | None = None
    enclosure: float | None = None
    near_gvi: float | None = None
    reason: str | None = None


def depth(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    fov: float | None = None,
    camera_height: float | None = None,
    projection: Projection | None = None,
    model: str = "default",
    traffic: bool = True,
    preview: bool = False,
    rgbd: bool = False,
    device: str = "cpu",
) -> "pd.DataFrame":
    """Write `out`/STEM.png for photos, and folders of them, and give a row for each file.

    A map is 16-bit, and value / 256 is metres along the ray: 100 for the sky, 0 for unknown.
    `fov` is a flat photo's horizontal field of view in degrees, and `camera_height` is in metres.
    Without `traffic`, the maps show what lies behind vehicles and people.
    """
    import pandas as pd  # Here, because the command line does not need it.

    rows = depth_files(
        paths, out, fov, camera_height, projection, model, traffic, preview, rgbd, device
    )
    table = pd.DataFrame(rows, columns=list(FileDepth._fields))
    return table.astype(dict.fromkeys(("fov", "camera_height", *DEPTH_MEASURES), float))


def depth_files(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    fov: float | None,
    camera_height: float | None,
    projection: Projection | None,
    model: str,
    traffic: bool,
    preview: bool,
    rgbd: bool,
    device: str,
) -> Iterator[FileDepth]:
    """Check the arguments of `depth`, then give its rows as they come, in the same order."""
    _check_lens(fov, projection)
    check_camera_height(camera_height)
    folder = open_depth_model(os.fspath(model))
    if folder.kind != COMPACT and (camera_height or not traffic):
        raise InputError(f"--camera-height and --no-traffic have no effect on {model}.")
    folders = {kind: Path(out).expanduser() / name for kind, name in _SUBFOLDERS.items()}
    files = listed_paths(paths)
    for each in folders.values():
        files = list_files(files, each, _MARK)
    estimator = open_depth(folder, open_model("default"), device)
    wanted = {"map": True, "preview": preview, "rgbd": rgbd}
    targets = {kind: name_masks(files, folders[kind], _MARK) for kind in folders if wanted[kind]}
    task = _Task(estimator, fov, camera_height, projection, traffic, targets)
    return _run(task, files)


@dataclass(frozen=True, slots=True)
class _Task:
    estimator: DepthEstimator
    fov_deg: float | None
    height_m: float | None
    projection: Projection | None
    traffic: bool
    targets: dict[str, dict[Path, Path]]

    def row(self, file: Path) -> FileDepth:
        picture = read_picture(file, self.projection)
        if isinstance(picture, Rejection):
            return FileDepth(str(file), picture.state.value, reason=picture.reason)
        if self.fov_deg and picture.camera.projection == "flat":
            picture = Picture(picture.data, replace(picture.camera, fov_deg=self.fov_deg))
        try:
            found = self._write(file, picture)
        except UnreadableImageError as error:
            return FileDepth(str(file), State.UNREADABLE.value, reason=str(error))
        camera = picture.camera
        if camera.projection == "flat":
            found["fov"] = camera.fov_deg or ASSUMED_FOV_DEG
        found |= {"projection": camera.projection, "reason": self._caveat(camera)}
        return FileDepth(str(file), State.SCORED.value, **found)

    def _write(self, file: Path, picture: Picture) -> dict[str, Any]:
        estimate = self.estimator.estimate([picture], self.height_m)
        depth_m = estimate.on_picture(traffic=self.traffic)
        images: dict[str, NDArray[Any]] = {"map": encode_depth(depth_m)}
        if "preview" in self.targets:
            images["preview"] = coloured(depth_m)
        if "rgbd" in self.targets:
            images["rgbd"] = np.dstack([decode(picture.data).pixels[..., :3], grey_levels(depth_m)])
        for kind, image in images.items():
            write_mask(image, self.targets[kind][file], _MARK)
        return {
            **{kind: str(self.targets[kind][file]) for kind in images},
            **self.estimator.measures([picture], estimate),
            "camera_height": estimate.camera_height_m,
        }

    def _caveat(self, camera: Camera) -> str | None:
        if camera.projection == "flat" and camera.fov_deg is None:
            return "its field of view is a guess: give --fov, or --projection panorama"
        if camera.projection == "panorama" and self.fov_deg:
            return "--fov was not used, as this is a panorama; if not, give --projection flat"
        return None


def _check_lens(fov_deg: float | None, projection: Projection | None) -> None:
    if projection not in (None, *get_args(Projection)):
        raise InputError(f'There is no projection "{projection}". Give flat or panorama.')
    low, high = FOV_LIMITS_DEG
    if fov_deg is not None and (projection == "panorama" or not low <= fov_deg <= high):
        raise InputError(
            f"--fov is a flat photo's horizontal field of view, from {low:g}° to {high:g}°. "
            "For a panorama, give only --projection panorama."
        )


def _run(task: _Task, files: Sequence[Path]) -> Iterator[FileDepth]:
    with ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS)) as pool:
        # Leaving early closes the iterator, which cancels the files that still wait.
        yield from pool.map(task.row, files)


Town = Literal["centre", "suburb", "both"]
Sky = Literal["blue", "cloudy", "both"]
Split = Literal["train", "validation", "test", "all"]

# Each network's recipe, and its options that do not change what is learned.
_NETWORKS: dict[str, tuple[Any, set[str]]] = {
    "pix2pix": (Pix2PixRecipe, {"device", "resume", "max_minutes"}),
    "compact": (CompactRecipe, set()),
}
_MOST_PHOTOS_ON_A_SHEET = 50


class DepthOptions(TypedDict, total=False):
    """The flags of `train depth`. See docs/depth.md."""

    batch_size: int
    learning_rate: float
    seed: int
    town: Town
    sky: Sky
    epochs: int
    l1_weight: float
    rotations: int
    side: int
    width: int
    resume: bool
    max_minutes: float
    device: str
    views: int
    steps: int
    start: str
    validation_share: float


def train_depth(
    data: Paths,
    out: FilePath,
    *,
    network: Literal["pix2pix", "compact"] = "pix2pix",
    **options: Unpack[DepthOptions],
) -> Path:
    """Train on rendered sets and, for `compact`, sets with measured depth. Gives the folder."""
    if network not in _NETWORKS:
        raise InputError(f'There is no network "{network}". Give pix2pix or compact.')
    recipe_class, extras = _NETWORKS[network]
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unused := sorted(given.keys() - extras - {field.name for field in fields(recipe_class)}):
        raise InputError(f"--{unused[0].replace('_', '-')} has no effect on the {network} network.")
    others = {name: given.pop(name) for name in extras & given.keys()}
    recipe, sets, folder = recipe_class(**given), listed_paths(data), Path(out).expanduser()
    if network == "compact":
        from greenview.training.depth.compact import train_compact

        return train_compact(sets, folder, recipe).path
    from greenview.training.depth.pix2pix import train_pix2pix

    return train_pix2pix(sets, folder, recipe, **others).path


def evaluate_depth(
    data: FilePath,
    *,
    model: Paths = "default",
    split: Split | None = None,
    town: Town = "both",
    sky: Sky = "both",
    traffic: bool = False,
    plot: FilePath | None = None,
    photos: Paths = (),
    sheet: FilePath | None = None,
    device: str = "cpu",
) -> dict[str, DepthFigures]:
    """Give each model's errors on a set with measured depth, or on a rendered set's test split.

    A render's true depth leaves out vehicles and people, unless `traffic`. `plot` gets the error
    against distance, and `sheet` the models side by side on `photos`.
    """
    examples = read_test_examples(Path(data).expanduser(), split, town, sky)
    shown = _photos_to_draw(listed_paths(photos), sheet)
    if plot or sheet:
        from greenview.training.depth import evaluation

        evaluation.check_paths(listed_paths(path for path in (plot, sheet) if path))
    names = [os.fspath(m) for m in ([model] if isinstance(model, str | os.PathLike) else model)]
    greenery = open_model("default")
    estimators = {name: open_depth(open_depth_model(name), greenery, device) for name in names}
    figures = {
        name: evaluate_examples(examples, estimator, traffic)
        for name, estimator in estimators.items()
    }
    if plot:
        evaluation.draw_error_by_distance(figures, Path(plot).expanduser())
    if sheet:
        evaluation.draw_side_by_side(shown, estimators, Path(sheet).expanduser())
    return figures


def _photos_to_draw(paths: Sequence[Path], sheet: FilePath | None) -> list[Path]:
    if bool(paths) != bool(sheet):
        raise InputError("--photos and --sheet go together: what to draw, and where.")
    photos = [file for file in list_files(paths, None) if is_photo_name(file.name)]
    if sheet and not 0 < len(photos) <= _MOST_PHOTOS_ON_A_SHEET:
        raise InputError(f"A sheet takes 1 to {_MOST_PHOTOS_ON_A_SHEET} photos, not {len(photos)}.")
    if sheet and Path(sheet).expanduser().resolve() in {photo.resolve() for photo in photos}:
        raise InputError(f"{sheet} is one of the photos. Give --sheet another file.")
    return photos
