"""People's ratings, and the pictures behind them."""

import codecs
import hashlib
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from greenview.environment import usable_cores
from greenview.errors import InputError, UnreadableImageError
from greenview.imagery.files import walk_files
from greenview.imagery.pictures import Picture, Projection
from greenview.imagery.signatures import are_near_duplicates
from greenview.imagery.tags import read_camera
from greenview.models.folder import open_model
from greenview.models.greenery.scorer import open_scorer
from greenview.models.preference.design import Floats, Scale
from greenview.models.preference.runtime import score_views
from greenview.tables import Column, file_path, number, read_table
from greenview.training.preference.surveys import ID_COLUMN, RECORD_FILE, Survey, read_survey

FOUR_POINT = Scale(1, 4, 2.5)

_COLUMNS = (
    Column("image", file_path, ("path", "file", "file name", "photo")),
    Column("preference", number(), ("score", "rating")),
    Column("rater", aliases=("participant",), required=False),
    Column("group", required=False),
    Column(ID_COLUMN, required=False),
)
_ROWS_NAMED = 8
# Nearly all on a usual scale is more likely a slip of the keyboard than a scale of its own.
_USUAL_RANGES = ((1, 4), (0, 1))
_MAX_STRAY_SHARE = 0.05
_MIN_ROWS_FOR_A_STRAY = 10

Indices = NDArray[np.intp]

_log = logging.getLogger(__name__)
_REPORTS = 5


class Row(NamedTuple):
    table: Path
    line: int
    image: str
    score: float
    rater: str | None
    group: str | None
    survey: str | None


class Unfinished(NamedTuple):
    rater: str
    answered: int
    asked: int


@dataclass(frozen=True, slots=True)
class Rated:
    """An image, or a folder with the views of one capture, and the rows that rate it."""

    path: Path
    rows: tuple[Row, ...]

    @property
    def scores(self) -> list[float]:
        return [row.score for row in self.rows]


@dataclass(frozen=True, slots=True)
class Ratings:
    items: Sequence[Rated]
    scale: Scale
    projection: Projection | None
    unfinished: Sequence[Unfinished] = ()

    @property
    def means(self) -> Floats:
        return _means(self.items)

    @property
    def good(self) -> NDArray[np.bool_]:
        return self.means >= self.scale.good_from


def read_ratings(
    tables: Sequence[Path],
    *,
    images: Path | None = None,
    scale: tuple[float, float] | Scale | None = None,
    projection: Projection | None = None,
) -> Ratings:
    """Read and join tables, whose paths start from `images` or else from each table's folder.

    `scale` is the lowest and highest score, or a whole `Scale` to use as it is.
    """
    if not tables:
        raise InputError("Give at least one table of ratings.")
    rows = [row for table in tables for row in _read_rows(table)]
    if not rows:
        raise InputError(f"There are no ratings in {', '.join(map(str, tables))}.")
    rows_in = defaultdict(list)
    for row in rows:
        rows_in[(images or row.table.parent).absolute()].append(row)
    unfinished = [each for folder, its in rows_in.items() for each in _check_survey(folder, its)]
    bounds = (scale.low, scale.high) if isinstance(scale, Scale) else scale
    low, high = _check_scale(rows, bounds)
    rows_of = defaultdict(list)
    for row in rows:
        rows_of[((images or row.table.parent) / row.image).absolute()].append(row)
    # Sorted, so that neither the order of the rows nor that of the tables changes a figure.
    items = [Rated(path, _one_per_rater(its_rows)) for path, its_rows in sorted(rows_of.items())]
    if missing := [item for item in items if not _exists(item.path)]:
        raise rows_error(
            f"Cannot find {len(missing)} of the {len(items)} images, such as {missing[0].path}. "
            "Correct the paths, or give the folder that they start from as --images.",
            [(item.rows[0], "") for item in missing],
        )
    if not isinstance(scale, Scale):
        scale = _split(_means(items), low, high)
    ratings = Ratings(items, scale, projection, unfinished)
    if len(set(ratings.good)) == 1:
        raise rows_error(
            f"Every image is {'good' if ratings.good[0] else 'bad'}, so there is only one class. "
            "Add images that were rated otherwise.",
            [(item.rows[0], f"{fmean(item.scores):g}") for item in items],
        )
    return ratings


