import gc
import os

import pytest

from tests.servers import PostgreSQL

# The tests already fill the cores, and PyTorch's own threads would spin waiting for each other.
os.environ["OMP_NUM_THREADS"] = "1"
# Python would spend a twentieth of the time searching the libraries' objects for cycles.
gc.set_threshold(100_000)


@pytest.fixture(autouse=True)
def _own_folder_and_environment(tmp_path, monkeypatch):
    """No test sees the developer's database, store or keys, or leaves files in the checkout."""
    for name in [name for name in os.environ if name.startswith("GREENVIEW_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def postgresql_url(postgresql):
    """An empty database."""
    from greenview.db.database import database_at

    url = postgresql.new_database()
    yield url
    database_at(url).engine.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("GREENVIEW_DATABASE_URL", request.getfixturevalue("postgresql_url"))
