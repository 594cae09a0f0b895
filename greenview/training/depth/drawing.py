"""Pictures that compare depth models: on the same photos, and by distance."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.decoding import decode
from greenview.imagery.loose_files import read_picture
from greenview.models.depth import DepthEstimator
from greenview.models.depth.maps import coloured
from greenview.states import Rejection
from greenview.training.depth.figures import DepthFigures

_FORMATS = (".png", ".jpg", ".pdf", ".svg")
_TILE = (512, 256)
_DOTS_PER_INCH = 100
_TITLE_PX = 30


def check_paths(paths: Sequence[Path]) -> None:
    """Done first, so that a long evaluation does not end on a file that cannot be written."""
    for path in paths:
        if path.suffix.lower() not in _FORMATS or not path.parent.is_dir():
            raise InputError(f"{path} must be in a folder, and end in {', '.join(_FORMATS)}.")


def draw_side_by_side(
    photos: Sequence[Path], estimators: Mapping[str, DepthEstimator], path: Path
) -> None:
    """Draw a row for each photo: the photo, then each model's depth."""
    rows = [_row(photo, list(estimators.values())) for photo in photos]
    sheet = np.vstack(rows)
    height, width = sheet.shape[0] + _TITLE_PX, sheet.shape[1]
    figure = Figure((width / _DOTS_PER_INCH, height / _DOTS_PER_INCH), _DOTS_PER_INCH)
    figure.figimage(sheet)
    for column, name in enumerate(estimators, 1):
        at = (column + 0.5) * _TILE[0] / width, 1 - _TITLE_PX / 2 / height
        figure.text(*at, name, ha="center", va="center", parse_math=False)
    _save(figure, path)


def draw_error_by_distance(figures: Mapping[str, DepthFigures], path: Path) -> None:
    """Draw each model's mean absolute error, with one standard deviation around it."""
    figure = Figure((7, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, each in figures.items():
        middles, means, deviations = np.array(
            [((b.from_m + b.to_m) / 2, b.mae_m, b.deviation_m) for b in each.by_distance]
        ).T
        axes.plot(middles, means, "o-", label=name.replace("$", r"\$"))
        axes.fill_between(middles, (means - deviations).clip(0), means + deviations, alpha=0.15)
    axes.set(xlabel="True distance (m)", ylabel="Absolute error (m)", xlim=0, ylim=0)
    axes.legend()
    _save(figure, path)


def _row(photo: Path, estimators: Sequence[DepthEstimator]) -> np.typing.NDArray[np.uint8]:
    if isinstance(picture := read_picture(photo), Rejection):
        raise InputError(f"Cannot draw {photo}: {picture.reason}.")
    try:
        pixels, (width, height) = decode(picture.data, lambda _: _TILE)
        size = _TILE[0], max(round(_TILE[0] * height / width), 1)
        depths = [coloured(each.depth_m(picture, size=size)) for each in estimators]
    except UnreadableImageError as error:
        raise InputError(f"Cannot draw {photo}: {error}.") from error
    small = cv2.resize(pixels[..., :3], size, interpolation=cv2.INTER_AREA)
    return np.hstack([np.asarray(small, np.uint8), *depths])


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write {path}: {error}") from error