def rows_error(problem: str, rows: Iterable[tuple[Row, str]]) -> InputError:
    """An error that lists the first few rows at fault, each with a note if there is one."""
    lines = [
        f"  {row.table}, line {row.line}: {row.image}" + (f" ({note})" if note else "")
        for row, note in sorted(rows, key=lambda pair: pair[0][:2])
    ]
    more = [f"  and {len(lines) - _ROWS_NAMED:,} more"] if len(lines) > _ROWS_NAMED else []
    return InputError("\n".join([problem, *lines[:_ROWS_NAMED], *more]))


def _read_rows(table: Path) -> list[Row]:
    found = () if _is_blank(table) else read_table(table, _COLUMNS)
    rows = [Row(table, line, *values) for line, values in found]
    if not rows:
        _log.warning("%s holds no ratings, and is left out.", table)
    if blank := [row for row in rows if row.image is None or row.score is None]:
        raise rows_error(
            "A rating needs an image and a score. Fill these rows in, or remove them.",
            [(row._replace(image=row.image or "no image"), "") for row in blank],
        )
    return rows


def _is_blank(table: Path) -> bool:
    try:
        with table.open("rb") as file:
            return not any(line.removeprefix(codecs.BOM_UTF8).strip() for line in file)
    except OSError:
        # The reader of tables says what is wrong.
        return False


def _check_survey(folder: Path, rows: Sequence[Row]) -> list[Unfinished]:
    """Refuse answers to another survey than the folder's, and give its unfinished raters."""
    survey = read_survey(folder)
    if foreign := {row.table: row for row in reversed(rows) if _is_foreign(row, survey)}:
        raise rows_error(
            f"These files answer another survey than that in {folder}, so they would rate the "
            "wrong streets. Put each in its own survey's folder, or give that folder as --images. "
            f"If you copied a survey's images, copy its {RECORD_FILE} too.",
            [(row, "") for row in foreign.values()],
        )
    answered: dict[str | None, set[str]] = defaultdict(set)
    for row in rows:
        answered[row.rater].add(Path(row.image).as_posix())
    if answered.keys().isdisjoint(survey.asked):
        return []
    if unmarked := {
        str(r.table) for r in rows if r.rater in survey.asked and r.survey != survey.id
    }:
        _log.warning(
            "There is no %s in %s. Make sure that these answers are to the survey in %s.",
            *(ID_COLUMN, ", ".join(sorted(unmarked)), folder),
        )
    counts = (Unfinished(who, len(answered[who]), len(its)) for who, its in survey.asked.items())
    unfinished = [each for each in counts if each.answered < each.asked]
    if unfinished:
        listed = ", ".join(f"{who} ({some} of {asked})" for who, some, asked in unfinished)
        _log.warning("Unfinished raters, with their answers so far: %s.", listed)
    return unfinished


def _is_foreign(row: Row, survey: Survey) -> bool:
    if row.survey:
        return row.survey != survey.id
    shown = survey.asked.get(row.rater or "")
    return shown is not None and Path(row.image).as_posix() not in shown


def _check_scale(rows: Sequence[Row], given: tuple[float, float] | None) -> tuple[float, float]:
    by_rater = any(row.rater for row in rows)
    low, high = given or ((1, 4) if by_rater else _likely_range([row.score for row in rows]))
    off_scale = [
        (row, f"{row.score:g}")
        for row in rows
        if not low <= row.score <= high or (row.rater and not given and row.score % 1)
    ]
    if off_scale:
        steps = " in whole numbers" if by_rater and not given else ""
        raise rows_error(
            f"These scores are off the scale, which runs from {low:g} to {high:g}{steps}. "
            "Correct them, or give the scale that was used, such as --scale 1-5.",
            off_scale,
        )
    return low, high


def _likely_range(scores: Sequence[float]) -> tuple[float, float]:
    allowed = max(_MAX_STRAY_SHARE * len(scores), len(scores) >= _MIN_ROWS_FOR_A_STRAY)
    for low, high in _USUAL_RANGES:
        if sum(not low <= score <= high for score in scores) <= allowed:
            return low, high
    return min(scores), max(scores)


