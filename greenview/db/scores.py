"""Scored views, which every job shares."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from operator import attrgetter

from sqlalchemy import Connection, select

from greenview.db.bulk import insert_many
from greenview.db.schema import views
from greenview.models.contract import ViewScore
from greenview.states import State

_NUMBERS = tuple(f.name for f in fields(ViewScore) if f.name not in ("flaw", "signature"))
_numbers_of = attrgetter(*_NUMBERS)


def read_views(connection: Connection, results: Collection[str]) -> dict[str, list[ViewScore]]:
    query = select(views.c.result, views.c.flaw, views.c.signature, *views.c[*_NUMBERS])
    query = query.where(views.c.result.in_(results)).order_by(*views.primary_key)
    found = defaultdict(list)
    for result, flaw, signature, *numbers in connection.execute(query):
        named = dict(zip(_NUMBERS, numbers, strict=True))
        found[result].append(ViewScore(**named, flaw=flaw and State(flaw), signature=signature))
    return dict(found)


def add_views(
    connection: Connection, by_result: Mapping[str, Sequence[ViewScore]], runtime: str
) -> None:
    # In key order, so that workers who scored the same picture wait and do not deadlock.
    rows = (
        (result, position, runtime, view.flaw, view.signature, *_numbers_of(view))
        for result in sorted(by_result)
        for position, view in enumerate(by_result[result])
    )
    columns = ("result", "position", "runtime", "flaw", "signature", *_NUMBERS)
    insert_many(connection, views, columns, rows, skip_existing=True)
