"""The tables. Times are seconds since 1970 on the database's clock; geometries are WGS 84 WKB."""

from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    inspect,
    text,
)

from greenview.measures import Definition, carried_by

# The newest migration. Knowing it here spares every command the import of Alembic.
REVISION = max(file.name[:4] for file in Path(__file__).parent.glob("migrations/versions/[0-9]*"))

metadata = MetaData()

# SQLite counts up only an INTEGER key, which there is 64 bits wide anyway.
Id = BigInteger().with_variant(Integer, "sqlite")
# Ties between duplicates go to the first key, so both databases must sort keys alike.
Key = Text().with_variant(Text(collation="C"), "postgresql")


def stored_revision(connection: Connection) -> str | None:
    """The last migration that a database has had, or None in an empty one."""
    if not inspect(connection).has_table("greenview_schema"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM greenview_schema"))
    return found


def _job_id(*, primary_key: bool = False) -> Column[int]:
    owner = ForeignKey("jobs.id", ondelete="CASCADE")
    return Column("job_id", Integer, owner, primary_key=primary_key, nullable=False)


def _count(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _optional(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def _measures(*levels: str) -> list[Column[Any]]:
    carried = dict.fromkeys(measure for level in levels for measure in carried_by(level))
    return [Column(each.name, Integer if each.unit == "count" else Double) for each in carried]


jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Key, nullable=False, unique=True),
    Column("state", Text, nullable=False),  # running, cancelled or done
    Column("runner", Text, nullable=False),  # local or cluster
    Column("settings", JSON, nullable=False),
    Column("input_hashes", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("method", Integer, nullable=False),
    Column("model_hash", Text, nullable=False),
    Column("definition", Text, nullable=False, server_default=Definition.AS_TRAINED.value),
    *_optional(Text, "depth_hash", "preference_hash"),
    # By model hash, the hash in the store of each of its files. A shipped model has no entry.
    Column("model_files", JSON, nullable=False),
    Column("max_images", BigInteger),
    _count("billed"),
    _count("revision"),  # rises with every recorded outcome
    Column("pace", Double, nullable=False),  # captures finished, with older ones fading
    Column("paced_at", Double, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("created_at", Double, nullable=False),
    sqlite_autoincrement=True,
)

# What a job was given.

districts = Table(
    "districts",
    metadata,
    _job_id(primary_key=True),
    Column("key", Key, primary_key=True),
    Column("name", Text, nullable=False),
    Column("group_key", Key),
    Column("weight", Double),
    Column("geometry", LargeBinary, nullable=False),
    Column("generated", Boolean, nullable=False),  # a hexagon, redrawn by each aggregation
)

streets = Table(
    "streets",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", Key, nullable=False),
    Column("name", Text),
    Column("geometry", LargeBinary, nullable=False),
)

# The user's own points. Buffers are drawn around them, and providers never see those that have one.
homes = Table(
    "homes",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", Key, nullable=False),
    Column("latitude", Double, nullable=False),
    Column("longitude", Double, nullable=False),
)

# The user's points that have no position. They get a row in the results, and no number.
unplaced_points = Table(
    "unplaced_points",
    metadata,
    _job_id(primary_key=True),
    Column("key", Key, primary_key=True),
)

# What `--exclude` names: the ids of captures, or their images.
exclusions = Table(
    "exclusions", metadata, _job_id(primary_key=True), Column("name", Key, primary_key=True)
)

# The other columns of the user's points. They may hold health data, so no view shows them.
point_columns = Table(
    "point_columns",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("cells", JSON, nullable=False),  # by the point's key, without the empty ones
)

# What it found.

points = Table(
    "points",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", Key),
    Column("latitude", Double, nullable=False),
    Column("longitude", Double, nullable=False),
    Column("state", Text),  # NULL once it has a capture, whose state it shares
    Column("reason", Text),
    Column("capture_key", Key),
    Column("distance_m", Double),
    Column("passed_over", Key),  # the key of its best capture, if that one was lost
)

captures = Table(
    "captures",
    metadata,
    Column("id", Id, primary_key=True),
    _job_id(),
    Column("key", Key, nullable=False),
    Column("listing", BigInteger),  # a digest of its rows in the user's list and its files' stamps
    *_optional(Double, "latitude", "longitude"),
    *_optional(Text, "taken", "author", "licence"),
    Column("panorama", Boolean),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    # What aggregation decides among scored captures, such as outside, duplicate or out of season.
    *_optional(Text, "verdict", "verdict_reason"),
    # With a verdict: whether a twin beside it counts, so that its points are still served.
    Column("replaced", Boolean),
    *_measures("capture"),
    Column("fingerprint", BigInteger),
    Column("signature", LargeBinary),
    # Of the picture that faces the way of travel: its key in `views`, its camera and its shape.
    Column("front", Key),
    Column("device", Text),
    Column("partial", Boolean),
    *_optional(Double, "heading_deg", "fov_deg", "aspect"),
    Column("depth_map", Text),  # its hash in the store
    # Each is NULL until its stage is done with the capture, and then a state and its reason.
    *_optional(Text, "depth_state", "depth_reason", "preference_state", "preference_reason"),
    Index("captures_by_key", "job_id", "key", unique=True),
    sqlite_autoincrement=True,
)

images = Table(
    "images",
    metadata,
    Column("capture_id", Id, ForeignKey("captures.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("locator", Text, nullable=False),  # a path under the source, or the provider's name
    Column("stamp", Text),  # a file's size and time of change
    Column("projection", Text),
    *_optional(Double, "heading_deg", "fov_deg"),
    Column("crop", Text),
    Column("device", Text),
    *_optional(Double, "pitch_deg", "roll_deg"),
    Column("guessed", Boolean),  # nothing stated its projection, so scoring may correct it
    *_optional(Key, "sha256", "result"),
    Column("repeated", Boolean, nullable=False),  # the same bytes as an earlier one of its capture
)

# What all jobs share, so that nothing is scored or paid for twice.

views = Table(
    "views",
    metadata,
    Column("result", Key, primary_key=True),  # a digest of every input that changes the number
    Column("position", Integer, primary_key=True),
    Column("runtime", Text, nullable=False),
    Column("heading_deg", Double),
    *_measures("view"),
    *_optional(Double, "brightness", "sharpness"),
    Column("partial", Boolean),
    Column("aspect", Double),
    Column("ahead", LargeBinary),  # what `models.greenery.window` measured
    Column("flaw", Text),
    Column("seen", Double),  # the part of it that the camera saw, from 0 to 1
    Column("panorama", Boolean),
    Column("signature", LargeBinary, nullable=False),
)

measurements = Table(
    "measurements",
    metadata,
    Column("result", Key, primary_key=True),
    Column("columns", Text, nullable=False),  # JSON: what an optional stage gives a capture
)

downloads = Table(
    "downloads",
    metadata,
    Column("provider", Key, primary_key=True),
    Column("locator", Key, primary_key=True),
    Column("sha256", Key, nullable=False),
    Column("details", JSON),  # its author and camera, where they come with the download
)

# The downloads that are under way. Each goes with its claim, however that ends.
downloading = Table(
    "downloading",
    metadata,
    Column("provider", Key, primary_key=True),
    Column("locator", Key, primary_key=True),
    Column("token", BigInteger, ForeignKey("claims.token", ondelete="CASCADE"), nullable=False),
)

# Pictures that a provider has sent for different places, such as "temporarily unavailable".
placeholders = Table("placeholders", metadata, Column("sha256", Key, primary_key=True))

# What aggregation gives.

summaries = Table(
    "summaries",
    metadata,
    _job_id(primary_key=True),
    _count("revision"),
    *_optional(Text, "basis", "season"),
    Column("fov_deg", Double),
    _count("assumed_lenses"),
    Column("notes", JSON),
)

# Each capture's window, in a job whose basis is `ahead`.
ahead_results = Table(
    "ahead_results",
    metadata,
    _job_id(primary_key=True),
    Column("capture_id", Id, primary_key=True),
    *_measures("point"),
)

area_results = Table(
    "area_results",
    metadata,
    _job_id(primary_key=True),
    Column("level", Key, primary_key=True),  # district, group or city
    Column("key", Key, primary_key=True),
    *_measures("district", "group"),
    *_optional(Text, "first_taken", "last_taken", "months"),
    Column("sufficient", Boolean, nullable=False),
)

street_results = Table(
    "street_results",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    *_measures("street"),
    Column("length_m", Double),
    Column("district_key", Key),
    Column("sufficient", Boolean),
)

home_results = Table(
    "home_results",
    metadata,
    _job_id(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("capture_key", Key),
    Column("distance_m", Double),
    Column("captures", Integer),
    *_measures("point"),
)

buffer_results = Table(
    "buffer_results",
    metadata,
    _job_id(primary_key=True),
    Column("home", Integer, primary_key=True),
    Column("radius_m", Double, primary_key=True),
    *_measures("buffer"),
    *_optional(Text, "first_taken", "last_taken"),
)

# People's checks of the model. Only here does it say what the model thought of each spot.
audits = Table(
    "audits",
    metadata,
    _job_id(primary_key=True),
    Column("key", Key, primary_key=True),
    Column("figure", JSON, nullable=False),  # the job's, when the spots were drawn
    Column("draw", JSON, nullable=False),
    Column("result", JSON),
    Column("answered_at", Double),
)

# The list of work. A row is deleted when its subject reaches a final state.

work = Table(
    "work",
    metadata,
    _job_id(primary_key=True),
    Column("stage", Key, primary_key=True),
    Column("subject", Id, primary_key=True),  # a point's position, a capture's id, or 0
    Column("token", BigInteger),
    _count("tries"),
    _count("waits"),
    Column("not_before", Double, nullable=False, server_default="0"),
    Column("sent_at", Double, nullable=False, server_default="0"),
    Column("error", Text),
    sqlite_with_rowid=False,
)

claims = Table(
    "claims",
    metadata,
    Column("token", BigInteger, primary_key=True, autoincrement=False),
    _job_id(),
    Column("stage", Key, nullable=False),
    Column("expires_at", Double, nullable=False),
)

holds = Table(
    "holds",
    metadata,
    _job_id(primary_key=True),
    Column("stage", Key, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("until", Double),  # NULL: until someone resumes the job
    _count("strikes"),
)

rate_limits = Table(
    "rate_limits",
    metadata,
    Column("provider", Key, primary_key=True),
    Column("next_at", Double, nullable=False),
)

processes = Table(
    "processes",
    metadata,
    Column("name", Key, primary_key=True),
    Column("serves", JSON, nullable=False),  # queue names, or "coordinator"
    Column("slots", Integer, nullable=False),
    Column("trouble", Text),
    Column("seen_at", Double, nullable=False),
)
