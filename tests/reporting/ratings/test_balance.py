import random
from collections import Counter

import pytest

from greenview.errors import InputError
from greenview.reporting.ratings.pages import assign_images


def test_the_papers_design_gives_everyone_another_50():
    shares = assign_images(100, 20, 10, random.Random(0))
    assert {len(share) for share in shares} == {50}
    assert len({frozenset(share) for share in shares}) == 20
    assert all(share != sorted(share) for share in shares)


@pytest.mark.parametrize("seed", range(30))
def test_any_design_is_balanced(seed):
    rng = random.Random(seed)
    raters = rng.randint(1, 25)
    images, per_image = rng.randint(raters, 120), rng.randint(1, raters)
    shares = assign_images(images, raters, per_image, rng)
    raters_of = Counter(image for share in shares for image in set(share))
    assert raters_of == dict.fromkeys(range(images), per_image)
    assert max(map(len, shares)) - min(map(len, shares)) <= 1


@pytest.mark.parametrize("design", [(10, 3, 4), (2, 9, 2), (0, 1, 1)])
def test_an_impossible_design_is_refused(design):
    with pytest.raises(InputError):
        assign_images(*design, random.Random(0))
