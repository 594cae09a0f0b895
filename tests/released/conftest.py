import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import closing

import psycopg2
import pytest

from tests.released.outputs import KEPT


@pytest.fixture(scope="session")
def upgraded_template(postgresql):
    """The name of a database that holds the dump, upgraded as the manual says."""
    url = postgresql.new_database("released")
    dump = (KEPT / "postgresql.sql").read_text(encoding="utf-8")
    with closing(psycopg2.connect(url)) as connection, connection:
        # These two lines are for psql alone.
        connection.cursor().execute(re.sub(r"(?m)^\\(un)?restrict .*", "", dump))
    environment = {**os.environ, "GREENVIEW_DATABASE_URL": url, "PYTHONPATH": str(KEPT.parents[2])}
    subprocess.run([sys.executable, "-m", "greenview", "migrate"], env=environment, check=True)
    return "released"


@pytest.fixture
def upgraded_url(postgresql, upgraded_template):
    name = f"test_{uuid.uuid4().hex}"
    postgresql.execute(f"CREATE DATABASE {name} TEMPLATE {upgraded_template}")
    yield postgresql.url(name)
    # Its files are far slower to delete once they have reached the disk.
    postgresql.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path, monkeypatch):
    """Point greenview at copies of a kept database and of the store, and give the kind."""
    if request.param == "sqlite":
        url = f"sqlite:///{shutil.copy(KEPT / 'greenview.db', tmp_path)}"
    else:
        url = request.getfixturevalue("upgraded_url")
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", url)
    monkeypatch.setenv("GREENVIEW_STORE", str(shutil.copytree(KEPT / "store", tmp_path / "store")))
    return request.param
