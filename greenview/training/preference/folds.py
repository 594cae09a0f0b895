"""Cutting rated images into parts for cross-validation."""

import logging
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from greenview.errors import InputError
from greenview.training.preference.ratings import Indices, Ratings, rows_error
from greenview.training.recipe import MIN_FOLDS, PAPER_FOLDS

_log = logging.getLogger(__name__)


class Fold(NamedTuple):
    train: Indices
    validation: Indices
    test: Indices


def cut_parts(ratings: Ratings, clusters: Indices, wanted: int | None, seed: int) -> Indices:
    """Give each item's part. Clusters stay whole, with the classes spread as evenly as can be."""
    count = _count_parts(ratings, clusters, wanted)
    parts = np.empty(len(clusters), np.intp)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for part, (_, members) in enumerate(splitter.split(clusters, ratings.good, clusters)):
        parts[members] = part
    for name, members in _classes(ratings):
        if len(set(parts[members])) < MIN_FOLDS:
            raise _class_error(
                f"The {name} images lie in too few groups: some folds would have none to learn "
                "from. Use smaller groups.",
                ratings,
                members,
            )
    return parts


def make_folds(parts: Indices) -> list[Fold]:
    """As in the paper, parts come in pairs that take turns as the validation and the test part."""
    count = int(parts.max()) + 1
    partners = [test ^ 1 if test ^ 1 < count else 0 for test in range(count)]
    return [split_off(parts, validation, test) for test, validation in enumerate(partners)]


def split_off(parts: Indices, validation: int, test: int | None = None) -> Fold:
    held = parts == validation, parts == test
    return Fold(*map(np.flatnonzero, (~(held[0] | held[1]), *held)))


def _count_parts(ratings: Ratings, clusters: Indices, wanted: int | None) -> int:
    """Unless a number is `wanted`, fewer clusters than the paper's folds get a part each."""
    count = wanted or PAPER_FOLDS
    for name, members in _classes(ratings):
        if len(members) < count:
            raise _class_error(
                f"Too few images for {count} folds: each class needs {count}, and only these "
                f"{len(members)} are {name}. Rate more images, or lower --folds.",
                ratings,
                members,
            )
    _, firsts, sizes = np.unique(clusters, return_index=True, return_counts=True)
    if wanted is None and MIN_FOLDS <= len(firsts) < count:
        count = len(firsts)
        _log.warning("Using %d folds, one for each group. A shared picture joins groups.", count)
    if len(firsts) < count:
        raise rows_error(
            f"Too few groups for {count} folds: groups and copies stay together, which leaves "
            f"{len(firsts)}. Use smaller groups, or a --folds from {MIN_FOLDS} up. Each begins at:",
            [
                (ratings.items[first].rows[0], f"{size} images")
                for first, size in zip(firsts.tolist(), sizes, strict=True)
            ],
        )
    return count


def _classes(ratings: Ratings) -> list[tuple[str, Indices]]:
    return [("bad", np.flatnonzero(~ratings.good)), ("good", np.flatnonzero(ratings.good))]


def _class_error(problem: str, ratings: Ratings, members: Indices) -> InputError:
    return rows_error(problem, [(ratings.items[member].rows[0], "") for member in members])
