import pytest

from tests.scored_jobs import town_job


@pytest.fixture
def town():
    return town_job()
