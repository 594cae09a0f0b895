"""The public SQL views, which exports read too. Each upgrade makes them again from this file.

PostgreSQL replaces a view in place, with its grants and the users' own views that read it, only
if it keeps every column's name, type and place. So each view lists its released columns in their
order, and any others follow them. Before a release, add those others to the lists.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    TableClause,
    Text,
    and_,
    case,
    cast,
    column,
    exists,
    func,
    literal,
    null,
    select,
    table,
    text,
    union_all,
)
from sqlalchemy.exc import ProgrammingError

from greenview.db.schema import (
    ahead_results,
    area_results,
    buffer_results,
    captures,
    districts,
    home_results,
    homes,
    images,
    jobs,
    points,
    street_results,
    streets,
    summaries,
    unplaced_points,
    views,
)
from greenview.errors import JobError
from greenview.measures import averaged, carried_by
from greenview.states import State

_Columns = Mapping[str, ColumnElement[Any]]

# A capture that aggregation has set aside shows the state that it got then.
CAPTURE_STATE = func.coalesce(captures.c.verdict, captures.c.state)
IMAGE_STATE = case((images.c.repeated, State.DUPLICATE.value), else_=CAPTURE_STATE)
COUNTED = and_(captures.c.state == State.SCORED.value, captures.c.verdict.is_(None))

_CAPTURE_REASON = func.coalesce(captures.c.verdict_reason, captures.c.reason)
# One that is merely unlike the job's others keeps the figures of its own views.
_HAS_FIGURES = func.coalesce(captures.c.verdict, State.SCORED.value).in_(
    (State.SCORED.value, State.OUT_OF_SEASON.value, State.OTHER_CAMERA.value)
)
_ITS_WINDOW = and_(
    ahead_results.c.job_id == captures.c.job_id, ahead_results.c.capture_id == captures.c.id
)
_BASIS: _Columns = {
    name: select(summaries.c[name]).where(summaries.c.job_id == jobs.c.id).scalar_subquery()
    for name in ("basis", "season")
}
_AREA_ORDER = """
    gvi gvi_low gvi_high sky building captures views sufficient gvi_cells gvi_street gvi_panorama
    gvi_flat blocks points coverage panorama_share first_taken last_taken months view_distance
    visible_volume street_width enclosure near_gvi preference final tree grass dormant vegetation
    basis season definition
"""


def of_point(
    own: ColumnElement[Any], set_aside: ColumnElement[Any], captured: ColumnElement[Any]
) -> ColumnElement[Any]:
    """A point's own state or reason, or else its capture's. A twin that counts serves it too."""
    return func.coalesce(own, case((~captures.c.replaced, set_aside)), captured)


def _select(released: str, *stored: ColumnElement[Any], **named: ColumnElement[Any]) -> Select[Any]:
    """Select the job's name, the `released` columns in that order, and then the others."""
    columns = {"job": jobs.c.name, **{str(each.key): each for each in stored}, **named}
    columns["definition"] = jobs.c.definition
    order = dict.fromkeys(["job", *released.split(), *columns])
    return select(*(columns[name].label(name) for name in order))


def _measures(level: str, source: Table) -> _Columns:
    return {measure.name: source.c[measure.name] for measure in carried_by(level)}


def _means_where(condition: ColumnElement[bool], level: str, source: Table) -> _Columns:
    return {name: case((condition, source.c[name])) for name in averaged(level)}


def _areas(level: str, released: str, /, **names: ColumnElement[Any]) -> Select[Any]:
    return _select(
        released + _AREA_ORDER,
        *area_results.c["sufficient", "first_taken", "last_taken", "months"],
        final=jobs.c.state == "done",
        **names,
        **_measures(level, area_results),
        **_BASIS,
    )


def _districts() -> Select[Any]:
    query = _areas(
        "district",
        "district name group",
        district=districts.c.key,
        name=districts.c.name,
        group=districts.c.group_key,
    )
    its_results = and_(
        area_results.c.job_id == jobs.c.id,
        area_results.c.level == "district",
        area_results.c.key == districts.c.key,
    )
    return query.select_from(jobs.join(districts).join(area_results, its_results))


def _groups() -> Select[Any]:
    query = _areas("group", "level group", level=area_results.c.level, group=area_results.c.key)
    return query.join_from(jobs, area_results).where(area_results.c.level.in_(("group", "city")))


def _streets() -> Select[Any]:
    its_results = and_(
        street_results.c.job_id == jobs.c.id, street_results.c.position == streets.c.position
    )
    return _select(
        """
        position street name gvi captures length_m sufficient district gvi_low gvi_high tree grass
        dormant vegetation basis season definition
        """,
        *streets.c["position", "name"],
        *street_results.c["length_m", "sufficient"],
        district=street_results.c.district_key,
        street=streets.c.key,
        **_measures("street", street_results),
        **_BASIS,
    ).select_from(jobs.join(streets).join(street_results, its_results))


def _captures() -> Select[Any]:
    return _select(
        """
        capture latitude longitude status reason gvi gvi_cells sky building views panorama taken
        author licence view_distance visible_volume street_width enclosure near_gvi preference
        depth_map depth_reason preference_reason tree grass dormant vegetation gvi_ahead definition
        """,
        *captures.c["latitude", "longitude", "views", "panorama", "taken", "author", "licence"],
        *captures.c["depth_map", "depth_reason", "preference_reason"],
        capture=captures.c.key,
        status=CAPTURE_STATE,
        reason=_CAPTURE_REASON,
        **_means_where(_HAS_FIGURES, "capture", captures),
        gvi_ahead=case((_HAS_FIGURES, ahead_results.c.gvi)),
    ).select_from(jobs.join(captures).outerjoin(ahead_results, _ITS_WINDOW))


