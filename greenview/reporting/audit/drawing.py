"""Drawing an audit's spots, each with the weight that makes it stand for the job's figure.

The model is mostly wrong where it is in doubt, so spots are drawn there more often and weigh less.
Captures are drawn first, by their part in the figure, and only those pass through the model.
Its mistakes lie in patches, so the spots are spread evenly: the cells stand in a line, by kind,
capture and place, and each of as many equal stretches as there are spots gives one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from greenview.db.captures import Image
from greenview.errors import InputError, UnreadableImageError
from greenview.geo.earth import hilbert_index
from greenview.geo.features import Floats, Integers
from greenview.geo.runs import totals
from greenview.imagery.framing import Frame
from greenview.imagery.pictures import Picture, ViewScheme
from greenview.imagery.views import View
from greenview.models.classes import channels_of
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.runtime import sight_of
from greenview.models.greenery.shares import class_areas, pick_winners
from greenview.models.greenery.window import window_cells

Cells = NDArray[np.float32]

# Added to the doubt everywhere, which bounds the weight of a mistake that the model was sure of.
_FLOOR = 0.02
# Without chances, only the edges of greenery are known to be doubtful, and many mistakes lie apart.
_FLOOR_WITHOUT_CHANCES = 0.25
# How far the doubt at one place reaches, as a share of the view's short side.
_REACH_OF_SIDE = 1 / 50
# Where the job's figure is of the window ahead, this share of the draw goes to the window alone.
_FOR_WINDOW = 0.25
_MOST_UNUSABLE = 0.1
# A spot's kind is what the model called it, and between which of these its doubt lies.
_DOUBTS = (0.03, 0.2)
_KINDS = 2 * (len(_DOUBTS) + 1)


class Sheet(NamedTuple):
    """One view's cells, as the job counted them. Each array is [h, w].

    `whole` is a cell's part in its capture's own figure, and `basis` its part in the figure that
    areas count. Its chance of being drawn rises with its `priority`.
    """

    image: Image
    frame: Frame
    view: View
    green: NDArray[np.bool_]
    kind: NDArray[np.uint8]
    priority: Cells
    whole: Cells
    basis: Cells


class Window(NamedTuple):
    """The picture that faces ahead, by its `result`, and its lens."""

    front: str
    fov_deg: float


class Spot(NamedTuple):
    """`across` and `down` are fractions of its view, and `x` and `y` of the upright file.

    The mean over all spots of `weight` times any 0 or 1 estimates that share of whole views.
    `basis_weight` does so for the job's camera basis.
    """

    image: Image
    frame: Frame
    view: View
    across: float
    down: float
    x: float
    y: float
    green: bool
    kind: int
    weight: float
    basis_weight: float


@dataclass(frozen=True)
class Classified:
    """All the views of one capture."""

    sheets: Sequence[Sheet]

    @cached_property
    def _claims(self) -> tuple[Integers, Floats]:
        """Each cell's kind, and its claim on the draw."""
        kinds = np.concatenate([sheet.kind.ravel() for sheet in self.sheets], dtype=np.int64)
        claims = [(_area(s.whole, s.basis) * s.priority).ravel() for s in self.sheets]
        return kinds, np.concatenate(claims, dtype=float)

    @cached_property
    def sizes(self) -> Floats:
        """The claim that its cells of each kind have on the draw."""
        return totals(*self._claims, _KINDS)

    @cached_property
    def _line(self) -> tuple[Integers, Floats]:
        """Its cells by kind and then by place, and the running sum of their claims."""
        kinds, claims = self._claims
        starts = np.cumsum([0, *(sheet.green.size for sheet in self.sheets)])
        curves = (_along_curve(*sheet.green.shape) for sheet in self.sheets)
        cells = np.concatenate([at + curve for at, curve in zip(starts, curves, strict=False)])
        cells = cells[np.argsort(kinds[cells], kind="stable")]
        return cells, np.cumsum(claims[cells])

    @cached_property
    def gvi(self) -> Floats:
        """Over whole views, and on the job's basis."""
        parts = [(s.whole[s.green].sum(), s.basis[s.green].sum()) for s in self.sheets]
        return np.asarray(100 * np.sum(parts, axis=0, dtype=float))

    def spot(self, kind: int, along: float, mean_size: float, rng: np.random.Generator) -> Spot:
        """Give the spot that lies `along` its cells of a kind, from 0 to 1."""
        cells, running = self._line
        reach = min(self.sizes[:kind].sum() + along * self.sizes[kind], running[-1])
        cell = int(cells[running.searchsorted(reach)])
        for sheet in self.sheets:
            if cell < sheet.green.size:
                break
            cell -= sheet.green.size
        row, column = at = divmod(cell, int(sheet.green.shape[1]))
        whole, basis = sheet.whole[at], sheet.basis[at]
        scale = mean_size / (_area(whole, basis) * sheet.priority[at])
        place = _place(sheet, row, column, rng)
        verdict = bool(sheet.green[at]), int(sheet.kind[at])
        weights = float(whole * scale), float(basis * scale)
        return Spot(sheet.image, sheet.frame, sheet.view, *place, *verdict, *weights)


