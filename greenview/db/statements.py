"""Statements that differ between SQLite and PostgreSQL: many rows at once, and the clock.

Rows are tuples and skip SQLAlchemy's handling of each parameter, which would cost more than the
database's own work. PostgreSQL gets one array per column, since it plans each statement anew.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Connection, Double, Executable, Row, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

Item = TypeVar("Item")
ROWS_PER_STATEMENT = 5_000


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def stream(connection: Connection, query: Executable) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Give a query's rows a few thousand at a time, without holding them all."""
    with connection.execute(query, execution_options={"stream_results": True}) as result:
        yield from result.partitions(ROWS_PER_STATEMENT)


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if _embedded(connection) else postgresql.insert(table)


def insert_many(
    connection: Connection,
    table: Table,
    columns: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
    *,
    skip_existing: bool = False,
) -> int:
    """Give the number of rows added."""
    if _embedded(connection):
        source = f"VALUES ({', '.join('?' * len(columns))})"
    else:
        source = f"SELECT * FROM {_arrays(connection, table, columns)}"
    conflict = " ON CONFLICT DO NOTHING" if skip_existing else ""
    statement = f"INSERT INTO {table.name} ({_names(columns)}) {source}{conflict}"
    return _execute(connection, statement, rows)


def update_many(
    connection: Connection,
    table: Table,
    columns: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    """Set `columns`. Each row holds their values, then the table's primary key."""
    keys = table.primary_key.columns.keys()
    if _embedded(connection):
        source, value = "", "?"
    else:
        given = [*columns, *keys]
        source = f"FROM {_arrays(connection, table, given)} AS given({_names(given)})"
        value = 'given."{}"'
    changes = ", ".join(f'"{name}" = {value.format(name)}' for name in columns)
    match = " AND ".join(f'{table.name}."{name}" = {value.format(name)}' for name in keys)
    _execute(connection, f"UPDATE {table.name} SET {changes} {source} WHERE {match}", rows)


def _embedded(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _names(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


def _arrays(connection: Connection, table: Table, columns: Sequence[str]) -> str:
    kinds = (table.c[name].type.compile(connection.dialect) for name in columns)
    casts = (f"%s::{kind.partition(' COLLATE')[0]}[]" for kind in kinds)
    return f"unnest({', '.join(casts)})"


def _execute(connection: Connection, statement: str, rows: Iterable[tuple[Any, ...]]) -> int:
    count = 0
    for chunk in chunks(rows, ROWS_PER_STATEMENT):
        values = chunk if _embedded(connection) else tuple(map(list, zip(*chunk, strict=True)))
        count += connection.exec_driver_sql(statement, values).rowcount
    return count


class Now(FunctionElement[float]):
    """Seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"
