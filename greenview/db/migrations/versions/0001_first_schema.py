"""The first schema: jobs, their inputs and results, the list of work, and the public views."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

AREA_COLUMNS = """
    a.gvi, a.gvi_low, a.gvi_high, a.sky, a.building, a.captures, a.views, a.sufficient,
    a.gvi_cells, a.gvi_street, a.gvi_panorama, a.gvi_flat, a.blocks, a.points, a.coverage,
    a.panorama_share, a.first_taken, a.last_taken, a.months,
    a.view_distance, a.visible_volume, a.street_width, a.enclosure, a.near_gvi, a.preference,
    j.state = 'done' AS final
"""


SHARES = "gvi gvi_cells sky building"
MEASURES = "view_distance visible_volume street_width enclosure near_gvi preference"


def _only(table: str, names: str, condition: str) -> str:
    return ", ".join(
        f"CASE WHEN {condition} THEN {table}.{name} END AS {name}" for name in names.split()
    )


VIEWS = {
    "district_gvi": f"""
        SELECT j.name AS job, d.key AS district, d.name, d.group_key AS "group", {AREA_COLUMNS}
        FROM jobs j
        JOIN districts d ON d.job_id = j.id
        JOIN area_results a ON a.job_id = j.id AND a.level = 'district' AND a.key = d.key
    """,
    "group_gvi": f"""
        SELECT j.name AS job, a.level, a.key AS "group", {AREA_COLUMNS}
        FROM jobs j
        JOIN area_results a ON a.job_id = j.id AND a.level IN ('group', 'city')
    """,
    "street_gvi": """
        SELECT j.name AS job, s.position, s.key AS street, s.name, r.gvi, r.captures, r.length_m
        FROM jobs j
        JOIN streets s ON s.job_id = j.id
        JOIN street_results r ON r.job_id = j.id AND r.position = s.position
    """,
    "capture_gvi": f"""
        SELECT j.name AS job, c.key AS capture, c.latitude, c.longitude,
            COALESCE(c.verdict, c.state) AS status, COALESCE(c.verdict_reason, c.reason) AS reason,
            {_only("c", SHARES, "c.verdict IS NULL")},
            c.views, c.panorama, c.taken, c.author, c.licence,
            {_only("c", MEASURES, "c.verdict IS NULL")},
            c.depth_map, c.depth_reason, c.preference_reason
        FROM jobs j
        JOIN captures c ON c.job_id = j.id
    """,
    "image_gvi": f"""
        SELECT j.name AS job, c.key AS capture, i.locator AS image, v.position AS view,
            CASE WHEN i.projection = 'panorama' THEN v.heading_deg ELSE i.heading_deg END
                AS heading,
            c.latitude, c.longitude,
            CASE WHEN i.repeated THEN 'duplicate' ELSE COALESCE(c.verdict, c.state) END AS status,
            CASE WHEN i.repeated THEN 'the same bytes as another image of its capture'
                ELSE COALESCE(c.verdict_reason, c.reason) END AS reason,
            {_only("v", SHARES, "c.state = 'scored' AND c.verdict IS NULL")},
            i.projection, c.taken, c.author, c.licence, i.sha256, j.model_hash AS model,
            v.runtime, v.brightness, v.sharpness
        FROM jobs j
        JOIN captures c ON c.job_id = j.id
        JOIN images i ON i.capture_id = c.id
        LEFT JOIN views v ON v.result = i.result AND NOT i.repeated
    """,
    # The user's own points where there are any, else the sampled ones.
    "point_gvi": f"""
        SELECT j.name AS job, p.position, COALESCE(p.key, CAST(p.position AS TEXT)) AS point,
            p.latitude, p.longitude,
            COALESCE(p.state, CASE WHEN NOT c.replaced THEN c.verdict END, c.state) AS status,
            COALESCE(p.reason, CASE WHEN NOT c.replaced THEN c.verdict_reason END, c.reason)
                AS reason,
            p.capture_key AS capture, p.distance_m, c.taken,
            {_only("c", "gvi sky building", "c.replaced IS NOT FALSE")}
        FROM (
            SELECT job_id, position, key, latitude, longitude, state, reason, capture_key,
                distance_m
            FROM points
            WHERE NOT EXISTS (SELECT 1 FROM homes WHERE homes.job_id = points.job_id)
            UNION ALL
            SELECT h.job_id, h.position, h.key, h.latitude, h.longitude,
                COALESCE(r.state, 'pending'), r.reason, r.capture_key, r.distance_m
            FROM homes h
            LEFT JOIN home_results r ON r.job_id = h.job_id AND r.position = h.position
            UNION ALL
            SELECT job_id, NULL, key, NULL, NULL, 'no position', 'its row has no coordinates',
                NULL, NULL
            FROM unplaced_points
        ) p
        JOIN jobs j ON j.id = p.job_id
        LEFT JOIN captures c ON c.job_id = p.job_id AND c.key = p.capture_key
    """,
    "buffer_gvi": """
        SELECT j.name AS job, h.position, h.key AS point, b.radius_m, b.gvi, b.gvi_low, b.gvi_high,
            b.captures, b.coverage
        FROM jobs j
        JOIN homes h ON h.job_id = j.id
        JOIN buffer_results b ON b.job_id = j.id AND b.home = h.position
    """,
}


def upgrade() -> None:
    op.create_table(
        "downloads",
        sa.Column("provider", Key, nullable=False),
        sa.Column("locator", Key, nullable=False),
        sa.Column("sha256", Key, nullable=False),
        sa.PrimaryKeyConstraint("provider", "locator"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", Key, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("runner", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("input_hashes", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("method", sa.Integer(), nullable=False),
        sa.Column("model_hash", sa.Text(), nullable=False),
        sa.Column("depth_hash", sa.Text()),
        sa.Column("preference_hash", sa.Text()),
        sa.Column("model_files", sa.JSON(), nullable=False),
        sa.Column("max_images", sa.BigInteger()),
        sa.Column("billed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("pace", sa.Double(), nullable=False),
        sa.Column("paced_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "measurements",
        sa.Column("result", Key, nullable=False),
        sa.Column("columns", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("result"),
    )
    op.create_table(
        "processes",
        sa.Column("name", Key, nullable=False),
        sa.Column("serves", sa.JSON(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "rate_limits",
        sa.Column("provider", Key, nullable=False),
        sa.Column("next_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("provider"),
    )
    op.create_table(
        "views",
        sa.Column("result", Key, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("runtime", sa.Text(), nullable=False),
        sa.Column("heading_deg", sa.Double()),
        sa.Column("gvi", sa.Double()),
        sa.Column("gvi_cells", sa.Double()),
        sa.Column("sky", sa.Double()),
        sa.Column("building", sa.Double()),
        sa.Column("brightness", sa.Double()),
        sa.Column("sharpness", sa.Double()),
        sa.Column("flaw", sa.Text()),
        sa.Column("signature", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("result", "position"),
    )
    op.create_table(
        "area_results",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("level", Key, nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("gvi", sa.Double()),
        sa.Column("gvi_low", sa.Double()),
        sa.Column("gvi_high", sa.Double()),
        sa.Column("gvi_cells", sa.Double()),
        sa.Column("sky", sa.Double()),
        sa.Column("building", sa.Double()),
        sa.Column("gvi_street", sa.Double()),
        sa.Column("gvi_panorama", sa.Double()),
        sa.Column("gvi_flat", sa.Double()),
        sa.Column("view_distance", sa.Double()),
        sa.Column("visible_volume", sa.Double()),
        sa.Column("street_width", sa.Double()),
        sa.Column("enclosure", sa.Double()),
        sa.Column("near_gvi", sa.Double()),
        sa.Column("preference", sa.Double()),
        sa.Column("captures", sa.Integer()),
        sa.Column("views", sa.Integer()),
        sa.Column("blocks", sa.Integer()),
        sa.Column("points", sa.Integer()),
        sa.Column("coverage", sa.Double()),
        sa.Column("panorama_share", sa.Double()),
        sa.Column("first_taken", sa.Text()),
        sa.Column("last_taken", sa.Text()),
        sa.Column("months", sa.Text()),
        sa.Column("sufficient", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "level", "key"),
    )
    op.create_table(
        "buffer_results",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("home", sa.Integer(), nullable=False),
        sa.Column("radius_m", sa.Double(), nullable=False),
        sa.Column("gvi", sa.Double()),
        sa.Column("gvi_low", sa.Double()),
        sa.Column("gvi_high", sa.Double()),
        sa.Column("captures", sa.Integer()),
        sa.Column("coverage", sa.Double()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "home", "radius_m"),
    )
    op.create_table(
        "captures",
        sa.Column("id", Id, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("listing", sa.BigInteger()),
        sa.Column("latitude", sa.Double()),
        sa.Column("longitude", sa.Double()),
        sa.Column("taken", sa.Text()),
        sa.Column("author", sa.Text()),
        sa.Column("licence", sa.Text()),
        sa.Column("panorama", sa.Boolean()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("verdict", sa.Text()),
        sa.Column("verdict_reason", sa.Text()),
        sa.Column("replaced", sa.Boolean()),
        sa.Column("gvi", sa.Double()),
        sa.Column("gvi_cells", sa.Double()),
        sa.Column("sky", sa.Double()),
        sa.Column("building", sa.Double()),
        sa.Column("views", sa.Integer()),
        sa.Column("fingerprint", sa.BigInteger()),
        sa.Column("signature", sa.LargeBinary()),
        sa.Column("view_distance", sa.Double()),
        sa.Column("visible_volume", sa.Double()),
        sa.Column("street_width", sa.Double()),
        sa.Column("enclosure", sa.Double()),
        sa.Column("near_gvi", sa.Double()),
        sa.Column("preference", sa.Double()),
        sa.Column("depth_map", sa.Text()),
        sa.Column("depth_state", sa.Text()),
        sa.Column("depth_reason", sa.Text()),
        sa.Column("preference_state", sa.Text()),
        sa.Column("preference_reason", sa.Text()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("captures_by_key", "captures", ["job_id", "key"], unique=True)
    op.create_table(
        "claims",
        sa.Column("token", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("stage", Key, nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("token"),
    )
    op.create_table(
        "districts",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("group_key", Key),
        sa.Column("weight", sa.Double()),
        sa.Column("geometry", sa.LargeBinary(), nullable=False),
        sa.Column("generated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "key"),
    )
    op.create_table(
        "holds",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("stage", Key, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("until", sa.Double()),
        sa.Column("strikes", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "stage"),
    )
    op.create_table(
        "home_results",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("capture_key", Key),
        sa.Column("distance_m", sa.Double()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position"),
    )
    op.create_table(
        "homes",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("latitude", sa.Double(), nullable=False),
        sa.Column("longitude", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position"),
    )
    op.create_table(
        "points",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", Key),
        sa.Column("latitude", sa.Double(), nullable=False),
        sa.Column("longitude", sa.Double(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("reason", sa.Text()),
        sa.Column("capture_key", Key),
        sa.Column("distance_m", sa.Double()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position"),
    )
    op.create_table(
        "street_results",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("gvi", sa.Double()),
        sa.Column("captures", sa.Integer()),
        sa.Column("length_m", sa.Double()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position"),
    )
    op.create_table(
        "streets",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("geometry", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "position"),
    )
    op.create_table(
        "summaries",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id"),
    )
    op.create_table(
        "unplaced_points",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("key", Key, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "key"),
    )
    op.create_table(
        "work",
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("stage", Key, nullable=False),
        sa.Column("subject", Id, nullable=False),
        sa.Column("token", sa.BigInteger()),
        sa.Column("tries", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("waits", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("not_before", sa.Double(), server_default="0", nullable=False),
        sa.Column("sent_at", sa.Double(), server_default="0", nullable=False),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "stage", "subject"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "images",
        sa.Column("capture_id", Id, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("locator", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text()),
        sa.Column("projection", sa.Text()),
        sa.Column("heading_deg", sa.Double()),
        sa.Column("fov_deg", sa.Double()),
        sa.Column("crop", sa.Text()),
        sa.Column("sha256", Key),
        sa.Column("result", Key),
        sa.Column("repeated", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["capture_id"], ["captures.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("capture_id", "position"),
    )

    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
    if op.get_bind().dialect.name == "postgresql":
        # Rows of work change several times in their short life. Spare room keeps those changes
        # out of the index, and early vacuuming keeps dead rows from piling up at its head.
        op.execute("ALTER TABLE work SET (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.02)")
