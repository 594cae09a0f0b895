import numpy as np
import pytest

from tests.geo.ground import SITES


@pytest.fixture(params=SITES)
def site(request):
    return SITES[request.param]


@pytest.fixture
def random():
    return np.random.default_rng(7)
