"""Alembic's migrations, one for each release that changes the tables or the public views.

The file under versions/ with the highest number is the schema's revision. A released one is frozen,
and the next one grows until its release. It changes tables only, since `upgrade` then makes the
views again from `greenview.db.views`. When a table differs from what the migrations give,
tests/db/test_schema.py prints the lines that are missing.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select

from greenview.db.schema import REVISION, stored_revision
from greenview.db.views import replace_views

_LOCK = int.from_bytes(b"gvschema")


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """Bring the schema up to date inside the caller's transaction."""
    if connection.dialect.name == "postgresql":
        # A cluster's processes often start together on an empty database.
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    if stored_revision(connection) != REVISION:
        command.upgrade(configuration(connection), "head")
        replace_views(connection)
