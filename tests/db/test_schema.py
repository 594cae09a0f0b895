from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text

import greenview
from greenview.db.database import Database, open_database
from greenview.db.migrations import configuration
from greenview.db.schema import REVISION, metadata
from greenview.errors import DatabaseUnavailableError, InputError, JobError
from tests.servers import free_port


@pytest.mark.usefixtures("either_database")
def test_the_migrations_give_the_tables_that_the_code_uses():
    with open_database(create=True).read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "greenview_schema"})
        missing = produce_migrations(context, metadata).upgrade_ops
        assert missing.is_empty(), f"The newest migration lacks:\n{render_python_code(missing)}"
        assert ScriptDirectory.from_config(configuration(connection)).get_heads() == [REVISION]
        columns = {column["name"] for column in inspect(connection).get_columns("district_gvi")}
    promised = "job district name gvi gvi_low gvi_high sky building captures views sufficient"
    assert set(promised.split()) <= columns


def test_processes_that_start_together_create_the_schema_once(postgresql_url):
    databases = [Database(postgresql_url) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Database.migrate, databases))
    assert {database.revision() for database in databases} == {REVISION}


@pytest.mark.usefixtures("either_database")
def test_a_newer_schema_is_refused():
    with open_database(create=True).write() as connection:
        connection.execute(text("UPDATE greenview_schema SET version_num = '9999'"))
    with pytest.raises(JobError, match=r"schema version 9999.*Upgrade greenview"):
        greenview.jobs()


def test_reading_creates_no_database():
    with pytest.raises(JobError, match="no jobs here"):
        greenview.status("job")
    assert not Path("greenview-data").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://me@127.0.0.1:{port}/db?password=hunter2",
        "postgresql://me:at@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2@127.0.0.1:port/db",
        "mysql://me:hunter2@127.0.0.1:{port}/db",
        "hunter2",
        "sqlite:///notes.txt",
    ],
)
def test_a_database_that_cannot_be_used_is_an_error_without_the_password(url, monkeypatch):
    Path("notes.txt").write_text("not a database\n" * 100)
    monkeypatch.setenv("GREENVIEW_DATABASE_URL", url.format(port=free_port()))
    with pytest.raises((InputError, DatabaseUnavailableError)) as caught:
        greenview.jobs()
    assert "hunter2" not in str(caught.value)
