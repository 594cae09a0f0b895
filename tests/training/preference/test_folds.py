import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from greenview.errors import InputError
from greenview.training.preference.folds import cut_parts, make_folds
from greenview.training.preference.ratings import (
    FOUR_POINT,
    Rated,
    Ratings,
    Row,
    find_clusters,
    read_ratings,
)
from tests.photos import save_photo, street_photo
from tests.ratings import write_table


def ratings_of(scores):
    rows = [
        Row(Path("r.csv"), n + 2, f"{n}.jpg", s, None, None, None) for n, s in enumerate(scores)
    ]
    return Ratings([Rated(Path(row.image), (row,)) for row in rows], FOUR_POINT, None)


@pytest.mark.parametrize("seed", range(12))
def test_every_image_is_tested_once_and_no_cluster_straddles_a_split(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(3, 11))
    clusters = rng.integers(count + seed**2, size=200)
    folds = make_folds(cut_parts(ratings_of(rng.uniform(1, 4, 200)), clusters, count, seed))
    assert len(folds) == count
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    for fold in folds:
        assert min(map(len, fold)) > 0
        assert sorted(np.concatenate(fold)) == list(range(200))
        assert sum(len(set(clusters[part])) for part in fold) == len(set(clusters))


def test_the_papers_100_images_split_80_10_10_and_swap_roles():
    ratings = ratings_of([3] * 46 + [2] * 54)
    folds = make_folds(cut_parts(ratings, np.arange(100), 10, 0))
    assert {tuple(map(len, fold)) for fold in folds} == {(80, 10, 10)}
    assert {ratings.good[fold.test].sum() for fold in folds} == {4, 5}
    assert np.array_equal(folds[4].validation, folds[5].test)
    assert np.array_equal(folds[5].validation, folds[4].test)


@pytest.mark.parametrize(
    ("scores", "clusters", "message"),
    [
        ([2] * 9 + [3] * 2, range(11), r"Too few images.*2 are good.*\n.*line 11.*\n.*line 12"),
        ([2, 3] * 4, [0] * 6 + [1] * 2, r"Too few groups.*\n.*line 2: 0.jpg \(6 images\)"),
        ([3] * 3 + [2] * 4, [0, 0, 0, 1, 2, 3, 4], "good images lie in too few groups"),
    ],
)
def test_too_little_to_split_names_the_rows(scores, clusters, message):
    with pytest.raises(InputError, match=message):
        cut_parts(ratings_of(scores), np.array(clusters), 3, 0)


def test_few_groups_get_a_fold_each_unless_more_folds_were_asked_for():
    ratings, clusters = ratings_of([2, 3] * 20), np.arange(40) // 10
    assert sorted(cut_parts(ratings, clusters, None, 0)[::10]) == [0, 1, 2, 3]
    assert cut_parts(ratings, np.arange(40), None, 0).max() == 9
    for few, wanted in ((clusters, 10), (clusters // 2, None)):
        with pytest.raises(InputError, match="Too few groups"):
            cut_parts(ratings, few, wanted, 0)


def test_groups_and_copies_chain_into_one_cluster():
    for number, name in enumerate("adef"):
        save_photo(Path(f"{name}.jpg"), street_photo(number))
    shutil.copy("a.jpg", "b.jpg")
    Image.open("a.jpg").resize((200, 200)).save("c.jpg", quality=60)
    groups = {"c": "north", "d": "North.", "e": "south"}
    rows = [(f"{name}.jpg", 1 + at % 4, groups.get(name)) for at, name in enumerate("abcdef")]
    table = write_table(Path("r.csv"), [("image", "preference", "group"), *rows])
    assert find_clusters(read_ratings([table])).tolist() == [0, 0, 0, 0, 1, 2]

    Path("b.jpg").write_bytes(Path("a.jpg").read_bytes()[:2000])
    Path("f.jpg").write_text("a note")
    with pytest.raises(InputError, match=r"line 3: b.jpg \(.*truncated.*\)\n.*line 7: f.jpg"):
        find_clusters(read_ratings([table]))
