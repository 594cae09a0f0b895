"""One picture of the photos that each model gets most wrong."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.imagery.decoding import decode
from greenview.imagery.masks import is_mask
from greenview.models.contract import CLASS_CODES
from greenview.training.labelled import UNLABELLED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PANEL_WIDTH, _DOTS_PER_INCH = 480, 100
# Told apart with any colour vision, and from foliage.
_EXTRA, _MISSED = (255, 0, 200), (255, 215, 0)
_OPACITY = 0.55
_MARK = "greenview worst cases"


class Case(NamedTuple):
    """A photo with its mask and its labels, which have one shape but not always the photo's."""

    image: Path
    mask: NDArray[np.uint8]
    labels: NDArray[np.uint8]


def check_sheet_path(path: Path) -> None:
    """Checked before the long part. An earlier sheet is replaced, but never a photo or a mask."""
    if path.suffix.lower() != ".png":
        raise InputError(f"The sheet of worst cases is a picture, so {path} must end in .png.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not is_mask(path, _MARK):
        raise InputError(f"{path} exists and is not a sheet of worst cases. Give another name.")


def write_sheet(cases: Mapping[str, Sequence[Case]], path: Path) -> None:
    """Draw a column for each model, worst first."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    columns = [[_marked_up(case) for case in column] for column in cases.values()]
    heights = [max(len(p) for p in row) + 45 for row in zip(*columns, strict=True)]
    inches = np.array([len(columns) * (_PANEL_WIDTH + 15), sum(heights) + 70]) / _DOTS_PER_INCH
    figure = Figure(tuple(inches), _DOTS_PER_INCH, layout="constrained")
    grid = figure.subplots(len(heights), len(columns), squeeze=False, height_ratios=heights)
    for axes, pictures, (model, column) in zip(grid.T, columns, cases.items(), strict=True):
        for panel, picture, case in zip(axes, pictures, column, strict=True):
            _draw(panel, picture, f"{model[-40:]}: {case.image.name[-40:]}\n{_caption(case)}")
    meanings = {"wrongly called greenery": _EXTRA, "greenery missed": _MISSED}
    keys = [Patch(color=tuple(np.divide(c, 255)), label=label) for label, c in meanings.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=2, frameon=False)
    try:
        figure.savefig(path, format="png", metadata={"Software": _MARK})
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _draw(panel: "Axes", picture: NDArray[np.uint8], title: str) -> None:
    panel.imshow(picture)
    panel.set_title(title, fontsize=9, loc="left", parse_math=False)
    panel.set_anchor("N")
    panel.set_axis_off()


def _greenery(case: Case) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    code = CLASS_CODES["greenery"]
    return (case.mask == code) & (case.labels != UNLABELLED), case.labels == code


def _caption(case: Case) -> str:
    found, wanted = _greenery(case)
    known = max(np.count_nonzero(case.labels != UNLABELLED), 1)
    model, labels, wrong = (100 * flags.sum() / known for flags in (found, wanted, found != wanted))
    return f"GVI {model:.1f}, labelled {labels:.1f}; {wrong:.1f}% of the photo is wrong"


def _marked_up(case: Case) -> NDArray[np.uint8]:
    pixels, (width, height) = decode(case.image.read_bytes(), lambda _: (_PANEL_WIDTH, 1))
    scale = _PANEL_WIDTH / max(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)[..., :3].astype(np.float32)
    found, wanted = _greenery(case)
    for wrong, colour in ((found & ~wanted, _EXTRA), (wanted & ~found, _MISSED)):
        where = cv2.resize(wrong.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        picture[where] += _OPACITY * (colour - picture[where])
    return picture.astype(np.uint8)
