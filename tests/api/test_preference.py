from pathlib import Path

import pytest

from greenview.api.preference import evaluate_preference
from greenview.errors import InputError
from tests.ratings import TINY, rated_streets


def test_a_path_as_text_is_enough_and_the_seed_changes_the_folds():
    table = str(rated_streets(Path("rated"), 12))
    first, again, other = (evaluate_preference(table, seed=seed, **TINY) for seed in (0, 0, 1))
    assert first.results[0].pooled.macro_f1 > 0.8
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, "There is no option epoch"),
        ({"scale": (1, float("nan"))}, "lowest and then the highest"),
        ({"projection": "fisheye"}, "flat or panorama"),
        ({}, "at least one table"),
    ],
)
def test_what_no_flag_could_say_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate_preference([], **options)