def _images() -> Select[Any]:
    its_views = and_(views.c.result == images.c.result, ~images.c.repeated)
    panorama = images.c.projection == "panorama"
    repeated = "the same bytes as another image of its capture"
    return _select(
        """
        capture image view heading latitude longitude status reason gvi gvi_cells sky building
        projection taken author licence sha256 model runtime brightness sharpness tree grass dormant
        vegetation definition
        """,
        *captures.c["latitude", "longitude", "taken", "author", "licence"],
        *images.c["projection", "sha256"],
        *views.c["runtime", "brightness", "sharpness"],
        capture=captures.c.key,
        image=images.c.locator,
        view=views.c.position,
        heading=case((panorama, views.c.heading_deg), else_=images.c.heading_deg),
        status=IMAGE_STATE,
        reason=case((images.c.repeated, repeated), else_=_CAPTURE_REASON),
        model=jobs.c.model_hash,
        **_means_where(and_(captures.c.state == State.SCORED.value, _HAS_FIGURES), "view", views),
    ).select_from(jobs.join(captures).join(images).outerjoin(views, its_views))


def _point_sources() -> Iterator[Select[*tuple[Any, ...]]]:
    """The sampled points, unless the user gave their own: those with a position and without."""
    place, found = ("job_id", "position", "key", "latitude", "longitude"), ("reason", "capture_key")
    standpoint = home_results.c["captures", *averaged("point")]
    no_standpoint = [cast(null(), each.type).label(each.name) for each in standpoint]
    yield select(*points.c[*place, "state", *found, "distance_m"], *no_standpoint).where(
        ~exists().where(homes.c.job_id == points.c.job_id)
    )
    its_results = and_(
        home_results.c.job_id == homes.c.job_id, home_results.c.position == homes.c.position
    )
    state = func.coalesce(home_results.c.state, State.PENDING.value)
    yield select(
        *homes.c[place], state, *home_results.c[*found, "distance_m"], *standpoint
    ).outerjoin_from(homes, home_results, its_results)
    job_id, key = unplaced_points.c["job_id", "key"]
    why = literal(State.NO_POSITION.value), literal("its row has no coordinates")
    yield select(job_id, null(), key, null(), null(), *why, null(), null(), *no_standpoint)


def _points() -> Select[Any]:
    listed = union_all(*_point_sources()).subquery("listed")
    point = listed.c
    its_capture = and_(captures.c.job_id == point.job_id, captures.c.key == point.capture_key)
    of_capture = of_point(point.reason, captures.c.verdict_reason, captures.c.reason)
    # A point that has no standpoint of its own shows its capture.
    shares = {
        name: case((captures.c.replaced.is_not(False), func.coalesce(window, captures.c[name])))
        for name, window in _measures("point", ahead_results).items()
    }
    served = listed.join(jobs, jobs.c.id == point.job_id).outerjoin(captures, its_capture)
    return _select(
        """
        position point latitude longitude status reason capture distance_m taken gvi sky building
        tree grass dormant vegetation captures basis season definition
        """,
        *point["position", "latitude", "longitude", "distance_m"],
        captures.c.taken,
        point=func.coalesce(point.key, cast(point.position, Text)),
        status=of_point(point.state, captures.c.verdict, captures.c.state),
        reason=case((point.state.is_(None), of_capture), else_=point.reason),
        capture=point.capture_key,
        **{name: func.coalesce(point[name], share) for name, share in shares.items()},
        captures=func.coalesce(point.captures, case((shares["gvi"].is_not(None), 1))),
        **_BASIS,
    ).select_from(served.outerjoin(ahead_results, _ITS_WINDOW))


def _buffers() -> Select[Any]:
    its_results = and_(
        buffer_results.c.job_id == jobs.c.id, buffer_results.c.home == homes.c.position
    )
    return _select(
        """
        position point radius_m gvi gvi_low gvi_high captures coverage first_taken last_taken tree
        grass dormant vegetation basis season definition
        """,
        homes.c.position,
        *buffer_results.c["radius_m", "first_taken", "last_taken"],
        point=homes.c.key,
        **_measures("buffer", buffer_results),
        **_BASIS,
    ).select_from(jobs.join(homes).join(buffer_results, its_results))


_DEFINITIONS = {
    "district": ("district_gvi", _districts),
    "group": ("group_gvi", _groups),
    "street": ("street_gvi", _streets),
    "point": ("point_gvi", _points),
    "buffer": ("buffer_gvi", _buffers),
    "capture": ("capture_gvi", _captures),
    "view": ("image_gvi", _images),
}


def public_view(level: str) -> TableClause:
    """A level's view, with its name and typed columns, to select from."""
    name, define = _DEFINITIONS[level]
    return table(name, *(column(key, each.type) for key, each in define().selected_columns.items()))


def replace_views(connection: Connection) -> None:
    for name, define in _DEFINITIONS.values():
        query = str(define().compile(connection, compile_kwargs={"literal_binds": True}))
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")
        else:
            _replace_in_place(connection, name, query)


def _replace_in_place(connection: Connection, name: str, query: str) -> None:
    # Replacing would clear an option that the operator has set, such as security_invoker.
    stored = text("SELECT reloptions FROM pg_class WHERE oid = to_regclass(:name)")
    options = connection.scalar(stored, {"name": name})
    keeping = f"WITH ({', '.join(options)})" if options else ""
    try:
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} {keeping} AS {query}")
    except ProgrammingError as error:
        cause = str(error.orig).partition("\n")[0]
        raise JobError(
            f"The view {name} cannot be upgraded ({cause}), so the database is left as it was. "
            "Run `greenview migrate` as the view's owner. If its columns were changed by hand, "
            "first rename it; its grants and your own views stay with the renamed one."
        ) from None
