"""Statements that differ between SQLite and PostgreSQL: many rows at once, and the clock.

Rows are tuples and skip SQLAlchemy's handling of each parameter, which would cost more than the
database's own work. PostgreSQL gets one array per column, since it plans each statement anew.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from operator import call
from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Double,
    Executable,
    Row,
    Table,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType

ROWS_PER_STATEMENT = 5_000


def stream(connection: Connection, query: Executable) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """Give a query's rows a few thousand at a time, without holding them all."""
    with connection.execute(query, execution_options={"stream_results": True}) as result:
        yield from result.partitions(ROWS_PER_STATEMENT)


def among(
    connection: Connection, column: ColumnElement[Any], values: Iterable[int] | Iterable[str]
) -> ColumnElement[bool]:
    """`IN` for any number of ids or digests, which travel as one value."""
    if _embedded(connection):
        listed = func.json_each(json.dumps([*values])).table_valued("value")
        return column.in_(select(listed))
    return column == any_(literal(_array_text([*values]), NullType()))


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
    return _execute(connection, statement, table.c[*columns], rows)


def update_many(
    connection: Connection,
    table: Table,
    columns: Sequence[str],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    """Set `columns`. Each row holds their values, then the table's primary key."""
    keys = table.primary_key.columns.keys()
    given = [*columns, *keys]
    if _embedded(connection):
        source, value = "", "?"
    else:
        source = f"FROM {_arrays(connection, table, given)} AS given({_names(given)})"
        value = 'given."{}"'
    changes = ", ".join(f'"{name}" = {value.format(name)}' for name in columns)
    match = " AND ".join(f'{table.name}."{name}" = {value.format(name)}' for name in keys)
    statement = f"UPDATE {table.name} SET {changes} {source} WHERE {match}"
    _execute(connection, statement, table.c[*given], rows)


def _embedded(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _names(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)


def _arrays(connection: Connection, table: Table, columns: Sequence[str]) -> str:
    kinds = (table.c[name].type.compile(connection.dialect) for name in columns)
    casts = (f"%s::{kind.partition(' COLLATE')[0]}[]" for kind in kinds)
    return f"unnest({', '.join(casts)})"


def _array_text(values: Sequence[object]) -> str:
    """JSON spells numbers, flags, NULL and plain words as a PostgreSQL array does.

    That is several times cheaper to write, and for the server to read, than a list of constants.
    """
    return f"{{{json.dumps(values)[1:-1]}}}"


def _execute(
    connection: Connection,
    statement: str,
    columns: Iterable[ColumnElement[Any]],
    rows: Iterable[tuple[Any, ...]],
) -> int:
    packers = [_array_text if isinstance(c.type, Double | Boolean) else list for c in columns]
    count = 0
    for chunk in batched(rows, ROWS_PER_STATEMENT):
        arrays = map(call, packers, zip(*chunk, strict=True))
        values = list(chunk) if _embedded(connection) else tuple(arrays)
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