def _split(means: Floats, low: float, high: float) -> Scale:
    if (low, high) == (FOUR_POINT.low, FOUR_POINT.high):
        return FOUR_POINT
    above = means[means > np.median(means)]
    if not len(above) and len(set(means)) > 1:
        raise InputError(
            f"Over half of the images have the top score, {means.max():g}, so none is above the "
            "median and there is only one class. Add images that were rated lower."
        )
    return Scale(low, high, float(above.min()) if len(above) else np.inf)


def _one_per_rater(rows: Sequence[Row]) -> tuple[Row, ...]:
    """A rater may send the same answers twice, and they count once."""
    first: dict[object, Row] = {}
    for row in rows:
        earlier = first.setdefault(row.rater or row, row)
        if earlier.score != row.score:
            raise rows_error(
                f'The rater "{row.rater}" gave one image two different scores. Keep one.',
                [(each, f"{each.score:g}") for each in (earlier, row)],
            )
    return tuple(first.values())


def _means(items: Sequence[Rated]) -> Floats:
    return np.array([fmean(item.scores) for item in items])


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def read_pictures(path: Path, projection: Projection | None) -> list[Picture]:
    """Read an image, or every file in a folder of views. Raises UnreadableImageError."""
    try:
        contents = [file.read_bytes() for file in (walk_files(path) if path.is_dir() else [path])]
    except OSError as error:
        raise UnreadableImageError(f"the file cannot be read: {error.strerror}") from None
    if not contents:
        raise UnreadableImageError("the folder is empty")
    return [Picture(data, read_camera(data, projection)) for data in contents]


def for_each_capture[T](
    doing: str, ratings: Ratings, work: Callable[[list[Picture]], T]
) -> list[T]:
    """Give what `work` makes of each item's pictures, or name every row that cannot be read."""

    def attempt(item: Rated) -> T | UnreadableImageError:
        try:
            return work(read_pictures(item.path, ratings.projection))
        except UnreadableImageError as error:
            return error

    results, faults, total = [], [], len(ratings.items)
    pool = ThreadPoolExecutor(usable_cores())
    try:
        outcomes = zip(ratings.items, pool.map(attempt, ratings.items), strict=True)
        for done, (item, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, UnreadableImageError):
                faults.append((item.rows[0], str(outcome)))
            else:
                results.append(outcome)
            if done * _REPORTS % total < _REPORTS:
                _log.info("%s: %d of %d images", doing, done, total)
    finally:
        pool.shutdown(cancel_futures=True)
    if faults:
        raise rows_error("These images cannot be used. Replace them, or remove their rows.", faults)
    return results


def find_clusters(ratings: Ratings) -> Indices:
    """Number the items so that those of one group, and copies of one picture, share a number.

    Copies have the same bytes, or look the same after resizing or recompression.
    """
    scorer = open_scorer(open_model("default"))

    def identify(pictures: list[Picture]) -> tuple[list[bytes], bytes]:
        signature = b"".join(view.signature for view in score_views(scorer, pictures))
        return [hashlib.sha256(picture.data).digest() for picture in pictures], signature

    digests, signatures = zip(*for_each_capture("checking", ratings, identify), strict=True)
    first_with: dict[Hashable, int] = {}
    links = [
        (index, first_with.setdefault(key, index))
        for index, item in enumerate(ratings.items)
        for key in chain(digests[index], (_group_key(row.group) for row in item.rows if row.group))
    ]
    pairs = np.concatenate([links, *_lookalikes(signatures)])
    graph = sparse.coo_array((np.ones(len(pairs)), pairs.T), (len(digests), len(digests)))
    count, clusters = connected_components(graph, directed=False)
    _log.info("Groups and copies stay together: %d images make %d sets.", len(digests), count)
    return np.asarray(clusters, np.intp)


def _group_key(group: str) -> str:
    """Two spellings of one group would let it straddle a split."""
    return unicodedata.normalize("NFKC", group).casefold().rstrip(".")


def _lookalikes(signatures: tuple[bytes, ...]) -> Iterator[Indices]:
    for later in range(1, len(signatures)):
        pairs = np.column_stack((np.arange(later), np.full(later, later)))
        yield pairs[are_near_duplicates(signatures, pairs)]