class Draw(NamedTuple):
    """The spots are in an order at random, so that whoever stops early leaves a fair sample.

    Each has its `rank` in the line that it was drawn from, its `capture`, and the `chance` that
    this had of being drawn. `expected` is the share of the spots that each kind gets on average.
    `offset` is the job's stored figure less the one that the model gives here, over whole views and
    on the job's basis. Another device rounds a little differently.
    """

    spots: list[Spot]
    rank: Integers
    capture: Integers
    chance: Floats
    expected: Floats
    offset: Floats
    unusable: list[str]


def classify(
    scorer: Scorer, scheme: ViewScheme, files: Sequence[tuple[Image, bytes]], window: Window | None
) -> Classified:
    """Run the model over a capture's files. Raises UnreadableImageError."""
    sheets = [
        sheet for file in files for sheet in _sheets_of_picture(scorer, scheme, *file, window)
    ]
    whole, basis = sum(s.whole.sum() for s in sheets), sum(s.basis.sum() for s in sheets)
    if not basis:
        raise UnreadableImageError("it no longer has the views that were scored")
    return Classified([s._replace(whole=s.whole / whole, basis=s.basis / basis) for s in sheets])


def draw_spots(
    parts: Floats,
    stored_gvi: Floats,
    read: Callable[[int], Classified],
    count: int,
    rng: np.random.Generator,
) -> Draw:
    """Draw `count` spots. `parts` is each capture's part in the job's figure, and adds up to 1.

    `stored_gvi` is [n, 2], like `Classified.gvi`. `read` is called twice for a capture, so that
    one at a time is in memory.
    """
    chances = np.minimum(parts * count, 1)
    captures, found, unusable = [], [], []
    drawn = _evenly(chances, rng)
    for capture in drawn.tolist():
        try:
            classified = read(capture)
        except UnreadableImageError as error:
            unusable.append(str(error))
        else:
            captures.append(capture)
            found.append((*classified.gvi, *classified.sizes))
    shares = parts[captures] / chances[captures]
    if shares.sum() < (1 - _MOST_UNUSABLE) * (parts[drawn] / chances[drawn]).sum():
        raise InputError(
            f"{len(unusable):,} of the {len(drawn):,} captures that were drawn cannot be shown, so "
            f"the rest would not stand for the job. The first is {unusable[0]}."
        )
    shares /= shares.sum()
    gvi, by_kind = np.hsplit(np.array(found), [2])
    claims = shares * by_kind.T
    mean_size, ends = float(claims.sum()), np.cumsum(claims)
    reach = ends[-1] * (np.arange(1, count + 1) - rng.random(count)) / count
    stretch = ends.searchsorted(np.minimum(reach, ends[-1]))
    along = 1 - (ends[stretch] - reach) / claims.ravel()[stretch]
    kind, of_drawn = np.divmod(stretch, len(captures))
    its_capture, spots = np.array(captures)[of_drawn], {}
    for capture in np.unique(its_capture).tolist():
        classified = read(capture)
        for at in np.flatnonzero(its_capture == capture).tolist():
            spots[at] = classified.spot(kind[at], along[at], mean_size, rng)
    rank = rng.permutation(count)
    return Draw(
        [spots[at] for at in rank.tolist()],
        rank,
        its_capture[rank],
        chances[its_capture[rank]],
        claims.sum(axis=1) / mean_size,
        shares @ (stored_gvi[captures] - gvi),
        unusable,
    )


