"""The pictures behind ratings, and which of them must stay on one side of a split."""

import hashlib
import logging
import unicodedata
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from greenview.cores import usable_cores
from greenview.errors import UnreadableImageError
from greenview.imagery.folder import walk_files
from greenview.imagery.pictures import Picture, Projection
from greenview.imagery.signatures import are_near_duplicates
from greenview.imagery.tags import read_tags
from greenview.models.folder import open_model
from greenview.models.preference.inputs import score_views
from greenview.models.scorer import open_scorer
from greenview.training.preference.ratings import Rated, Ratings, rows_error

T = TypeVar("T")
Indices = NDArray[np.intp]

_log = logging.getLogger(__name__)
_REPORTS = 5


def read_pictures(path: Path, projection: Projection | None) -> list[Picture]:
    """Read an image, or every file in a folder of views. Raises UnreadableImageError."""
    try:
        contents = [file.read_bytes() for file in (walk_files(path) if path.is_dir() else [path])]
    except OSError as error:
        raise UnreadableImageError(f"the file cannot be read: {error.strerror}") from None
    if not contents:
        raise UnreadableImageError("the folder is empty")
    return [Picture(data, read_tags(data, projection).camera) for data in contents]


def for_each_capture(doing: str, ratings: Ratings, work: Callable[[list[Picture]], T]) -> list[T]:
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
