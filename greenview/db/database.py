"""Connections to SQLite or PostgreSQL, and the check that the schema is this release's."""

import atexit
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError

from greenview import environment
from greenview.db.schema import REVISION, stored_revision
from greenview.errors import DatabaseUnavailableError, InputError, JobError


class Database:
    """One database. Safe to share between threads."""

    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.embedded = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.embedded else _postgresql_engine(self.url)
        # How long to wait for a server that is restarting. Commands fail at once; workers wait.
        self.patience_s = 0.0
        # SQLite makes a second writer sleep and poll. Threads can queue without that delay.
        self._writer = threading.Lock() if self.embedded else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._connect() as connection:
                yield connection
        except DatabaseError as error:
            # SQLite reports a file that is no database with the base class itself.
            if not isinstance(error, OperationalError) and type(error) is not DatabaseError:
                raise
            raise self._unavailable(error.orig) from None
        except InterfaceError as error:
            raise self._unavailable(error.orig) from None

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction."""
        with self._writer, self.read() as connection:
            if self.embedded:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def revision(self) -> str | None:
        """The schema's version, or None in an empty database."""
        with self.read() as connection:
            return stored_revision(connection)

    def check_schema(self) -> None:
        found = self.revision()
        if found != REVISION:
            older = found is None or found < REVISION
            raise JobError(
                f"The database has schema version {found}, and this greenview uses {REVISION}. "
                + ("Run `greenview migrate`." if older else "Upgrade greenview on this machine.")
            )

    def migrate(self) -> None:
        from greenview.db.migrations import upgrade

        found = self.revision()
        if found is None or found < REVISION:
            with self.write() as connection:
                upgrade(connection)
        self.check_schema()

    def _connect(self) -> Connection:
        deadline = time.monotonic() + self.patience_s
        while True:
            try:
                return self.engine.connect()
            except OperationalError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)

    def _unavailable(self, cause: BaseException | None) -> DatabaseUnavailableError:
        # The query part of a URL can hold a password too.
        where = self.url.set(query={}).render_as_string(hide_password=True)
        first_line = str(cause).strip().partition("\n")[0]
        return DatabaseUnavailableError(f"Cannot use the database {where}: {first_line}")


@cache
def database_at(url: str) -> Database:
    database = Database(url)
    # SQLite moves its log into the file as the last connection closes, so that a copy is whole.
    atexit.register(database.engine.dispose)
    return database


def open_database(*, create: bool = False, upgrade: bool = False) -> Database:
    """Open the database that the environment names. Only `create` makes one that is not there."""
    database = database_at(environment.database_url())
    if database.embedded and not (file := Path(database.url.database or "")).exists():
        if not create:
            raise JobError(
                f"There are no jobs here: {file} does not exist. Work in the folder where you "
                "ran the job, or set GREENVIEW_DATABASE_URL."
            )
        # Connections to a file that has since been deleted would still write to it.
        database.engine.dispose()
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot create {file.parent}: {error.strerror}") from None
    found = database.revision()
    if found != REVISION:
        # Other machines may be using a server's older schema, so that step is the operator's.
        if upgrade or found is None or database.embedded:
            database.migrate()
        database.check_schema()
    return database


def _parse(text_url: str) -> URL:
    advice = "GREENVIEW_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    try:
        url = make_url(text_url)
    except (ArgumentError, ValueError):
        raise InputError(advice) from None
    if "@" in (url.host or ""):
        raise InputError(f"{advice}, with any @ in the password written as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg2")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError(advice)


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(
        url, connect_args={"timeout": 600, "isolation_level": None}, pool_size=16, max_overflow=-1
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    # Without these, a server that vanishes leaves a query waiting for hours.
    liveness = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5}
    engine = create_engine(
        url, connect_args=liveness, pool_pre_ping=True, max_overflow=-1, hide_parameters=True
    )
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: engine.dispose(close=False))
    return engine