def _evenly(chances: Floats, rng: np.random.Generator) -> Integers:
    """Draw each index with its chance, and as many as the chances add up to."""
    # A fixed order could fall in step with the draw, as every tenth frame of a ride might.
    order = rng.permutation(len(chances))
    steps = np.diff(np.floor(np.cumsum(chances[order]) + rng.random()), prepend=0)
    return np.sort(order[steps > 0])


@lru_cache(maxsize=16)
def _along_curve(height: int, width: int) -> Integers:
    """A view's cells, in an order that keeps neighbours together."""
    row, column = np.indices((height, width), np.int32).reshape(2, -1)
    return np.argsort(hilbert_index(column, row, max(height, width)))


def _area(whole: Cells, basis: Cells) -> Cells:
    return np.asarray((1 - _FOR_WINDOW) * whole + _FOR_WINDOW * basis, np.float32)


def _sheets_of_picture(
    scorer: Scorer, scheme: ViewScheme, image: Image, data: bytes, window: Window | None
) -> Iterator[Sheet]:
    frame, views = scorer.classify(Picture(data, image.camera_to_score), scheme)
    for view, logits in views:
        winners = pick_winners(logits)
        (counted,), _ = class_areas(winners[None], scorer.classes, [view.weights])
        green = np.isin(winners, channels_of("greenery", scorer.classes))
        doubt = _doubt(scorer, logits, green)
        floor = _FLOOR if scorer.gives_chances else _FLOOR_WITHOUT_CHANCES
        priority = np.asarray(floor + np.sqrt(doubt), np.float32)
        kind = (2 * np.digitize(doubt, _DOUBTS) + green).astype(np.uint8)
        whole = basis = counted * (view.seen / counted.sum())
        if window:
            ahead = window_cells(counted, sight_of(view, frame), window.fov_deg)
            basis = ahead * (image.result == window.front)
        yield Sheet(image, frame, view, green, kind, priority, whole, basis)


def _doubt(scorer: Scorer, logits: Cells, green: NDArray[np.bool_]) -> Cells:
    """Guess at the chance that a person calls each cell otherwise than the model does."""
    reach = max(min(green.shape) * _REACH_OF_SIDE, 0.5)
    if not scorer.gives_chances:
        around = cv2.GaussianBlur(green.astype(np.float32), (0, 0), reach)
        return np.asarray(np.abs(green - around).clip(0, 0.5), np.float32)
    chances = softmax(logits, axis=0)
    greenery, dormant = (
        chances[channels_of(name, scorer.classes)].sum(axis=0) for name in ("greenery", "dormant")
    )
    # People differ on where being in leaf ends, however sure the model is.
    own = np.where(green, 1 - greenery, greenery + dormant / 2).clip(0, 0.5)
    # A cell that it is sure of is wrong more often beside one that it is not.
    return np.asarray((own + cv2.GaussianBlur(own, (0, 0), reach)) / 2, np.float32)


def _place(
    sheet: Sheet, row: int, column: int, rng: np.random.Generator
) -> tuple[float, float, float, float]:
    """Draw the middle of a pixel that the camera saw in a cell: in the view, and in the file."""
    view, box = sheet.view, sheet.frame.box
    width, height = view.size
    tall, wide = height // sheet.green.shape[0], width // sheet.green.shape[1]
    cell = np.s_[row * tall : (row + 1) * tall, column * wide : (column + 1) * wide]
    weights = np.broadcast_to(1 if view.weights is None else view.weights, (height, width))[cell]
    running = np.cumsum(weights, dtype=float)
    below, beside = divmod(int(running.searchsorted(rng.random() * running[-1], "right")), wide)
    pixel = row * tall + below, column * wide + beside
    x, y = across, down = (pixel[1] + 0.5) / width, (pixel[0] + 0.5) / height
    if view.grid is not None:
        x, y = (float(np.broadcast_to(each, (height, width))[pixel]) for each in view.grid)
    return across, down, box.left + x * box.width, box.top + y * box.height
