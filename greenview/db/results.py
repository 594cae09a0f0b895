"""A job's results at each level, read through the public views in one order on any database."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    TableClause,
    and_,
    exists,
    func,
    select,
)

from greenview.db import schema
from greenview.db.jobs import Job
from greenview.db.statements import stream
from greenview.db.views import public_view
from greenview.options import Level

Batch = dict[str, Sequence[Any]]


class Rows(NamedTuple):
    """Each column's type, and the values a few thousand rows at a time, None where missing."""

    kinds: dict[str, type]
    batches: Iterable[Batch]

    def tuples(self) -> Iterator[tuple[Any, ...]]:
        for batch in self.batches:
            yield from zip(*(batch[name] for name in self.kinds), strict=True)

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.kinds, values, strict=True)) for values in self.tuples())


def read_level(connection: Connection, job: Job, level: Level, *, shapes: bool = False) -> Rows:
    """With `shapes`, districts and streets get a last column `geometry` of WKB."""
    view = public_view(level)
    # A position only orders the rows; users know them by their ids.
    query = select(*(each for each in view.c if each.name != "position"))
    query = query.where(view.c.job == job.name).order_by(*_order(connection, view, level))
    if level == "point":
        for radius_m in job.settings["buffer"]:
            query = _with_buffer(query, view, job, radius_m)
    elif shapes and level in ("district", "street"):
        query = query.add_columns(_stored_shape(view, job, level))
    kinds = {each.name: each.type.python_type for each in query.selected_columns}
    return Rows(kinds, _batches(connection, query, kinds))


def exceeds(connection: Connection, job: Job, level: Level, count: int) -> bool:
    """Whether a level has more than `count` rows, without reading any further."""
    view = public_view(level)
    beyond = select(view.c.job).where(view.c.job == job.name).offset(count).limit(1)
    return connection.scalar(beyond) is not None


def has_level(connection: Connection, job: Job, level: Level) -> bool:
    """Streets and points are what a job was given, and not every job is given them."""
    sources = {"street": [schema.streets], "point": [schema.points, schema.homes]}
    return level not in sources or any(
        connection.scalar(select(exists().where(source.c.job_id == job.id)))
        for source in sources[level]
    )


def district_shapes(connection: Connection, job: Job) -> list[tuple[str | None, bytes]]:
    """Each district's group and WKB."""
    districts = schema.districts
    query = select(districts.c.group_key, districts.c.geometry).where(districts.c.job_id == job.id)
    return [(row[0], row[1]) for row in connection.execute(query.order_by(districts.c.key))]


def own_columns(connection: Connection, job: Job) -> list[tuple[str, dict[str, Any]]]:
    """The other columns of the user's points: each one's name, and its values by point."""
    columns = schema.point_columns
    query = select(columns.c.name, columns.c.cells).where(columns.c.job_id == job.id)
    return [(row[0], row[1]) for row in connection.execute(query.order_by(columns.c.position))]


def photos_named(connection: Connection, job: Job, file_name: str) -> Sequence[str]:
    """The job's photos whose path ends in this name, in any letter case."""
    locator = schema.images.c.locator
    query = select(locator).join(schema.captures).where(schema.captures.c.job_id == job.id)
    return connection.scalars(query.where(locator.iendswith(file_name, autoescape=True))).all()


def _order(connection: Connection, view: TableClause, level: Level) -> list[ColumnElement[Any]]:
    # Keys sort by their bytes on both databases, but other text follows the server's locale.
    by_bytes = "BINARY" if connection.dialect.name == "sqlite" else "C"
    if level == "group":
        return [view.c.level.desc(), view.c.group]
    if level == "point":
        # Shorter ids first, so that 9 comes before 10.
        return [func.length(view.c.point), view.c.point.collate(by_bytes), view.c.position]
    if level == "view":
        image = view.c.image.collate(by_bytes)
        return [view.c.capture, image, view.c.view.nulls_last(), view.c.heading.nulls_last()]
    return [view.c["position" if level == "street" else level]]


def _with_buffer(query: Select[Any], view: TableClause, job: Job, radius_m: float) -> Select[Any]:
    """SQLite would copy the whole of `buffer_gvi` for an outer join, so this joins its table."""
    buffers = schema.buffer_results.alias()
    this = and_(
        buffers.c.job_id == job.id,
        buffers.c.home == view.c.position,
        buffers.c.radius_m == radius_m,
    )
    figures = {each.name for each in buffers.c if not each.primary_key}
    names = (each.name for each in public_view("buffer").c if each.name in figures)
    labelled = (buffers.c[name].label(f"{name}_{radius_m:.10g}") for name in names)
    return query.outerjoin_from(view, buffers, this).add_columns(*labelled)


def _stored_shape(view: TableClause, job: Job, level: Level) -> ColumnElement[Any]:
    if level == "district":
        stored, this = schema.districts, schema.districts.c.key == view.c.district
    else:
        stored, this = schema.streets, schema.streets.c.position == view.c.position
    shape = select(stored.c.geometry).where(stored.c.job_id == job.id, this)
    return shape.scalar_subquery().label("geometry")


def _batches(connection: Connection, query: Select[Any], names: Iterable[str]) -> Iterator[Batch]:
    for rows in stream(connection, query):
        yield dict(zip(names, zip(*rows, strict=True), strict=True))
