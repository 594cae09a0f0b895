"""Alembic's migrations. Add one under versions/ and raise `schema.REVISION` with each change."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, func, select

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
    command.upgrade(configuration(connection), "head")
