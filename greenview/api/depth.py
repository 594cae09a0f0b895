"""Depth maps of loose photos, and the training and evaluation of depth models."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack, get_args

import numpy as np
from numpy.typing import NDArray

from greenview.api.in_memory import Photos, photos_as_files
from greenview.api.score import list_files
from greenview.api.training_options import DepthOptions, Sky, Town, given_options
from greenview.environment import require_training_extra, usable_cores
from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.files import is_photo_name, read_picture
from greenview.imagery.framing import look_at
from greenview.imagery.masks import name_masks, write_mask
from greenview.imagery.pictures import Camera, Picture, Projection
from greenview.models.depth import DEPTH_MEASURES, DepthEstimator, open_depth, open_depth_model
from greenview.models.depth.contract import COMPACT
from greenview.models.depth.estimator import check_camera_height
from greenview.models.depth.geometry import ASSUMED_FOV_DEG, FOV_LIMITS_DEG
from greenview.models.depth.maps import coloured, encode_depth, grey_levels
from greenview.models.folder import open_model
from greenview.options import FilePath, Paths, documenting, flag, listed_paths
from greenview.states import Rejection, State
from greenview.training.depth.evaluation import DepthMetrics, evaluate_examples
from greenview.training.depth.examples import read_test_examples
from greenview.training.recipe import CompactRecipe, Pix2PixRecipe

if TYPE_CHECKING:
    import pandas as pd


_MARK = "greenview depth"
_SUBFOLDERS = {"map": "", "preview": "preview", "rgbd": "rgbd"}
# Each holds a full-size map, which for a camera's panorama is half a gigabyte.
_MOST_THREADS = 8

Split = Literal["train", "validation", "test", "all"]

# Each network's recipe, and its options that do not change what is learned.
_NETWORKS: dict[str, tuple[Any, set[str]]] = {
    "pix2pix": (Pix2PixRecipe, {"device", "resume", "max_minutes", "patience"}),
    "compact": (CompactRecipe, {"cache", "resume"}),
}
_MOST_PHOTOS_ON_A_SHEET = 50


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

    def rounded(self) -> "FileDepth":
        """Give no digit that the model's error makes meaningless."""
        found = {
            name: value for name in DEPTH_MEASURES if (value := getattr(self, name)) is not None
        }
        whole: dict[str, Any] = {name: round(value) for name, value in found.items()}
        if self.visible_volume:
            whole["visible_volume"] = round(float(f"{self.visible_volume:.2g}"))
        return self._replace(**whole)


def depth(
    paths: Photos,
    *,
    out: FilePath,
    fov: float | None = None,
    camera_height: float | None = None,
    projection: Projection | None = None,
    model: FilePath = "default",
    traffic: bool = True,
    preview: bool = False,
    rgbd: bool = False,
    device: str = "cpu",
) -> "pd.DataFrame":
    """Write a depth map of each photo, and give the measures that follow from it.

    Args:
        paths: One photo or several. Each is a file, a folder to search, a PIL image, or a uint8
            array with the shape (height, width, 3) in the order RGB, not OpenCV's BGR. An image
            or array is named by its position among them: image-0, image-1 and so on.
        out: The folder that gets STEM.png for each photo. A map is 16-bit, and value / 256 is
            metres along the ray: 100 for the sky, and 0 for unknown.
        fov: The horizontal field of view of flat photos, in degrees. Default: from their tags.
        camera_height: Metres above the ground. Default: 2.05 for panoramas, 1.6 for flat photos.
        projection: Treat every photo as flat or as a panorama, whatever its tags and shape.
        model: default, a model folder or hf:ORG/NAME.
        traffic: Map vehicles and people. If False, the maps show what lies behind them.
        preview: Also write each map in colour, in the folder `preview` under `out`.
        rgbd: Also write each photo with its depth as alpha, in the folder `rgbd` under `out`.
        device: Where the networks run: cpu, cuda or cuda:N.

    Returns:
        A DataFrame with a row for each photo: its `status`, the files written, the camera that was
        assumed, and the measures. Distances are in metres, and what is unknown is NaN.
    """
    import pandas as pd  # Here, because the command line does not need it.

    with photos_as_files(paths) as (files, names):
        found = depth_files(
            files, out, fov, camera_height, projection, model, traffic, preview, rgbd, device
        )
        rows = [row._replace(path=names.get(row.path, row.path)) for row in found]
    table = pd.DataFrame(rows, columns=list(FileDepth._fields))
    return table.astype(dict.fromkeys(("fov", "camera_height", *DEPTH_MEASURES), float))


def depth_files(
    paths: Paths,
    out: FilePath,
    fov: float | None,
    camera_height: float | None,
    projection: Projection | None,
    model: FilePath,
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
        try:
            camera = look_at(picture)
            if self.fov_deg and camera.projection == "flat":
                camera = replace(camera, fov_deg=self.fov_deg)
            picture = Picture(picture.data, camera)
            found = self._write(file, picture)
        except UnreadableImageError as error:
            return FileDepth(str(file), State.UNREADABLE.value, reason=str(error))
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


@documenting(DepthOptions)
def train_depth(
    data: Paths,
    out: FilePath,
    *,
    network: Literal["pix2pix", "compact"] = "pix2pix",
    **options: Unpack[DepthOptions],
) -> Path:
    """Train a network that estimates depth. This needs the `train` extra.

    Args:
        data: One or more sets from `render` or, for compact, sets of photos with their cameras.
            Those have measured depth, or else the `teacher` labels them.
        out: A new folder for the model and its card.
        network: pix2pix, which is Takizawa and Kinugawa's, or compact, the shipped kind.

    Returns:
        The model's folder.
    """
    require_training_extra()
    if network not in _NETWORKS:
        raise InputError(f'There is no network "{network}". Give pix2pix or compact.')
    recipe_class, extras = _NETWORKS[network]
    given = given_options(options, DepthOptions)
    if unused := sorted(given.keys() - extras - {field.name for field in fields(recipe_class)}):
        raise InputError(f"{flag(unused[0])} has no effect on the {network} network.")
    others = {name: given.pop(name) for name in extras & given.keys()}
    recipe, sets, folder = recipe_class(**given), listed_paths(data), Path(out).expanduser()
    if network == "compact":
        from greenview.training.depth.compact import train_compact

        return train_compact(sets, folder, recipe, **others).path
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
) -> dict[str, DepthMetrics]:
    """Measure depth models against known depth, with no rescaling.

    Args:
        data: A set from `render`, or a set with measured depth.
        model: One model or several: default, a model folder or hf:ORG/NAME.
        split: The part of a rendered set to use: train, validation, test or all. Default: test.
        town: The kind of rendered town to test on: centre, suburb or both.
        sky: The rendered weather to test on: blue, cloudy or both.
        traffic: Include vehicles and people in a render's true depth.
        plot: A picture file in which to draw the error against distance.
        photos: Up to 50 photos, or a folder of them, for `sheet`.
        sheet: A picture file in which to draw the models side by side on `photos`.
        device: Where the networks run: cpu, cuda or cuda:N.

    Returns:
        The figures of each model, by its name. Those that end in `_m` are in metres, and `abs_rel`,
        `delta1` and `coverage` are ratios.
    """
    examples = read_test_examples(Path(data).expanduser(), split, town, sky)
    shown = _photos_to_draw(listed_paths(photos), sheet)
    if plot or sheet:
        require_training_extra()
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
