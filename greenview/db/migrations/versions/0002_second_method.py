"""What the second scoring method stores. Finished jobs keep every number that they have."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The hashes of the models that release 0.1.0 shipped under these names.
DEFAULT = "691ae676d8c584eb26e3dbde27b63363417c4445a60da9e64feb45acb3ed4e75"
COLOUR = "f74bb1f31666d3faf38ecc4c22955d9152549564e94413cda663f2ae217f0715"


def upgrade() -> None:
    _add_classes()
    _add_point_columns()
    _add_streets_and_standpoints()
    _add_what_was_seen()
    _add_basis()
    _add_lost_pictures()
    _add_audits()


def _add_classes() -> None:
    """Add the kinds of vegetation, and say what each earlier job counted as greenery."""
    results = ("captures", "area_results", "street_results", "buffer_results")
    for table in ("views", *results):
        for name in ("tree", "grass", "dormant", "vegetation"):
            op.add_column(table, sa.Column(name, sa.Double()))
    op.add_column(
        "jobs", sa.Column("definition", sa.Text(), nullable=False, server_default="as trained")
    )
    # A model with classes beyond greenery counted vegetation in leaf or not.
    segmented = "(sky IS NOT NULL OR building IS NOT NULL)"
    op.execute(f"UPDATE jobs SET definition = 'green pixels' WHERE model_hash = '{COLOUR}'")
    op.execute(
        f"UPDATE jobs SET definition = 'all vegetation' WHERE model_hash = '{DEFAULT}' "
        f"OR EXISTS (SELECT 1 FROM captures WHERE job_id = jobs.id AND {segmented})"
    )
    op.execute(f"UPDATE views SET vegetation = gvi WHERE {segmented}")
    for table in results:
        op.execute(
            f"UPDATE {table} SET vegetation = gvi "
            "WHERE job_id IN (SELECT id FROM jobs WHERE definition = 'all vegetation')"
        )


def _add_what_was_seen() -> None:
    """Add each picture's pose, and how much of each view the camera saw."""
    for table, name, kind in (
        ("images", "pitch_deg", sa.Double()),
        ("images", "roll_deg", sa.Double()),
        ("images", "guessed", sa.Boolean()),
        ("views", "seen", sa.Double()),
        ("views", "panorama", sa.Boolean()),
    ):
        op.add_column(table, sa.Column(name, kind))


def _add_streets_and_standpoints() -> None:
    """An earlier job's points go on showing one capture each, and its streets get no interval."""
    shares = ("gvi", "tree", "grass", "dormant", "vegetation", "sky", "building")
    added: dict[str, list[sa.Column[Any]]] = {
        "street_results": [
            *(sa.Column(name, sa.Double()) for name in ("gvi_low", "gvi_high")),
            sa.Column("district_key", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
            sa.Column("sufficient", sa.Boolean()),
        ],
        "home_results": [
            sa.Column("captures", sa.Integer()),
            *(sa.Column(name, sa.Double()) for name in shares),
        ],
        "buffer_results": [sa.Column(name, sa.Text()) for name in ("first_taken", "last_taken")],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE street_results SET sufficient = (captures >= 3)")


def _add_basis() -> None:
    """Add what compares like with like. Earlier jobs have no windows, and record no basis."""
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    added: dict[str, dict[str, Any]] = {
        "captures": {"front": key, "partial": sa.Boolean(), "device": sa.Text()}
        | dict.fromkeys(("heading_deg", "fov_deg", "aspect"), sa.Double()),
        "images": {"device": sa.Text()},
        "views": {"partial": sa.Boolean(), "aspect": sa.Double(), "ahead": sa.LargeBinary()},
        "summaries": {
            "basis": sa.Text(),
            "season": sa.Text(),
            "fov_deg": sa.Double(),
            "notes": sa.JSON(),
        },
    }
    for table, columns in added.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    assumed = sa.Column("assumed_lenses", sa.BigInteger(), nullable=False, server_default="0")
    op.add_column("summaries", assumed)
    for name in ("heading_deg", "fov_deg"):
        least = f"SELECT min({name}) FROM images WHERE capture_id = captures.id"
        op.execute(f"UPDATE captures SET {name} = ({least}) WHERE NOT panorama")

    def job_id() -> sa.Column[int]:
        owner = sa.ForeignKey("jobs.id", ondelete="CASCADE")
        return sa.Column("job_id", sa.Integer(), owner, primary_key=True)

    op.create_table("exclusions", job_id(), sa.Column("name", key, primary_key=True))
    shares = ("gvi", "tree", "grass", "dormant", "vegetation", "sky", "building")
    capture_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "ahead_results",
        job_id(),
        sa.Column("capture_id", capture_id, primary_key=True),
        *(sa.Column(name, sa.Double()) for name in shares),
    )


def _add_point_columns() -> None:
    owner = sa.ForeignKey("jobs.id", ondelete="CASCADE")
    op.create_table(
        "point_columns",
        sa.Column("job_id", sa.Integer(), owner, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
    )


def _add_lost_pictures() -> None:
    """Add what keeps a provider's faults out of the numbers, and a download from being doubled."""
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column("points", sa.Column("passed_over", key))
    op.add_column("downloads", sa.Column("details", sa.JSON()))
    op.create_table("placeholders", sa.Column("sha256", key, primary_key=True))
    claim = sa.ForeignKey("claims.token", ondelete="CASCADE")
    op.create_table(
        "downloading",
        sa.Column("provider", key, primary_key=True),
        sa.Column("locator", key, primary_key=True),
        sa.Column("token", sa.BigInteger(), claim, nullable=False),
    )


def _add_audits() -> None:
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    owner = sa.ForeignKey("jobs.id", ondelete="CASCADE")
    op.create_table(
        "audits",
        sa.Column("job_id", sa.Integer(), owner, primary_key=True),
        sa.Column("key", key, primary_key=True),
        sa.Column("figure", sa.JSON(), nullable=False),
        sa.Column("draw", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON()),
        sa.Column("answered_at", sa.Double()),
    )
